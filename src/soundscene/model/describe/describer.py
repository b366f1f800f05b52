"""The one way from a clip to rows: windows, their views under each front end, and descriptors."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from soundscene.audio.clips import Audio, Clip, Signal, Spectrogram, name_of
from soundscene.base.arrays import Floats
from soundscene.base.errors import InputError, UsageError
from soundscene.features.augmentation import augmented
from soundscene.features.front_ends import FrontEnd, Samples
from soundscene.features.gaps import closed_gaps
from soundscene.features.parameters import Settings
from soundscene.features.textures.views import Views
from soundscene.model.describe.analysis import Analysis, AudioAnalysis, Sound
from soundscene.model.file.archive import checksum_of
from soundscene.model.settings import Recipe, System

WindowViews: TypeAlias = Mapping[FrontEnd, Signal]

_MOST_VALUES_PER_WINDOW = 2**28  # 1 GiB.
_HISS_LEVEL = 1e-6
_checksum_of = lru_cache(maxsize=16)(checksum_of)


class DescribedWindow(NamedTuple):
    """A described window, with rows for each recipe. A silent one has no signal, views or rows.

    `weight` is how much it counts in its clip's verdict, and `samples` are its `Sound`'s.
    """

    start: float
    end: float
    weight: float
    signal: Signal | None
    views: WindowViews
    rows: list[Floats]
    samples: Floats | None = None


class Describer(Settings, frozen=True):
    """Turns clips into rows. Training, predicting, extracting and explaining all call it."""

    analysis: Analysis
    recipes: tuple[Recipe, ...]

    @property
    def key(self) -> str | None:
        """What a cache knows these rows by.

        There is none for a user's function, which may change, nor for rows of every frame, which
        share their memory and would be inflated by being stored or sent to another process.
        """
        is_portable = all(
            one.is_saveable and (one.is_stored or not one.is_frame_wise)
            for recipe in self.recipes
            for one in recipe.descriptors
        )
        return _checksum_of(self) if is_portable else None

    def check(self) -> None:
        """Refuse settings that are each in range, but cannot work together."""
        for recipe in self.recipes:
            if isinstance(recipe.front_end, Samples) and not isinstance(
                self.analysis, AudioAnalysis
            ):
                raise UsageError(f"{recipe.descriptors[0].name} takes audio, not spectrograms")
            if (values := self.analysis.memory_for(recipe)) > _MOST_VALUES_PER_WINDOW:
                raise UsageError(
                    f"these settings need {values / 2**28:.1f} GiB for a window of "
                    f"{self.analysis.window:g} s, over the limit of 1 GiB: use a shorter `window`"
                )

    def windows(self, clip: Clip, *, hop: float | None = None) -> Iterator[DescribedWindow]:
        """A clip's windows, one every `hop` seconds (by default end to end)."""
        for sound in self.analysis.sounds(clip, hop):
            try:
                window = self.window(sound)
            except InputError as error:
                raise InputError(f"{name_of(clip)}, at {sound.start:g} s: {error}") from error
            yield window

    def window(self, sound: Sound) -> DescribedWindow:
        """Describe one window."""
        start, end, signal, samples = sound
        if signal is None:
            return DescribedWindow(start, end, 0.0, None, {}, [], samples)
        weight = self.analysis.power(signal) if self.analysis.pieces > 1 else 1.0
        views = self.views(signal)
        return DescribedWindow(start, end, weight, signal, views, self.rows(views), samples)

    def views(self, signal: Signal) -> WindowViews:
        """A window under each front end, computed once however many recipes share it."""
        front_ends = dict.fromkeys(recipe.front_end for recipe in self.recipes)
        return {front_end: self.analysis.view(signal, front_end) for front_end in front_ends}

    def rows(self, views: WindowViews) -> list[Floats]:
        """For each recipe, a row for each part of a window, or for each frame."""
        return [_view_rows(recipe, views[recipe.front_end]) for recipe in self.recipes]

    def silence(self) -> DescribedWindow:
        """A second of silence, described as if it were sound.

        Descriptors of samples get faint hiss instead, as they may divide by its level.
        """
        views = dict(self.views(signal := self.analysis.silence()))
        if Samples() in views:
            hiss = np.random.default_rng(0).standard_normal(signal.values.shape, np.float32)
            views[Samples()] = signal.holding(_HISS_LEVEL * hiss)
        return DescribedWindow(0.0, 1.0, 1.0, signal, views, self.rows(views))


def describer_of(analysis: Analysis, systems: Iterable[System]) -> Describer:
    """What describes clips for several systems at once, with any frame branch's recipe last."""
    recipes = [branch.recipe for system in systems for branch in system.branches]
    recipes += [system.frames.recipe for system in systems if system.frames]
    return Describer(analysis, tuple(dict.fromkeys(recipes)))


def augmented_rows(
    recipe: Recipe, view: Spectrogram, count: int, rng: np.random.Generator
) -> Floats:
    """The rows of `count` augmented copies of a window."""
    parts = _parts(recipe, view)
    return _rows(
        recipe, [x for part in parts for x in augmented(part, view.frequencies, count, rng)]
    )


@lru_cache(maxsize=16)
def descriptor_columns(recipe: Recipe, analysis: Analysis) -> list[slice]:
    """Where each descriptor's values stand in a row."""
    if len(recipe.descriptors) == 1:
        return [slice(0, None)]
    views = Views(analysis.view(analysis.silence(), recipe.front_end).values)
    ends = accumulate((one.values(views).size for one in recipe.descriptors), initial=0)
    return [slice(*span) for span in pairwise(ends)]


def check_widths(widths: Iterable[int], recipes: Iterable[Recipe]) -> None:
    """Refuse rows of different lengths, as a user's function or a network may give."""
    if len(found := set(widths)) > 1:
        names = (one.descriptors[0].name for one in recipes if isinstance(one.front_end, Samples))
        raise UsageError(
            f"{' or '.join(names)} must give as many values for every window, but gave "
            f"{min(found)} and {max(found)}: pool them over time, as by their mean"
        )


def row_frequencies(recipe: Recipe, analysis: Analysis) -> Floats:
    """The centre in hertz of each band of a band-wise recipe's (bands, values) rows."""
    return recipe.descriptors[0].frequencies(analysis.bands(recipe.front_end))


def _view_rows(recipe: Recipe, view: Signal) -> Floats:
    if not isinstance(view, Audio):
        return _rows(recipe, _parts(recipe, view))
    row = np.concatenate([one.values(view) for one in recipe.descriptors], axis=None)
    if not np.isfinite(row).all():
        raise InputError(f"{recipe.descriptors[0].name} gave NaN or infinity")
    return row[None]


def _parts(recipe: Recipe, view: Spectrogram) -> list[Floats]:
    log_power = closed_gaps(view.log_power, recipe.trim) if recipe.close_gaps else view.log_power
    count = round(log_power.shape[1] / view.frame_rate / recipe.span) if recipe.span else 1
    if count <= 1:
        return [log_power]
    spans = np.array_split(np.arange(log_power.shape[1]), count)
    return [log_power[:, span[0] : span[-1] + 1] for span in spans]


def _rows(recipe: Recipe, parts: list[Floats]) -> Floats:
    values = [[one.values(views) for one in recipe.descriptors] for views in map(Views, parts)]
    if recipe.is_frame_wise:
        # A lone array is a view of overlapping frames, which a copy would inflate.
        return values[0][0] if len(parts) == 1 else np.concatenate([own for [own] in values])
    return np.stack([np.concatenate(own, axis=None, dtype=np.float32) for own in values])
