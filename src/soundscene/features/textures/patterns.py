"""Descriptors of the fine structure of a spectrogram."""

from functools import lru_cache
from typing import Any

import numpy as np

from soundscene.base.arrays import Floats
from soundscene.features.textures.views import Views, across_bands, pooled, slower, triangles
from soundscene.numerics.histograms import row_histograms
from soundscene.numerics.stencils import Patch, stencil

# A neighbour must be louder by this much, so that a flat floor stays flat, and rounded and
# unrounded levels behave alike.
_MARGIN = np.float32(0.05)
_LOUDNESS_MARGIN = 1 / 3  # Of the loudness at the window's mean power.
_CODES = 256
_EVERY_CODE = np.ones(_CODES, np.float32)  # A product sums so small an array sooner than `sum`.


def binary_patterns(views: Views) -> Floats:
    """Root shares of the 59 uniform local binary patterns in band groups: (20, 59).

    Ojala, Pietikäinen and Mäenpää, "Multiresolution gray-scale and rotation invariant texture
    classification with local binary patterns" (2002). The patterns of the level are counted
    plainly in 10 groups and weighted by loudness in 5, and those at half speed in 5.
    """
    codes, slow = _ring_code(views.level)[0], _ring_code(slower(views.contrast, 2))[0]
    loudness = views.band_loudness[1:-1, 1:-1]
    counts = [
        row_histograms(codes, np.ones_like(codes), _CODES),
        row_histograms(codes, loudness * loudness, _CODES),
        row_histograms(slow, np.ones_like(slow), _CODES),
    ]
    return _root_shares(counts, (10, 5, 5))


def loudness_patterns(views: Views) -> Floats:
    """Root shares of the patterns of much louder and much quieter neighbours: (6, 59).

    These are the local ternary patterns of Tan and Triggs, "Enhanced local texture feature sets"
    (2010). They are taken of the loudness and weighted by it, in 3 band groups, so they describe
    the edges of a window's loudest events.
    """
    steps, centre = views.loudness * (_MARGIN / _LOUDNESS_MARGIN), views.loudness[1:-1, 1:-1]
    weights = centre * centre
    counts = [row_histograms(_ring_code(x)[0], weights, _CODES) for x in (steps, -steps)]
    return _root_shares(counts, (3, 3))


def background_roughness(views: Views) -> Floats:
    """How jagged the spectrum of the quieter half of the frames is, as a hum makes it: (2, 15)."""
    frame_level = across_bands(views.contrast)
    quiet = (frame_level <= np.sort(frame_level)[(len(frame_level) - 1) // 2]).astype(np.float32)
    spectrum = views.level @ quiet / quiet.sum()
    return np.stack([pooled(np.sqrt(np.abs(np.diff(spectrum, n))), 15) for n in (2, 4)])


@stencil((3, 3))
def _ring_code(patch: Patch) -> tuple[Floats]:
    """A bit for each of the 8 neighbours that exceeds the centre, in order round the ring."""
    low, (before, centre, after), high = patch
    code: Any = np.float32(0)
    for neighbour in (before, high[0], high[1], high[2], after, low[2], low[1], low[0]):
        code = code + code + (neighbour > centre + _MARGIN)
    return (code,)


def _root_shares(histograms: list[Floats], groups: tuple[int, ...]) -> Floats:
    """The uniform patterns of each (bands, 256) histogram, pooled into its number of groups."""
    each = zip(histograms, groups, strict=True)
    shares = [triangles(len(own), count) / (own @ _EVERY_CODE) @ own for own, count in each]
    roots: Floats = np.sqrt(np.concatenate(shares) @ _uniform_patterns())
    return roots


@lru_cache(maxsize=1)
def _uniform_patterns() -> Floats:
    """(256, 59): a column for each ring of 8 bits with at most two changes, one for the rest."""
    uniform = np.array([(c ^ (c >> 1 | (c & 1) << 7)).bit_count() <= 2 for c in range(256)])
    return np.eye(59, dtype=np.float32)[np.where(uniform, np.cumsum(uniform) - 1, 58)]
