"""A model as one ONNX file from samples to probabilities, traced from the code that Python runs."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from soundscene.audio.clips import Audio
from soundscene.base.arrays import Floats
from soundscene.base.errors import InputError, UsageError
from soundscene.base.files import PathLike
from soundscene.base.outputs import OutputFile
from soundscene.features.front_ends import Samples
from soundscene.features.textures.views import Views
from soundscene.model.describe.analysis import AudioAnalysis, is_dither
from soundscene.model.model import Model

if TYPE_CHECKING:
    from soundscene.numerics.tracing.traced import Traced

_INPUT = "waveform"
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Export:
    """What an exported file takes and costs. The multiply-accumulates are of matrix products."""

    bytes: int
    sample_rate: int
    window_samples: int
    multiply_accumulates: int


def export(model: Model, path: PathLike, *, force: bool = False) -> Export:
    """Write a model as an ONNX file, once that has been seen to give the model's verdicts.

    The graph takes `waveform`, one mono window of shape (1, samples). It gives `probabilities`
    of shape (1, classes), and `familiar` and `silent` of shape (1,). A detector's frame branch adds
    `levels` of shape (frames, classes).
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise UsageError("exporting needs ONNX: install soundscene's `onnx` extra")
    from onnx.helper import set_model_props

    from soundscene.numerics.tracing.graph import Port
    from soundscene.numerics.tracing.rules import traced_input

    output = OutputFile(path, "export", force)
    if not isinstance(analysis := model.analysis, AudioAnalysis):
        raise UsageError("a model of spectrograms cannot be exported, as it has no front end")
    probes = list(_probes(round(analysis.window * analysis.rate), analysis.rate))
    waveform = traced_input(_INPUT, probes[0][None])
    _check_traceable(model, analysis, cast("Floats", waveform)[0])
    traced = cast("dict[str, Traced]", _verdict(model, analysis, cast("Floats", waveform)))
    outputs = {name: Port(one.name, one.example) for name, one in traced.items()}
    graph = waveform.graph.model({_INPUT: Port(_INPUT, waveform.example)}, outputs)
    graph.producer_name, graph.producer_version = "soundscene", version("soundscene")
    set_model_props(graph, _metadata(model, analysis, len(probes[0])))
    content = graph.SerializeToString()
    if not _agrees(content, model, analysis.rate, probes):
        raise InputError(f"{path}: was not written, as ONNX Runtime gave other verdicts with it")
    output.write(content)
    products = waveform.graph.multiply_accumulates(outputs)
    return Export(len(content), analysis.rate, len(probes[0]), products)


def _verdict(model: Model, analysis: AudioAnalysis, waveform: Floats) -> dict[str, NDArray[Any]]:
    samples = waveform[0]
    scores = model.score_views([model.describer.views(analysis.signal(samples, analysis.rate))])
    silent = is_dither(samples.max() - samples.min(), samples).reshape(1)
    of_silence = model.decision.of_silence(len(model.classes))
    return {
        "probabilities": np.where(silent, of_silence, model.decision.apply(scores.logits)),
        "familiar": (scores.familiarity >= 0) & ~silent if model.calibrated else ~silent,
        "silent": silent,
        **{name: own * ~silent for name, own in _frame_outputs(model, scores.frames).items()},
    }


def _frame_outputs(model: Model, frames: Sequence[Floats]) -> dict[str, Floats]:
    """The decision's outputs, in rows that divide the window evenly.

    A short window was repeated, so its own end may lie inside a frame. Each frame is then split.
    """
    share, outputs = min(1, model.analysis.window / model.analysis.filled), {}
    for name, values in model.decision.outputs(frames).items():
        rows, parts = Fraction(share * len(values)).limit_denominator(100).as_integer_ratio()
        outputs[name] = np.take(values, np.arange(rows) // parts, axis=0)
    return outputs


def _metadata(model: Model, analysis: AudioAnalysis, samples: int) -> dict[str, str]:
    facts: dict[str, object] = {
        "classes": model.classes,
        "sample_rate": analysis.rate,
        "window_samples": samples,
        "hop_samples": round(model.clip_hop * analysis.rate),
        "weigh_by_power": analysis.pieces > 1,
        "measures_familiarity": model.calibrated,
        **model.decision.metadata(),
    }
    return {key: json.dumps(value) for key, value in facts.items()}


def _check_traceable(model: Model, analysis: AudioAnalysis, samples: Floats) -> None:
    """Trace each front end and descriptor alone, so that one which fails can be named."""

    def attempt(name: str, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except (TypeError, AttributeError) as error:  # It did what a traced array cannot.
            raise refusal(name) from error

    def refusal(name: str) -> UsageError:
        return UsageError(
            f"the system {model.system.name} cannot be exported, as its {name} has no ONNX form; "
            "`default`, the log-mel systems and their fusions can be"
        )

    for recipe in model.system.recipes:
        if isinstance(front_end := recipe.front_end, Samples):
            raise refusal(recipe.descriptors[0].name)
        signal = analysis.signal(samples, analysis.rate)
        view = attempt(front_end.title, partial(analysis.view, signal, front_end))
        for descriptor in recipe.descriptors:
            attempt(descriptor.name, partial(descriptor.values, Views(view.values)))


def _probes(samples: int, rate: int) -> Iterator[Floats]:
    """Windows of pulsing sweeps in noise: four whole, two padded and two silent."""
    rng, time = np.random.default_rng(0), np.arange(samples) / rate
    for share in (1, 1, 1, 1, 0.6, 0.3, 0, 0):
        pitch, pulse = rate * rng.uniform(0.01, 0.1) * (1 + time / time[-1]), rng.uniform(1, 9)
        sweep = np.sin(2 * np.pi * pitch.cumsum() / rate) * np.sin(np.pi * pulse * time) ** 2
        sound = 0.2 * sweep + rng.normal(0, 10 ** rng.uniform(-3, -1), samples)
        yield (sound * (time < share * samples / rate)).astype(np.float32)


def _agrees(content: bytes, model: Model, rate: int, probes: list[Floats]) -> bool:
    """Whether the file gives the model's verdicts. Rounding may tip one vote or threshold."""
    import onnxruntime

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    differences = 0
    for samples in probes:
        [probabilities], [familiar], [silent], *levels = session.run(None, {_INPUT: samples[None]})
        [expected] = model.windows(Audio(samples, rate), hop=model.analysis.window)
        is_near = abs(probabilities - list(expected.probabilities.values())).max() <= _TOLERANCE
        if (frames := expected.scores.frames) is not None:
            is_near &= np.equal(levels, [*_frame_outputs(model, [frames]).values()]).mean() > 0.9
        marks = expected.familiar is not False, expected.label is None
        differences += not (is_near and (familiar, silent) == marks)
    return differences <= 1
