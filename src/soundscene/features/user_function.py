"""A user's own function as a descriptor."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from soundscene.audio.clips import Audio
from soundscene.base.arrays import Floats
from soundscene.base.errors import UsageError
from soundscene.features.descriptors import Descriptor

Feature: TypeAlias = Callable[[Audio], ArrayLike]


class Function(Descriptor, frozen=True, eq=False):
    """A function from a window of mono audio to a 1-D array. It is code, so it is never saved."""

    meaning = "your own feature"
    takes_samples = True
    is_saveable = False
    function: Feature

    @property
    def name(self) -> str:
        """The function's own name."""
        return getattr(self.function, "__name__", type(self.function).__name__)

    def values(self, audio: Audio) -> Floats:
        """The function's result, for a copy of the samples that it is free to change."""
        result = np.asarray(self.function(Audio(audio.samples.copy(), audio.sample_rate)))
        if result.ndim != 1 or not result.size or result.dtype.kind not in "fiub":
            raise UsageError(
                f"{self.name} must return a 1-D array of real numbers, "
                f"got {result.dtype} of shape {result.shape}"
            )
        return result.astype(np.float32)
