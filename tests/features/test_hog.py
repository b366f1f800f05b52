import ctypes
import ctypes.util
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d

from soundscene.features.hog import cell_frequencies, mean_hog, resize_bands, smooth_frames


@pytest.fixture(scope="module")
def vlfeat():
    path = ctypes.util.find_library("vl")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("VLFeat (libvlfeat1) is missing")
    library = ctypes.CDLL(path)
    pointer, size = ctypes.c_void_p, ctypes.c_uint64
    floats = np.ctypeslib.ndpointer(np.float32, flags="C")
    for name, result, arguments in [
        ("new", pointer, [ctypes.c_int, size, ctypes.c_int]),
        ("put_image", None, [pointer, floats, size, size, size, size]),
        ("get_height", size, [pointer]),
        ("get_width", size, [pointer]),
        ("extract", None, [pointer, floats]),
        ("delete", None, [pointer]),
    ]:
        function = getattr(library, f"vl_hog_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def vlfeat_mean_hog(vlfeat, image, cell):
    hog = vlfeat.vl_hog_new(1, 9, 0)
    vlfeat.vl_hog_put_image(hog, image, image.shape[1], image.shape[0], 1, cell)
    cells = np.empty((31, vlfeat.vl_hog_get_height(hog), vlfeat.vl_hog_get_width(hog)), np.float32)
    vlfeat.vl_hog_extract(hog, cells)
    vlfeat.vl_hog_delete(hog)
    return cells.mean(axis=2, dtype=float).T


def direct_mean_hog(image, cell_height, cell_width):
    def shares(pixels, cell):
        cells = np.arange(max(1, int(pixels / cell + 0.5)))[:, None]
        return np.maximum(0, 1 - abs((np.arange(1, pixels - 1) + 0.5) / cell - 0.5 - cells))

    gradient = image[1:-1, 2:] - image[1:-1, :-2] + 1j * (image[2:, 1:-1] - image[:-2, 1:-1])
    nearest = np.round(np.angle(gradient, deg=True) / 20) % 18
    votes = abs(gradient) * (nearest == np.arange(18)[:, None, None])
    signed = shares(len(image), cell_height) @ votes @ shares(image.shape[1], cell_width).T
    values = np.concatenate([signed, signed[:9] + signed[9:]])
    energy = np.pad((values[18:] ** 2).sum(axis=0), 1, mode="edge")
    blocks = energy[:-1, :-1] + energy[:-1, 1:] + energy[1:, :-1] + energy[1:, 1:] + 1e-4
    around = np.stack([blocks[:-1, :-1], blocks[:-1, 1:], blocks[1:, :-1], blocks[1:, 1:]])
    clipped = np.minimum(0.2, values / np.sqrt(around[:, None]))
    cells = np.concatenate([clipped.sum(axis=0) / 2, clipped[:, 18:].sum(axis=1) / np.sqrt(18)])
    return cells.mean(axis=2).T


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("shape", [(60, 500), (67, 93), (12, 11), (672, 100)])
@pytest.mark.parametrize("cell", [1, 3, 8])
def test_hog_matches_vlfeat(vlfeat, shape, cell):
    image = noise(*shape)
    expected = vlfeat_mean_hog(vlfeat, image, cell)
    np.testing.assert_allclose(mean_hog(image, cell, cell), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("scale", [1e-3, 1, 100])
def test_ties_and_faint_gradients_fall_as_in_vlfeat(vlfeat, scale):
    image = np.round(noise(40, 90)) * np.float32(scale)
    expected = vlfeat_mean_hog(vlfeat, image, 8)
    np.testing.assert_allclose(mean_hog(image), expected, atol=1e-5, rtol=0)


@settings(max_examples=100)
@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 12), st.integers(1, 12))
def test_any_image_and_cell_match_the_definition(bands, frames, cell_height, cell_width):
    image = noise(bands, frames)
    expected = direct_mean_hog(image, cell_height, cell_width)
    np.testing.assert_allclose(mean_hog(image, cell_height, cell_width), expected, atol=1e-5)


@pytest.mark.parametrize(("shape", "rows"), [((1, 1), 1), ((2, 40), 1), ((60, 50), 8)])
def test_a_constant_image_gives_zeros(shape, rows):
    hog = mean_hog(np.full(shape, -23.0, np.float32))
    np.testing.assert_array_equal(hog, np.zeros((rows, 31), np.float32), strict=True)


def test_memory_order_and_precision_make_no_difference():
    image = noise(24, 40)
    np.testing.assert_array_equal(mean_hog(np.asfortranarray(image, float)), mean_hog(image))


@pytest.mark.parametrize(("bands", "height"), [(60, 672), (60, 60), (60, 7), (1, 8), (5, 1)])
def test_resizing_interpolates_each_frame(bands, height):
    image = noise(bands, 5)
    places = np.linspace(0, bands - 1, height)
    expected = np.transpose([np.interp(places, np.arange(bands), frame) for frame in image.T])
    np.testing.assert_allclose(resize_bands(image, height), expected, atol=1e-6)


@pytest.mark.parametrize("width", [1, 2, 5, 40])
def test_smoothing_is_a_moving_mean_along_time(width):
    image = noise(4, 20)
    expected = uniform_filter1d(image, width, axis=1, mode="nearest")
    np.testing.assert_allclose(smooth_frames(image, width), expected, atol=1e-6)


def test_a_tone_shows_in_the_cell_at_its_frequency():
    frequencies = np.geomspace(50, 8000, 60)
    image = np.zeros((60, 16), np.float32)
    image[40] = 1
    hog, centres = mean_hog(resize_bands(image, 672)), cell_frequencies(frequencies, 672, 8)
    assert len(centres) == len(hog) == 84
    assert np.average(centres, weights=hog.sum(axis=1)) == pytest.approx(frequencies[40], rel=0.02)


def test_cells_one_band_high_lie_at_the_bands():
    frequencies = np.geomspace(50, 8000, 60)
    np.testing.assert_allclose(cell_frequencies(frequencies, 60, 1), frequencies)
