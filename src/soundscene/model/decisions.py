"""The last stage: from logits to probabilities."""

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.model.stages import Frozen, log_sum_exp


class Softmax(Frozen, frozen=True):
    """The decision of a classifier, whose classes exclude each other."""

    def apply(self, logits: Floats) -> Floats:
        """Probabilities over the last axis."""
        return np.exp(logits - log_sum_exp(logits)[..., None])
