"""What a model says about a clip, a window or a stretch of a recording."""

from dataclasses import dataclass, field
from typing import TypeAlias

from soundscene.audio.levels import energy_between

Label: TypeAlias = str | int | float | bool

SILENT = "silent"
UNFAMILIAR = "unfamiliar"


@dataclass(frozen=True)
class Prediction:
    """The verdict on the sound from `start` to `end` seconds.

    `label` is the most probable class, or None for silence. `familiar` is false where the sound
    is silent or unlike the training data; `familiarity` is 0 at that threshold and 1 for the
    median held-out training window.

    A window of audio has a `level` in dBFS, and an `envelope`: the mean power in each of some
    equal parts. A whole clip's verdict and a spectrogram's have neither.
    """

    start: float
    end: float
    label: Label | None
    familiar: bool
    probabilities: dict[Label, float]
    familiarity: float = 0.0
    level: float | None = None
    envelope: tuple[float, ...] = field(default=(), repr=False)

    @property
    def verdict(self) -> str:
        """The label as shown to people: the most probable class, or `silent`."""
        return SILENT if self.label is None else str(self.label)

    def energy(self, start: float, end: float) -> float:
        """Mean power times seconds, in the part of a window between two times."""
        if not self.envelope:
            return 0.0
        return float(energy_between(self.envelope, (self.start, self.end), start, end)[0])


@dataclass(frozen=True)
class Segment:
    """A stretch of one scene, in seconds. `label` is a class or `silent`.

    `probability` is the mean, over the stretch, of the label's probability, and 1 for silence.
    `familiar` is false where the sound is silent or unlike the training data. `level` is that of
    all the sound in the stretch, in dBFS; a spectrogram has none.
    """

    start: float
    end: float
    label: Label
    probability: float
    familiar: bool = True
    level: float | None = None
