"""Time every system and command, beside the peers, and measure memory.

    python -m benchmarks.speed [--part NAME]...

Everything runs on one thread unless a table says otherwise. All parts need about 8 GB of scratch.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import joblib
import librosa
import soundfile
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import soundscene
from benchmarks import data, peers
from benchmarks.inputs import RATE, class_folders, model_file, recording
from benchmarks.running import ONE_THREAD, SOUNDSCENE, process, race, run_parts, table, timed
from soundscene.features.cqt import cqt_frequencies, log_cqt
from soundscene.model.systems import BRANCHES

HOUR = 3600
SHORT_INPUTS = [
    (10, 2, "16-bit WAV"),
    (10, 2, "24-bit WAV"),
    (10, 1, "16-bit WAV"),
    (1, 2, "16-bit WAV"),
    (10, 2, "FLAC"),
    (10, 2, "MP3"),
    (10, 2, "Vorbis"),
]
LONG_INPUTS = [(HOUR, 2, "16-bit WAV"), (HOUR, 1, "MP3")]
AFRESH = ("-j", 1, "--no-cache", "--force")


def mfdwc(folder: Path) -> Iterator[str]:
    """File to MFDWC, against librosa and the quickest chain of peers."""
    rows = []
    for kind in SHORT_INPUTS + LONG_INPUTS:
        path = recording(folder, *kind)
        jobs = {"ours": partial(soundscene.extract, [path], "mfdwc")}
        jobs["librosa"] = partial(peers.librosa_mfdwc, path)
        for dtype in ("float32", "int32" if "24" in kind[2] else "int16"):
            for mel in (peers.sonara_mel, peers.audioflux_mel):
                jobs[f"{dtype[0]} {mel.__name__}"] = partial(peers.fast_mfdwc, path, mel, dtype)
        ours, slow, *chains = _times(jobs, kind)
        ratios = (f"{one / ours:.1f}x" for one in (slow, min(chains[:2]), min(chains[2:])))
        rows.append([_name(kind), _span(ours), *ratios])
    yield table(["Input", "Ours", "librosa", "Fastest chain", "The same, reading integers"], rows)


def label(folder: Path) -> Iterator[str]:
    """File to label by the default system, against the peers' features alone."""
    model, rows = soundscene.load(model_file(folder)), []
    for kind in SHORT_INPUTS + LONG_INPUTS:
        path = recording(folder, *kind)
        jobs = {"ours": partial(model.predict, [path])}
        jobs["librosa"] = partial(peers.librosa_recipe, path)
        if kind[0] < HOUR:
            jobs["openSMILE"] = partial(peers.opensmile_compare, path)
        ours, *others = _times(jobs, kind)
        rows.append([_name(kind), _span(ours), *(f"{one / ours:.1f}x" for one in others), "-"][:4])
    yield table(["Input", "Ours", "librosa recipe", "openSMILE ComParE"], rows)


def cqt(folder: Path) -> Iterator[str]:
    """The constant-Q transform of 30 s, at equal bins and hop."""
    samples = soundfile.read(recording(folder, 30, 1, "16-bit WAV"), dtype="float32")[0]
    bins, rows = cqt_frequencies(lowest=20, highest=20_000, bins_per_octave=48), []
    for hop in (512, 1024):
        theirs = {"hop_length": hop, "fmin": bins[0], "n_bins": len(bins), "bins_per_octave": 48}
        ours, slow = race(
            {
                "ours": partial(log_cqt, samples, RATE, highest=20_000, frame_rate=RATE / hop),
                "librosa": partial(librosa.cqt, samples, sr=RATE, **theirs),
            }
        ).values()
        rows.append([len(bins), hop, _span(ours), f"{slow / ours:.1f}x"])
    yield table(["Bins", "Hop", "Ours", "librosa"], rows)


def systems(folder: Path) -> Iterator[str]:
    """Each named system: training on fifty clips of 10 s, and labelling a stereo WAV file."""
    rows = []
    for name in (name for name in BRANCHES if name.islower() and name != "network"):
        training = timed(partial(model_file.__wrapped__, folder, name))
        model, times = soundscene.load(path := folder / f"{name}.scene"), []
        for kind in ((1, 2, "16-bit WAV"), SHORT_INPUTS[0], LONG_INPUTS[0]):
            times += _times({name: partial(model.predict, [recording(folder, *kind)])}, kind)
        fresh = process(*SOUNDSCENE, "predict", path, recording(folder, *SHORT_INPUTS[0]))
        rows.append([f"`{name}`", *map(_span, [training, *times, fresh.seconds])])
    yield table(["System", "Fit", "1 s", "10 s", "1 h", "10 s, command line"], rows)


def commands(folder: Path) -> Iterator[str]:
    """Each command in a fresh process, with the default system."""
    model, scenes, out = model_file(folder), class_folders(folder, 50, 10), folder / "out"
    kinds = [(1, 1, "16-bit WAV"), (10, 2, "MP3"), *LONG_INPUTS]
    paths = [recording(folder, *kind) for kind in kinds]
    calls = {
        "predict": lambda path: ["predict", model, path, "-j", 1],
        "timeline": lambda path: ["timeline", model, path, "-j", 1, "--no-cache"],
        "features": lambda path: ["features", path, "-o", out, *AFRESH],
        "explain": lambda path: ["explain", model, path, "-o", out, "--force"],
    }
    rows = [
        [f"`{name}`", *(_span(process(*SOUNDSCENE, *call(path)).seconds) for path in paths)]
        for name, call in calls.items()
    ]
    yield table(["Command", *map(_name, kinds)], rows)
    pipe = ["sh", "-c", f'tail -c +45 "{paths[2]}" | "$@"', "sh"]
    jobs = {
        "`listen`, 1 h piped": [*pipe, *SOUNDSCENE, "listen", model, "-", "--rate", RATE],
        "`train`, 50 clips": [*SOUNDSCENE, "train", scenes, "-o", out, *AFRESH],
        "`evaluate --report`, 50 clips": [
            *SOUNDSCENE,
            "evaluate",
            scenes,
            "--report",
            out,
            *AFRESH,
        ],
        "`demo`": [*SOUNDSCENE, "demo", folder / "demo", "-j", 1],
    }
    jobs["`listen`, 1 h piped"] += ["--channels", 2]
    yield table(["Command", "Time"], [[k, _span(process(*v).seconds)] for k, v in jobs.items()])


def start(folder: Path) -> Iterator[str]:
    """A fresh process labels one file: with nothing compiled yet, and then as usual."""
    scenes = soundscene.read_dataset(class_folders(folder, 50, 10))
    svm = make_pipeline(StandardScaler(), SVC())
    svm.fit(list(map(peers.librosa_recipe, scenes.clips)), scenes.labels)
    joblib.dump(svm, folder / "svm.joblib")
    path = recording(folder, *SHORT_INPUTS[0])
    both = {
        "ours": [*SOUNDSCENE, "predict", model_file(folder), path],
        "librosa": [sys.executable, peers.__file__, folder / "svm.joblib", path],
    }
    jobs = {k: partial(process, *v, NUMBA_CACHE_DIR=str(folder / k)) for k, v in both.items()}
    runs = {"First": [timed(job) for job in jobs.values()], "Later": race(jobs, 6).values()}
    rows = [[name, _span(ours), f"{slow / ours:.1f}x"] for name, (ours, slow) in runs.items()]
    yield table(["Run", "Ours", "librosa and scikit-learn"], rows)


def train(folder: Path) -> Iterator[str]:
    """`train` on WAV copies of ESC-10, as pyAudioAnalysis fails on the Vorbis files."""
    copies, rows = folder / "esc10", []
    for path in data.locate("esc10").glob("*/*.ogg"):
        (copies / path.parent.name).mkdir(parents=True, exist_ok=True)
        soundfile.write(copies / path.parent.name / f"{path.stem}.wav", *soundfile.read(path))
    script = "import sys, benchmarks.peers as p; p.train_pyaudioanalysis(sys.argv[2:], sys.argv[1])"
    slow = process(sys.executable, "-c", script, folder / "svm", *sorted(copies.iterdir())).seconds
    for option in ("--no-evaluate", "--evaluate"):
        command = [*SOUNDSCENE, "train", copies, "-o", folder / "out", *AFRESH, option]
        ours = race({"ours": partial(process, *command)})["ours"]
        rows.append([f"`train {option}`", _span(ours), f"{slow / ours:.1f}x"])
    yield table(["Command", "Ours", f"pyAudioAnalysis ({_span(slow)})"], rows)


def cores(folder: Path) -> Iterator[str]:
    """Two workers against one, on a folder, start-up included."""
    model, scenes, many = model_file(folder), class_folders(folder, 50, 10), folder / "many"
    many.mkdir(exist_ok=True)
    for index, path in zip(range(8000), cycle(scenes.glob("*/*.wav"))):
        (many / f"{index}.wav").hardlink_to(path)
    rows = []
    for name, source in {"8,000 WAV clips of 10 s": many, "ESC-50": data.locate("esc50")}.items():
        command = [*SOUNDSCENE, "predict", model, source, "-j"]
        one, two = (process(*command, jobs).seconds for jobs in (1, 2))
        rows.append([name, _span(one), f"{one / two:.2f}x"])
    shutil.rmtree(many)
    yield table(["`predict` on", "One worker", "Two"], rows)


def scale(folder: Path) -> Iterator[str]:
    """Training on many clips of one second."""
    rows = []
    for clips in (14_000, 140_000):
        source = class_folders(folder, clips, 1, 8000)
        cost = process(*SOUNDSCENE, "train", source, "-o", folder / "out", *AFRESH, "--no-evaluate")
        rows.append([f"{clips:,}", _span(cost.seconds), f"{cost.mebibytes / 1024:.1f} GiB"])
    yield table(["Clips", "Time", "Peak memory"], rows)


def classes(folder: Path) -> Iterator[str]:
    """Training on ten clips of 5 s per class, at 16 kHz."""
    rows, paths = [], sorted(class_folders(folder, 3000, 5, 16_000).glob("*/*.wav"))
    for count in (30, 300):
        for index, path in enumerate(paths[:: 300 // count]):
            (own := folder / f"{count}-classes" / f"class{index // 10}").mkdir(
                parents=True, exist_ok=True
            )
            (own / path.name).hardlink_to(path)
        command = "train", own.parent, "-o", folder / "out", *AFRESH, "--no-evaluate"
        rows.append([count, _span(process(*SOUNDSCENE, *command).seconds)])
    yield table(["Classes", "Time"], rows)


def memory(folder: Path) -> Iterator[str]:
    """Peak memory for ten minutes and for ten hours."""
    rows = []
    for encoding in ("16-bit WAV", "MP3"):
        paths = [recording(folder, seconds, 1, encoding) for seconds in (600, 10 * HOUR)]
        for command, *options in (["predict"], ["timeline", "--no-cache"]):
            words = *SOUNDSCENE, command, model_file(folder), *options
            costs = [process(*words, path) for path in paths]
            peaks = (f"{cost.mebibytes:.0f} MiB" for cost in costs)
            rows.append([f"`{command}`", encoding, *peaks, _span(costs[1].seconds)])
    yield table(["Command", "Mono, 44.1 kHz", "10 min", "10 h", "Time for 10 h"], rows)


def _times(jobs: dict[str, Callable[[], object]], kind: tuple[int, int, str]) -> list[float]:
    """An hour is timed once; shorter inputs have warmed everything up by then."""
    return list(map(timed, jobs.values()) if kind[0] >= HOUR else race(jobs).values())


def _name(kind: tuple[int, int, str]) -> str:
    seconds, channels, encoding = kind
    length = "1 h" if seconds == HOUR else f"{seconds} s"
    return f"{length}, {'mono' if channels == 1 else 'stereo'}, {encoding}"


def _span(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.1f} s"


if __name__ == "__main__":
    if not ONE_THREAD.items() <= os.environ.items():  # The libraries read these as they load.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | ONE_THREAD)
    parts = [mfdwc, label, cqt, systems, commands, start, train, cores, scale, classes, memory]
    run_parts(parts, __doc__)
