import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings, which are not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SOUNDSCENE_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no real recordings at {folder}: set SOUNDSCENE_DATA")
    return folder
