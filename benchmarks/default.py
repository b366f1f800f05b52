"""Measure the default system on real recordings, on their official folds.

python -m benchmarks.default [--part NAME]...
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import librosa
import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import data, mishaps, peers
from benchmarks.running import run_parts, table
from soundscene import Audio, Evaluation, Model, Segment, Spectrogram
from soundscene.audio.clips import Clip
from soundscene.base.arrays import Booleans, Floats
from soundscene.base.parallel import Workers
from soundscene.data.dataset import Dataset
from soundscene.learning.corpus import Corpus, DescribedClip
from soundscene.learning.cross_validation import cross_validate
from soundscene.learning.tasks.classification import Classification
from soundscene.learning.trainer import Trainer, train
from soundscene.model.describe.describer import Describer, descriptor_columns
from soundscene.model.systems import find_system

SETS = {"TUT 2016": data.tut2016, "ESC-50": data.esc50, "ESC-10": data.esc10}
LARGE_SETS, AUDIO_SETS = ("TUT 2016", "ESC-50"), ("ESC-50", "ESC-10")
SYSTEM, WORKERS, SEED = find_system("default"), Workers(-1), 0
_INSERTS = 60


class Run(NamedTuple):
    """A set's cross-validation, with the model of each fold."""

    result: Evaluation
    models: list[Model]


def accuracy(folder: Path) -> Iterator[str]:
    """Accuracy, calibration and the size of a model of the whole set."""
    rows = []
    for name in SETS:
        result = _run(name).result
        train(_corpus(name), SYSTEM, WORKERS, SEED).save(path := folder / "model.scene")
        folds, (low, high) = 100 * result.fold_accuracies, np.multiply(100, result.interval)
        rows.append(
            [
                name,
                f"{folds.mean():.1f} ({low:.1f} to {high:.1f})",
                f"{folds[:-1].mean():.1f}",
                f"{folds[-1]:.1f}",
                f"{result.calibration.error:.3f}",
                f"{100 * result.unfamiliar:.1f} %",
                f"{path.stat().st_size / 1000:.0f} kB",
            ]
        )
    yield table(["Set", "Accuracy", "Earlier folds", "Last fold", "ECE", "Flagged", "Model"], rows)


def rivals(folder: Path) -> Iterator[str]:
    """The peers' features with a linear or an RBF SVM, on the same folds."""
    rows = []
    for title, features in {"librosa": _librosa, "openSMILE": peers.opensmile_compare}.items():
        audible = [name for name in SETS if features is _librosa or name != "TUT 2016"]
        scores = {name: f"{100 * _svm_accuracy(SETS[name](), features):.1f}" for name in audible}
        rows.append([title, *(scores.get(name, "needs audio") for name in SETS)])
    yield table(["Features", *SETS], rows)


def robustness(folder: Path) -> Iterator[str]:
    """When only the test clips change: the change in accuracy, and the share that is flagged."""
    faint_noise = partial(mishaps.in_pink_noise, decibels=40)
    changes = {
        "Gain of +12 dB": ([partial(mishaps.amplified, decibels=12)], SETS),
        "Gain of -12 dB": ([partial(mishaps.amplified, decibels=-12)], SETS),
        "Equaliser of 6 dB RMS": ([partial(mishaps.equalised, seed=n) for n in range(5)], SETS),
        "MP3 at 64 kb/s": ([mishaps.as_mp3], ["ESC-10"]),
        "Resampled to 16 kHz": ([partial(mishaps.resampled, rate=16_000)], ["ESC-10"]),
        "Resampled to 8 kHz": ([partial(mishaps.resampled, rate=8000)], AUDIO_SETS),
        "Pink noise 40 dB down": ([faint_noise], AUDIO_SETS),
        "Pink noise 20 dB down": ([partial(mishaps.in_pink_noise, decibels=20)], AUDIO_SETS),
        "Reverberation of 0.5 s": ([mishaps.in_a_room], AUDIO_SETS),
    }
    rows = []
    for title, (trials, names) in changes.items():
        costs = {name: np.mean([_cost(name, one) for one in trials], axis=0) for name in names}
        cells = {name: f"{points:+.1f} ({share:.1f} %)" for name, (points, share) in costs.items()}
        rows.append([title, *(cells.get(name, "") for name in SETS)])
    padded = np.array(list(map(mishaps.is_padded, _corpus("ESC-50").dataset.clips)))
    points, share = _cost("ESC-50", faint_noise, padded)
    title = f"Pink noise 40 dB down, on the {padded.sum()} padded clips"
    rows.append([title, "", f"{points:+.1f} ({share:.1f} %)", ""])
    yield table(["Change", *SETS], rows)


def unfamiliar(folder: Path) -> Iterator[str]:
    """Each fifth of the classes is left out of training in turn, in every fold."""
    rows = []
    for name in LARGE_SETS:
        corpus, trials = _corpus(name), []
        fifths = np.unique(corpus.dataset.labels, return_inverse=True)[1] % 5
        for training, testing in corpus.dataset.folds:
            for fifth in range(5):
                model = Trainer(corpus, training[fifths[training] != fifth], SEED).model(SYSTEM)
                verdicts = list(map(model.verdict, corpus.scored_by(model, testing)))
                scores = np.array([verdict.familiarity for verdict in verdicts])
                known = fifths[testing] != fifth
                flagged = (np.mean(scores[side] < 0) for side in (known, ~known))
                trials.append([roc_auc_score(known, scores), *flagged])
        auroc, *flagged = np.mean(trials, axis=0)
        rows.append([name, f"{auroc:.3f}", *(f"{100 * share:.1f} %" for share in flagged)])
    yield table(["Set", "AUROC", "Familiar clips flagged", "Unfamiliar clips flagged"], rows)


def ablation(folder: Path) -> Iterator[str]:
    """Accuracy with each descriptor alone, and its change without it; uncalibrated."""
    columns = _columns(_corpus("ESC-50"))
    whole = {name: _with_only(name, list(columns)) for name in LARGE_SETS}
    rows = [["All", max(own.stop for own in columns.values())]]
    rows[0] += [cell for result in whole.values() for cell in (f"{100 * result.accuracy:.1f}", "")]
    for title, own in columns.items():
        rows.append([f"`{title}`", own.stop - own.start])
        for name in LARGE_SETS:
            rest = _with_only(name, [other for other in columns if other != title])
            alone = _with_only(name, [title]).accuracy
            rows[-1] += [f"{100 * alone:.1f}", f"{100 * rest.against(whole[name]).difference:+.1f}"]
    header = [f"{name}, {how}" for name in LARGE_SETS for how in ("alone", "without")]
    yield table(["Descriptor", "Values", *header], rows)


def timeline(folder: Path) -> Iterator[str]:
    """Recordings spliced from two held-out ESC-10 folds: five steady scenes, a minute each."""
    corpus, rows = _corpus("ESC-10"), []
    dataset, steady = corpus.dataset, ("Rain", "Sea", "Fire", "Helicopter", "Chainsaw")
    labels = [next(one for one in dataset.labels if word in str(one)) for word in steady]
    for first in range(5):
        held = np.r_[dataset.folds[first].test, dataset.folds[(first + 1) % 5].test]
        model = Trainer(corpus, np.setdiff1d(range(len(corpus.clips)), held), SEED).model(SYSTEM)
        order = np.random.default_rng(first).permutation(held)
        minutes = [
            mishaps.spliced([dataset.clips[i] for i in order if dataset.labels[i] == label], 60)
            for label in labels
        ]
        found = model.timeline(Audio(np.concatenate(minutes), 44_100))
        right = sum(_overlap(found, label, 60 * n, 60 * n + 60) for n, label in enumerate(labels))
        rng, shown = np.random.default_rng(first), []
        for index in order[:_INSERTS]:
            guest, label = mishaps.spliced([dataset.clips[index]], 5), dataset.labels[index]
            host = minutes[rng.choice([n for n in range(5) if labels[n] != label])]
            louder = guest * (10 * host.std() / guest.std())
            anywhere = rng.uniform(12, 18)
            trials = (guest, 15), (guest, anywhere), (louder, anywhere)
            shown.append([_shows(model, label, sound, host, at) for sound, at in trials])
        folds = f"{first + 1}, {(first + 1) % 5 + 1}"
        shares = (f"{100 * share:.0f} %" for share in np.mean(shown, axis=0))
        rows.append([folds, f"{right / 3:.1f} %", len(found), *shares])
    header = ["Held-out folds", "Time right", "Segments (true: 5)"]
    yield table([*header, "Inserts on a window", "Anywhere", "Anywhere, 20 dB louder"], rows)


@cache
def _corpus(name: str) -> Corpus:
    return Classification().describe(SETS[name](), [SYSTEM], WORKERS, SEED)


@cache
def _run(name: str) -> Run:
    models: list[Model] = []
    return Run(*cross_validate(_corpus(name), [SYSTEM], WORKERS, SEED, models.append), models)


def _cost(
    name: str, change: Callable[[Clip], Clip], only: Booleans | None = None
) -> tuple[float, float]:
    """The change in accuracy and the share flagged, in %, on every clip or `only` some."""
    (before, _), (after, flagged) = (
        verdicts.mean(axis=0) if only is None else verdicts[only].mean(axis=0)
        for verdicts in (_verdicts(name, None), _verdicts(name, change))
    )
    return 100 * (after - before), 100 * flagged


@cache
def _verdicts(name: str, change: Callable[[Clip], Clip] | None) -> Booleans:
    """Whether each clip, held out and changed, gets its label, and whether it is flagged."""
    dataset = _corpus(name).dataset
    verdicts = np.zeros((len(dataset.clips), 2), bool)

    def judge(model: Model, index: int) -> tuple[bool, bool]:
        verdict = model.classify(change(dataset.clips[index]) if change else dataset.clips[index])
        return verdict.label == dataset.labels[index], not verdict.familiar

    for model, fold in zip(_run(name).models, dataset.folds, strict=True):
        verdicts[fold.test] = [
            both for _, both in WORKERS.map(name, partial(judge, model), fold.test)
        ]
    return verdicts


def _columns(corpus: Corpus) -> dict[str, slice]:
    [recipe] = SYSTEM.recipes
    names = (descriptor.name for descriptor in recipe.descriptors)
    return dict(zip(names, descriptor_columns(recipe, corpus.analysis), strict=True))


def _with_only(name: str, titles: Sequence[str]) -> Evaluation:
    """Cross-validate some of the descriptors, cut from the rows that are at hand."""
    corpus = _corpus(name)
    system = find_system("default", {"textures": titles, "calibrate": False})
    kept = np.r_[tuple(map(_columns(corpus).get, titles))]

    def cut(clip: DescribedClip) -> DescribedClip:
        rows, copies = ([[one[:, kept] for one in side[0]]] for side in (clip.rows, clip.copies))
        return replace(clip, rows=rows, copies=copies)

    describer = Describer(corpus.analysis, system.recipes)
    narrowed = replace(corpus, describer=describer, clips=list(map(cut, corpus.clips)))
    return cross_validate(narrowed, [system], WORKERS, SEED)[0]


def _librosa(clip: Clip) -> peers.Array:
    if isinstance(clip, Spectrogram):
        return peers.mfcc_statistics(librosa.feature.mfcc(S=clip.log_power, n_mfcc=40))
    return peers.librosa_recipe(clip)


def _svm_accuracy(dataset: Dataset, features: Callable[[Clip], peers.Array]) -> float:
    """The accuracy of the better kernel, chosen on the test folds, which favours the peer."""
    values, labels = np.array(list(map(features, dataset.clips)), float), np.array(dataset.labels)
    scores = []
    for training, testing in dataset.folds:
        scaled = StandardScaler().fit(values[training]).transform(values)
        for kernel in (rbf_kernel(scaled), scaled @ scaled.T / scaled.shape[1]):
            svm = SVC(C=10, kernel="precomputed")
            svm.fit(kernel[np.ix_(training, training)], labels[training])
            scores.append(svm.score(kernel[np.ix_(testing, training)], labels[testing]))
    return float(np.reshape(scores, (-1, 2)).mean(axis=0).max())


def _shows(model: Model, label: object, guest: Floats, host: Floats, at: float) -> bool:
    """Whether a clip gets a segment, when it is put into half a minute of another scene."""
    both = np.insert(host[: 30 * 44_100], round(at * 44_100), guest)
    return _overlap(model.timeline(Audio(both, 44_100)), label, at, at + 5) > 0


def _overlap(segments: Sequence[Segment], label: object, start: float, end: float) -> float:
    own = (segment for segment in segments if segment.label == label)
    return sum(max(0, min(end, one.end) - max(start, one.start)) for one in own)


if __name__ == "__main__":
    run_parts([accuracy, rivals, robustness, unfamiliar, ablation, timeline], __doc__)
