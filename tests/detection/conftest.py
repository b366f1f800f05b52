"""Generated recordings of brief sounds over noise, with their true events."""

import numpy as np
import pytest
import soundfile
from detecting import RATE, recording

from soundscene import SceneDetector


@pytest.fixture(scope="session")
def recordings():
    return [recording(seed) for seed in range(9)]


@pytest.fixture(scope="session")
def detector(recordings):
    clips, events = zip(*recordings, strict=True)
    estimator = SceneDetector(settings={"mixtures": 200})
    return estimator.fit(clips, events, groups=range(9)).model_


@pytest.fixture(scope="session")
def labelled_folder(recordings, tmp_path_factory):
    """WAV files, each with its Audacity labels, of which the last has none."""
    folder = tmp_path_factory.mktemp("labelled")
    for number, (audio, events) in enumerate([*recordings, recording(9, sounds=())]):
        soundfile.write(folder / f"{number}.wav", np.asarray(audio.samples), RATE)
        rows = (f"{start}\t{end}\t{label}\n" for start, end, label in events)
        (folder / f"{number}.txt").write_text("".join(rows))
    return folder
