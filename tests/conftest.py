import os
import shutil
import signal
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from support import run, scenes

import soundscene
from soundscene.data.synthetic import write_scenes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# A job in the background ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_setupnodes():
    """Each worker has a core, so idle threads of BLAS and OpenMP would spin on another's."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """A folder for all the workers of this run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def private_cache(shared_folder):
    """The commands under test leave nothing in the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOUNDSCENE_CACHE", str(folder := shared_folder / "cache"))
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings, which are not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SOUNDSCENE_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no real recordings at {folder}: set SOUNDSCENE_DATA")
    return folder


@pytest.fixture(scope="session")
def finished_demo(shared_folder):
    """The folder in which `soundscene demo` ran, once for all workers, and what it printed."""
    folder, printed = shared_folder / "demo", shared_folder / "demo.txt"
    with FileLock(shared_folder / "demo.lock"):
        if not printed.exists():
            folder.mkdir(exist_ok=True)
            printed.write_text(run("demo", cwd=folder).stdout, "utf-8")
    return folder, printed.read_text("utf-8")


@pytest.fixture
def demo(finished_demo, tmp_path):
    """A copy of the demo's own folder. Its sounds are links, so that the cache knows them."""

    def copy(source, target):
        (os.symlink if source.endswith(".wav") else shutil.copy)(source, target)

    name = "soundscene-demo"
    return shutil.copytree(finished_demo[0] / name, tmp_path / name, copy_function=copy)


@pytest.fixture(scope="session")
def scene_folder(tmp_path_factory):
    """The demo's class folders."""
    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder)
    return folder


@pytest.fixture(scope="session")
def model_file(scene_folder, tmp_path_factory):
    """The default system, trained on the demo's scenes."""
    data = soundscene.read_dataset(scene_folder)
    path = tmp_path_factory.mktemp("model") / "demo.scene"
    soundscene.SceneClassifier().fit(data.clips, data.labels).save(path)
    return path


@pytest.fixture(scope="session")
def model(model_file):
    return soundscene.load(model_file)


@pytest.fixture(scope="session")
def detector():
    """A detector of rain and birdsong against the seashore, with windows of 1 s."""
    clips, labels = scenes({"rain": 6, "birdsong": 6, "seashore": 6})
    return soundscene.SceneDetector().fit(clips, [{name} - {"seashore"} for name in labels]).model_


@pytest.fixture(scope="module")
def launch_chromium():
    """Starts a headless Chromium that makes no requests of its own, with any further options."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if "CI" in os.environ else pytest.skip)("chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield lambda *more: playwright.chromium.launch(
            executable_path=chromium, args=[*quiet, *more]
        )


@pytest.fixture(scope="module")
def browser(launch_chromium):
    return launch_chromium()
