"""What a model says about a clip, a window or a stretch of a recording."""

from dataclasses import dataclass, field
from typing import TypeAlias

from soundscene.audio.levels import energy_between

Label: TypeAlias = str | int | float | bool

BACKGROUND = "background"  # To a detector, this label says that no class is present.
SILENT = "silent"
UNFAMILIAR = "unfamiliar"


@dataclass(frozen=True)
class Prediction:
    """The verdict on the sound from `start` to `end` seconds.

    `label` is the most probable class, or None for silence. `familiar` is false where the sound
    is silent or unlike the training data; `familiarity` is 0 at that threshold and 1 for the
    median held-out training window.

    A detector's verdict also has `labels`: every class that reaches its threshold, the most
    probable first. Its probabilities need not add up to 1.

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
    labels: tuple[Label, ...] | None = None

    @property
    def verdict(self) -> str:
        """The label as shown to people: the most probable class, or `silent`.

        A detector's is every class that is present, or else `background`.
        """
        if self.label is None:
            return SILENT
        shown = [self.label] if self.labels is None else self.labels
        return ";".join(map(str, shown)) or BACKGROUND

    def energy(self, start: float, end: float) -> float:
        """Mean power times seconds, in the part of a window between two times."""
        if not self.envelope:
            return 0.0
        return float(energy_between(self.envelope, (self.start, self.end), start, end)[0])


@dataclass(frozen=True)
class Segment:
    """A stretch of one scene, or a detector's event, in seconds. `label` is a class or `silent`.

    `probability` is the mean, over a scene, of the label's probability, and 1 for silence. An
    event has its highest. `familiar` is false where the sound is silent or unlike the training
    data. `level` is that of all the sound in the stretch, in dBFS; a spectrogram has none.
    """

    start: float
    end: float
    label: Label
    probability: float
    familiar: bool = True
    level: float | None = None
