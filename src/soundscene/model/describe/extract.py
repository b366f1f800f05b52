"""Descriptors of whole clips, before any learning."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from soundscene.audio.clips import Clip, as_clips, name_of, size_of
from soundscene.base.arrays import Floats, weighted_mean
from soundscene.base.errors import InputError
from soundscene.base.files import PathLike
from soundscene.base.parallel import Workers
from soundscene.features.front_ends import passband
from soundscene.model.describe.analysis import (
    LONGEST_WINDOW,
    USUAL_RATE,
    Analysis,
    AudioAnalysis,
    Header,
    analysis_of_spectrograms,
    read_headers,
)
from soundscene.model.describe.describer import (
    DescribedWindow,
    Describer,
    check_widths,
    row_frequencies,
)
from soundscene.model.settings import System
from soundscene.model.store import cached_results
from soundscene.model.systems import SystemLike, find_system


def extract(
    clips: Iterable[Clip],
    system: SystemLike = "default",
    n_jobs: int | None = 1,
    *,
    settings: Mapping[str, object] | None = None,
    cache: PathLike | None = None,
) -> Floats:
    """A system's descriptors of each clip: (clips, values), or (clips, bands, values).

    The second shape is for band-wise systems, such as `hog` and `logmel`. A clip that has several
    windows, or a row per frame, gets their mean. `cache` is a folder that keeps them for next time.
    """
    return extract_usable(
        as_clips(clips), find_system(system, settings), Workers(n_jobs, cache=cache)
    )[1]


def extract_usable(
    clips: Sequence[Clip], system: System, workers: Workers
) -> tuple[list[int], Floats]:
    """The indices of the clips that could be read, and their descriptors."""
    headers = read_headers(clips, workers)
    opened = [clips[index] for index in headers]
    describer = Describer(_analysis(opened, list(headers.values()), system), system.recipes)
    usable, descriptors = mean_rows(opened, describer, workers)
    return np.take(list(headers), usable).tolist(), descriptors


def mean_rows(
    clips: Sequence[Clip], describer: Describer, workers: Workers
) -> tuple[list[int], Floats]:
    """The indices of the clips that could be described, and the mean of each one's rows."""
    describer.check()
    row, job = partial(_mean_row, describer), describer.key
    rows = dict(cached_results(workers, "Extracting", row, clips, size_of, job=job, kind=Floats))
    if not rows:
        raise InputError("there is no clip that can be read")
    check_widths(map(len, rows.values()), describer.recipes)
    descriptors, (recipe, *others) = np.array(list(rows.values()), np.float32), describer.recipes
    if recipe.is_band_wise and not others:
        bands = len(row_frequencies(recipe, describer.analysis))
        descriptors = descriptors.reshape(len(rows), bands, -1)
    return list(rows), descriptors


def _analysis(clips: Sequence[Clip], headers: Sequence[Header], system: System) -> Analysis:
    """An analysis under which a clip's values do not depend on the other clips."""
    window = system.window or LONGEST_WINDOW
    if analysis := analysis_of_spectrograms(clips, window):
        return analysis
    pairs = zip(clips, headers, strict=True)
    examples = {system.rate or min(header.rate, USUAL_RATE): clip for clip, header in pairs}
    rate, other = min(examples), max(examples)
    if rate != other:
        raise InputError(
            f"{name_of(examples[rate])} would be described at {rate} Hz and "
            f"{name_of(examples[other])} at {other} Hz, so their values could not be compared: "
            "choose one with the setting `rate`"
        )
    highest = min(system.highest or passband(rate), rate / 2)
    return AudioAnalysis(window, rate, highest, lowest=system.lowest)


def _mean_row(describer: Describer, clip: Clip) -> Floats:
    def row(window: DescribedWindow) -> Floats:
        return np.hstack([rows.mean(axis=0) for rows in window.rows])

    audible = ((window.weight, row(window)) for window in describer.windows(clip) if window.rows)
    mean = weighted_mean(audible)
    return row(describer.silence()) if mean is None else mean
