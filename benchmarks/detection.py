"""Measure detectors on synthetic mixtures of ESC-50's real recordings.

python -m benchmarks.detection [--part NAME]...

A detector is tested on sound from one official fold, and trains on the other four. That is fold 5,
unless a table names it. The part `events` needs the `peers` extra.
"""

import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import data, peers, soundscapes
from benchmarks.running import SOUNDSCENE, process, run_parts, table
from benchmarks.scoring import Events, activity, events_of, recall
from benchmarks.soundscapes import BACKGROUNDS, EVENTS, RATE, Scene
from soundscene import Audio, Model, SceneClassifier, SceneDetector, evaluate
from soundscene.base.arrays import Floats
from soundscene.features.network import NetworkFile, embedding

TRAINING, TESTING = (1, 2, 3, 4), (5,)
COMPARED_FOLDS = (4, 5)  # The settings were chosen on the first of these.


def pairs(folder: Path) -> Iterator[str]:
    """Mean average precision over 50 classes: on 2,000 pairs within 6 dB, and on single clips."""
    rows = []
    for estimator in (SceneDetector(), SceneClassifier()):
        scores = (score for fold in COMPARED_FOLDS for score in _pair_scores(estimator, fold))
        rows.append([f"`{type(estimator).__name__}`", *(f"{score:.3f}" for score in scores)])
    tests = (f"{test}, fold {fold}" for fold in COMPARED_FOLDS for test in ("Pairs", "Single"))
    yield table(["", *tests], rows)


def events(folder: Path) -> Iterator[str]:
    """Trained on 120 scenes and tested on 200, by sed_eval over segments of 1 s."""
    network, rows, checks = NetworkFile(data.locate("networks/yamnet.onnx")), [], []
    for fold in COMPARED_FOLDS:
        training, model = _training_scenes(fold), _event_detector(fold)
        testing = list(soundscapes.event_scenes([fold], 200, seed=1))
        found = {
            "soundscene, at its stored thresholds": [
                events_of(model, scene.audio) for scene in testing
            ],
            "librosa MFCCs": _peer(_mfccs, training, testing),
            "YAMNet": _peer(lambda samples: embedding(samples, network, None), training, testing),
        }
        rows += [[fold, name, *_sed_eval(testing, own)] for name, own in found.items()]
        checks.append(f"{_own_f1(model, testing):.3f}")
    yield table(["Fold", "System", "F1", "Precision", "Recall", "Error rate"], rows)
    yield f"`evaluate` gives soundscene an F1 of {' and '.join(checks)}."


def false_alarms(folder: Path) -> Iterator[str]:
    """Asked for 10 per hour: events per class and hour, on every held-out background for 30 s."""
    backgrounds = [
        Audio(np.tile(one.samples, 6), RATE) for one in soundscapes.sources(TESTING, BACKGROUNDS)
    ]
    testing, rows = list(soundscapes.event_scenes(TESTING, 50, seed=1)), []
    clips = soundscapes.sources(TRAINING, EVENTS + BACKGROUNDS)
    from_clips = SceneDetector(false_alarms=10).fit(
        [Audio(one.samples, RATE) for one in clips],
        [{one.label} & set(EVENTS) for one in clips],
        [one.recording for one in clips],
    )
    models = {"120 scenes": _event_detector(*TESTING, 10), "544 clips": from_clips.model_}
    for name, model in models.items():
        alarms = [one.label for audio in backgrounds for one in model.timeline(audio)]
        rates = [alarms.count(label) * 120 / len(backgrounds) for label in EVENTS]
        found = f"{recall(model, testing):.0f}"
        rows.append([name, f"{np.mean(rates):.1f}", f"{max(rates):.1f}", found])
    yield table(["Trained on", "Mean", "Worst class", "Sounds found in scenes, %"], rows)


def brief_sounds(folder: Path) -> Iterator[str]:
    """Accuracy, %, for 2 s of one class in a minute: trained on 80 files, and tested on 60."""
    scores = []
    for label in EVENTS:
        training = list(soundscapes.minutes(TRAINING, label, 80, seed=0))
        testing = list(soundscapes.minutes(TESTING, label, 60, seed=1))
        detector = SceneDetector().fit(
            [scene.audio for scene in training], [_classes(scene) for scene in training]
        )
        found = detector.predict([scene.audio for scene in testing])
        scores.append(
            100 * np.mean([a == _classes(b) for a, b in zip(found, testing, strict=True)])
        )
    yield table([*EVENTS, "Mean"], [[f"{score:.1f}" for score in (*scores, np.mean(scores))]])


def streams(folder: Path) -> Iterator[str]:
    """`listen` against `timeline` on ten minutes, and the memory of that and of ten hours."""
    _event_detector(*TESTING).save(model := folder / "events.scene")
    scenes = soundscapes.event_scenes(TESTING, 20, seed=1)
    samples = np.concatenate([scene.audio.samples for scene in scenes])
    samples = np.int16(samples / abs(samples).max() * 30_000)
    for name, repeats in (("short", 1), ("long", 60)):
        with soundfile.SoundFile(folder / f"{name}.wav", "w", RATE, 1) as file:
            for _ in range(repeats):
                file.write(samples)
    heard = _printed_events("listen", model, "-", "--rate", RATE, input=samples.tobytes())
    read = _printed_events("timeline", model, folder / "short.wav", "--format", "json")
    yield f"The stream gives {len(heard)} events and the file {len(read)}; equal: {heard == read}."
    costs = (
        process(
            *SOUNDSCENE, "timeline", model, folder / f"{name}.wav", "--format", "csv", "--no-cache"
        )
        for name in ("short", "long")
    )
    rows = [
        [name, f"{cost.seconds:.0f}", f"{cost.mebibytes:.0f}"]
        for name, cost in zip(("10 minutes", "10 hours"), costs, strict=True)
    ]
    yield table(["Recording", "Seconds", "Peak MiB"], rows)


def _pair_scores(estimator: SceneDetector | SceneClassifier, fold: int) -> Iterator[float]:
    training, testing = map(data.esc50().subset, data.esc50().folds[fold - 1])
    estimator.fit(training.clips, training.labels, training.groups)
    mixtures, sets = zip(*soundscapes.pairs([fold], 2000, seed=1), strict=True)
    for clips, labels in (mixtures, sets), (testing.clips, [{one} for one in testing.labels]):
        truth = [[label in own for label in estimator.classes_] for own in labels]
        yield average_precision_score(truth, estimator.predict_proba(clips))


def _classes(scene: Scene) -> set[str]:
    return {label for _, _, label in scene.events}


@cache
def _training_scenes(held_out: int) -> list[Scene]:
    folds = [fold for fold in (*TRAINING, *TESTING) if fold != held_out]
    return list(soundscapes.event_scenes(folds, 120, seed=0))


@cache
def _event_detector(held_out: int, per_hour: float | None = None) -> Model:
    clips, labels, _ = zip(*_training_scenes(held_out), strict=True)
    return SceneDetector(false_alarms=per_hour).fit(clips, labels).model_


def _printed_events(*arguments: object, input: bytes | None = None) -> list[tuple[object, ...]]:
    command = [*SOUNDSCENE, *map(str, arguments)]
    lines = subprocess.run(
        command, input=input, capture_output=True, check=True
    ).stdout.splitlines()
    rows = map(json.loads, lines)
    return sorted((r["start"], r["end"], r["label"], round(r["probability"], 4)) for r in rows)


def _own_f1(model: Model, scenes: Sequence[Scene]) -> float:
    clips, labels, _ = zip(*scenes, strict=True)
    return evaluate(clips, labels, model).f1


def _sed_eval(scenes: Sequence[Scene], found: Sequence[Events]) -> list[str]:
    from sed_eval.sound_event import SegmentBasedMetrics

    scorer, keys = SegmentBasedMetrics(list(EVENTS), 1.0), ("onset", "offset", "event_label")
    for scene, own in zip(scenes, found, strict=True):
        truth, said = (
            [dict(zip(keys, one, strict=True)) for one in x] for x in (scene.events, own)
        )
        scorer.evaluate(truth, said, evaluated_length_seconds=30)
    scores = scorer.results_overall_metrics()
    f1 = (scores["f_measure"][name] for name in ("f_measure", "precision", "recall"))
    return [f"{score:.3f}" for score in (*f1, scores["error_rate"]["error_rate"])]


def _mfccs(samples: Floats) -> Floats:
    import librosa

    mfcc = librosa.feature.mfcc(y=samples, sr=RATE, n_mfcc=40, n_fft=1024, hop_length=320)
    return peers.mfcc_statistics(mfcc)


def _peer(
    describe: Callable[[Floats], Floats], training: Sequence[Scene], testing: Sequence[Scene]
) -> list[Events]:
    """Logistic regression on each second, with the penalty and threshold that are best on the test.

    Scores are smoothed over neighbouring seconds if that helps. All this flatters the peer.
    """
    (rows, truth), (test_rows, test_truth) = (
        (
            [np.ravel(describe(part)) for one in own for part in one.audio.samples.reshape(30, -1)],
            np.array([activity(one.events, EVENTS, 30) for one in own]),
        )
        for own in (training, testing)
    )
    candidates = []
    for cost in (0.003, 0.03, 0.3):
        each = OneVsRestClassifier(LogisticRegression(C=cost, max_iter=500))
        fitted = make_pipeline(StandardScaler(), each).fit(rows, np.concatenate(truth))
        plain = fitted.predict_proba(test_rows).reshape(test_truth.shape)
        padded = np.pad(plain, [(0, 0), (1, 1), (0, 0)], "edge")
        smoothed = (padded[:, :-2] + 2 * plain + padded[:, 2:]) / 4
        candidates += [own > level for own in (plain, smoothed) for level in np.arange(1, 10) / 10]
    best = max(
        candidates, key=lambda said: (said & test_truth).sum() / (said.sum() + test_truth.sum())
    )
    return [[(at, at + 1, EVENTS[c]) for at, c in np.argwhere(own).tolist()] for own in best]


if __name__ == "__main__":
    run_parts([pairs, events, false_alarms, brief_sounds, streams], __doc__)
