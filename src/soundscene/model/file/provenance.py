"""A model's metadata: its training data, its band profile and its measured scores."""

from soundscene.base.arrays import Floats, Integers
from soundscene.model.stages import Frozen


class Training(Frozen, frozen=True):
    """The training data: clips per class, and 48-bit hashes of their audio and groups."""

    counts: tuple[int, ...]
    fingerprints: Integers
    groups: Integers
    seed: int


class BandProfile(Frozen, frozen=True):
    """Which frequencies a model listens to.

    `importance[c, z]` is the evidence for class c, in nats, between `edges[z]` and `edges[z + 1]`
    hertz. `spectra` holds, for each branch, the mean and deviation of each class's log power:
    (classes, 2, bands). The classes numbered in `held_out` were measured on windows that the
    scoring model had not trained on. A detector's `spectra` end with that of its background, if
    it was trained on any.
    """

    edges: Floats
    importance: Floats
    spectra: tuple[Floats, ...]
    held_out: tuple[int, ...] = ()


class Measured(Frozen, frozen=True):
    """How the model's system scored on `clips` held-out clips, when `train` cross-validated it.

    A classifier has an `accuracy`, and a detector a `mean_average_precision`; `interval` is that
    score's 95 % interval. `recall` and `precision` follow the classes, with None where undefined,
    and so do a detector's `false_alarms` per hour.
    """

    clips: int
    accuracy: float | None = None
    mean_average_precision: float | None = None
    interval: tuple[float, float] | None = None
    recall: tuple[float | None, ...] = ()
    precision: tuple[float | None, ...] = ()
    false_alarms: tuple[float | None, ...] = ()
    caveats: tuple[str, ...] = ()
