import shutil

import pytest
import soundfile
from support import RATE, sound


@pytest.fixture(scope="session")
def recorded_card(tmp_path_factory):
    """Twelve hourly recordings of three scenes in turn, each three windows of a second long."""
    folder = tmp_path_factory.mktemp("card")
    for hour, name in enumerate(["rain", "birdsong", "traffic"] * 4):
        samples = sound(name, 3, seed=hour)
        soundfile.write(folder / f"{name}_20240501_{hour:02d}0000.wav", samples, RATE)
    return folder


@pytest.fixture
def card(recorded_card, tmp_path):
    """A copy of those recordings, in `survey/card`."""
    return shutil.copytree(recorded_card, tmp_path / "survey" / "card")
