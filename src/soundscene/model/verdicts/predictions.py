"""What a model says about a clip, a window or a stretch of a recording."""

import math
from dataclasses import dataclass, field
from typing import TypeAlias

from soundscene.model.verdicts.scores import WindowScores

Label: TypeAlias = str | int | float | bool

BACKGROUND = "background"  # To a detector, this label says that no class is present.
SILENT = "silent"
UNFAMILIAR = "unfamiliar"


class _Marked:
    label: Label | None
    familiar: bool | None

    @property
    def is_unfamiliar(self) -> bool:
        """Whether this is sound that was found unlike the training data. Silence is not."""
        return self.familiar is False and self.label not in (None, SILENT)


@dataclass(frozen=True)
class Prediction(_Marked):
    """The verdict on the sound from `start` to `end` seconds, and the `scores` that it rests on.

    `label` is the most probable class, or None for silence. `familiar` is false where the sound
    is silent or unlike the training data; `familiarity` is 0 at that threshold and 1 for the
    median held-out training window. Both are None if the model could hold nothing out.

    A detector's verdict also has `labels`: every class that reaches its threshold, the most
    probable first. Its probabilities need not add up to 1.

    A window of audio has a `level` in dBFS. A whole clip and a spectrogram have none.
    """

    start: float
    end: float
    label: Label | None
    familiar: bool | None
    probabilities: dict[Label, float]
    familiarity: float | None = 0.0
    level: float | None = None
    labels: tuple[Label, ...] | None = None
    scores: WindowScores = field(default=WindowScores(0, 0, None), repr=False, compare=False)

    @property
    def present(self) -> tuple[Label, ...]:
        """The classes that are reported: a classifier's one, a detector's `labels`, or none."""
        if self.label is None:
            return ()
        return (self.label,) if self.labels is None else self.labels

    @property
    def verdict(self) -> str:
        """The classes that are present as shown to people, or else `silent` or `background`."""
        return SILENT if self.label is None else ";".join(map(str, self.present)) or BACKGROUND


@dataclass(frozen=True)
class Segment(_Marked):
    """A stretch of one scene, or a detector's event, in seconds. `label` is a class or `silent`.

    `probability` is the mean, over a scene, of the label's probability, and 1 for silence. An
    event has its highest. `familiar` is as in a `Prediction`. `level` is that of all the sound in
    the stretch, in dBFS; a spectrogram has none.
    """

    start: float
    end: float
    label: Label
    probability: float
    familiar: bool | None = True
    level: float | None = None


def familiar_at(familiarity: float) -> bool | None:
    """Whether sound of some familiarity is like the training data; None if not measured."""
    return None if math.isnan(familiarity) else bool(familiarity >= 0)
