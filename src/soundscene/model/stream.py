"""Classifying sound as it arrives."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from soundscene.audio import windows
from soundscene.audio.clips import as_frames, check_format, full_scale
from soundscene.base.errors import InputError
from soundscene.model.describe.analysis import AudioAnalysis, cannot_take_audio
from soundscene.model.describe.describer import DescribedWindow, Describer
from soundscene.model.verdicts.predictions import Prediction

_NAME = "the stream"


class Stream:
    """Takes chunks of any size, and gives a verdict as each window fills. See `Model.stream`."""

    def __init__(
        self,
        rate: int,
        describer: Describer,
        hop: float,
        judge: Callable[[DescribedWindow], Prediction],
    ) -> None:
        check_format(_NAME, rate, 1)
        if not isinstance(analysis := describer.analysis, AudioAnalysis):
            raise cannot_take_audio(_NAME)
        self._rate, self._analysis, self._describer, self._judge = rate, analysis, describer, judge
        self._windower = windows.Windower(rate, analysis.window, hop)
        self._channels: int | None = None

    def push(self, chunk: ArrayLike) -> list[Prediction]:
        """Add (samples,) or (samples, channels), and get the verdicts on the windows they fill."""
        frames = as_frames(np.asarray(chunk))
        if not len(frames):
            return []
        check_format(_NAME, self._rate, frames.shape[1])
        self._channels = self._channels or frames.shape[1]
        if frames.shape[1] != self._channels:
            raise InputError(
                f"{_NAME}: chunks must keep the shape (samples, {self._channels}), "
                f"got {frames.shape}"
            )
        # A copy, since callers reuse their buffers.
        with np.errstate(invalid="ignore"):  # A NaN is reported with its window.
            scaled = np.divide(frames, full_scale(frames), dtype=np.float32)
        return self._verdicts(self._windower.push(scaled))

    def finish(self) -> list[Prediction]:
        """End the stream, and get the verdict on whatever no window has covered."""
        return self._verdicts(self._windower.finish())

    def follow(self, chunks: Iterable[ArrayLike]) -> Iterator[Prediction]:
        """Push every chunk and then finish, yielding each verdict as it comes."""
        for chunk in chunks:
            yield from self.push(chunk)
        yield from self.finish()

    def _verdicts(self, cuts: Iterable[windows.Window]) -> list[Prediction]:
        # All are cut first, so that a bad window is not cut again.
        sounds = (self._analysis.sound(_NAME, cut, self._rate) for cut in list(cuts))
        return [self._judge(self._describer.window(sound)) for sound in sounds]
