"""A pretrained ONNX network's output for a window of samples."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.base.errors import UsageError

_PEAK = 0.7  # Every window is brought to this level, so that its gain does not matter.
_SILENT_SWING = 1e-3


class NetworkFile:
    """A network's file, which is known by the SHA-256 of its content and not by its place."""

    def __init__(self, path: Path, sha256: str | None = None) -> None:
        self.path = path.absolute()
        self.sha256 = sha256 or hashlib.sha256(self._read()).hexdigest()

    def __str__(self) -> str:
        return self.path.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NetworkFile) and self.sha256 == other.sha256

    def __hash__(self) -> int:
        return hash(self.sha256)

    def content(self) -> bytes:
        """The file's bytes, if they are still those that it is known by."""
        content = self._read()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise UsageError(
                f"the network {self.path} has changed: the model needs the file whose SHA-256 is "
                f"{self.sha256}"
            )
        return content

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError as error:
            raise UsageError(f"the network {self.path} is missing") from error
        except OSError as error:
            raise UsageError(f"the network {self.path} cannot be read: {error.strerror}") from error


@dataclass(frozen=True)
class _Runner:
    """A loaded network. `length` is the samples that it takes at once, or None for any number."""

    name: str
    input: str
    leading: tuple[int, ...]
    length: int | None
    output: str
    session: Any = field(repr=False)

    def __call__(self, samples: Floats) -> Floats:
        """(steps, values) for some samples."""
        try:
            feed = {self.input: samples.reshape(*self.leading, -1)}
            output = np.atleast_1d(np.squeeze(self.session.run([self.output], feed)[0]))
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise UsageError(f"the network {self.name} fails on a waveform: {error}") from error
        return np.asarray(output, np.float32).reshape(-1, output.shape[-1])


def embedding(samples: Floats, file: NetworkFile, output: str | None) -> Floats:
    """The signed root of the mean and of the maximum, over time, of a network's output.

    A network of fixed length takes frames that overlap by at least half, but no silent ones.
    """
    run = _runner(file, output)
    samples = (samples * (_PEAK / (float(abs(samples).max()) or 1))).astype(np.float32)
    length = run.length or len(samples)
    samples = np.resize(samples, max(length, len(samples)))
    spare = len(samples) - length
    starts = np.linspace(0, spare, 1 - (-2 * spare // length)).astype(int)
    frames = [samples[start : start + length] for start in starts]
    audible = [frame for frame in frames if np.ptp(frame) > _SILENT_SWING] or frames[:1]
    steps = np.concatenate(list(map(run, audible)))
    pooled = np.array([steps.mean(axis=0), steps.max(axis=0)])
    roots: Floats = np.sign(pooled) * np.sqrt(abs(pooled))
    return roots


@lru_cache(maxsize=4)
def _runner(file: NetworkFile, output: str | None) -> _Runner:
    try:
        import onnxruntime
    except ImportError as error:
        raise UsageError(
            "a network needs ONNX Runtime: install soundscene's `onnx` extra"
        ) from error
    content, options = file.content(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The files are spread over the cores already.
    options.log_severity_level = 4  # Its errors reach the user as ours.
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise UsageError(f"{file.path}: is not an ONNX network in one file ({error})") from error
    inputs, outputs = session.get_inputs(), [one.name for one in session.get_outputs()]
    sizes = [size if isinstance(size, int) and size > 0 else None for size in inputs[0].shape]
    if len(inputs) > 1 or not sizes or any(size not in (1, None) for size in sizes[:-1]):
        found = ", ".join(f"{one.name} {one.shape}" for one in inputs)
        raise UsageError(f"the network {file} must take one waveform, but takes {found}")
    output = output or next((name for name in outputs if "embed" in name.lower()), outputs[0])
    if output not in outputs:
        raise UsageError(f"the network {file} has no output {output!r}, only {', '.join(outputs)}")
    return _Runner(str(file), inputs[0].name, (1,) * (len(sizes) - 1), sizes[-1], output, session)
