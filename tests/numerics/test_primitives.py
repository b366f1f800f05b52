"""Both forms of each primitive, against NumPy, SciPy or a plain loop."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
from graphs import through_onnx
from hypothesis import given
from hypothesis import strategies as st

from soundscene.features.hog import mean_hog
from soundscene.features.mel import log_mel
from soundscene.numerics.dispatch import uncompiled
from soundscene.numerics.histograms import row_histograms
from soundscene.numerics.matrices import inverse, logarithm
from soundscene.numerics.spectra import fast_size, frames, power_spectra
from soundscene.numerics.stencils import stencil


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def both_forms_give(expected, formula, values, atol=1e-5):
    np.testing.assert_allclose(formula(values), expected, atol=atol, rtol=1e-4)
    np.testing.assert_allclose(uncompiled(formula)(values), expected, atol=atol, rtol=1e-4)
    np.testing.assert_allclose(through_onnx(formula, values), expected, atol=atol, rtol=1e-4)


@stencil((2, 3), step=(1, 2))
def corners(patch):
    return patch[0][0] - patch[1][2], patch[1][1] * patch[0][2]


@stencil((2, 1), step=(2, 1), averaged=True)
def mean_product(patch):
    return (patch[0][0] * patch[1][0],)


@given(st.integers(2, 7), st.integers(3, 40))
def test_a_stencil_visits_every_patch_that_fits(rows, columns):
    x = noise(rows, columns)
    patches = np.lib.stride_tricks.sliding_window_view(x, (2, 3))[:, ::2].transpose(2, 3, 0, 1)
    both_forms_give(corners.formula(patches), corners, x)
    both_forms_give((x[:-1:2] * x[1::2]).mean(axis=1)[None, :, None], mean_product, x)


def test_a_stencil_is_compiled_once_for_all_processes_and_again_when_its_file_changes(tmp_path):
    source = (
        "import numpy as np\nfrom soundscene.numerics.stencils import stencil\n"
        "@stencil((1, 2))\ndef step(patch):\n    return (patch[0][1] - patch[0][0],)\n"
        "print(step(np.array([[1.0, 4.0]])).item())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    printed = []
    for text in (source, source, source.replace(" - ", " + ")):
        (tmp_path / "own.py").write_text(text)
        command = [sys.executable, "-B", "-c", "import own"]
        printed.append(float(subprocess.check_output(command, cwd=tmp_path, env=environment)))
    assert printed == [3, 3, 5]
    assert len(list(tmp_path.rglob("*.nbc"))) == 2


@given(st.integers(1, 30), st.integers(1, 12), st.integers(0, 30))
def test_frames_are_slices(length, step, spare):
    x = noise(length + spare)
    expected = [x[start : start + length] for start in range(0, spare + 1, step)]
    both_forms_give(expected, lambda x: frames(x, length, step), x)


@given(st.integers(1, 200), st.integers(0, 60))
def test_power_spectra_are_numpy_s_at_any_size(length, padding):
    x, size = noise(3, length), length + padding
    both_forms_give(abs(np.fft.rfft(x, size).T) ** 2, lambda x: power_spectra(x, size), x, 1e-3)


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100])
@pytest.mark.parametrize(
    "options", [{"pre_emphasis": 0.97}, {"magnitude": True, "frame": 0.025, "relative_floor": True}]
)
def test_the_traced_log_mel_is_the_fused_one(rate, options):
    x = noise(rate // 3)
    both_forms_give(log_mel(x, rate, **options), lambda x: log_mel(x, rate, **options), x, 2e-3)


@given(st.integers(1, 200_000))
def test_the_fast_size_is_scipy_s(least):
    assert fast_size(least) == scipy.fft.next_fast_len(least, real=True)


def test_row_histograms_are_numpy_s():
    weights = noise(5, 70)
    bins = np.floor(np.minimum(abs(weights) * 3, 6))
    expected = [np.bincount(a.astype(int), b, 7) for a, b in zip(bins, weights, strict=True)]
    both_forms_give(
        expected, lambda x: row_histograms(np.floor(np.minimum(abs(x) * 3, 6)), x, 7), weights
    )


@given(st.integers(3, 30), st.integers(3, 30), st.integers(1, 12), st.integers(1, 12))
def test_the_traced_hog_is_the_compiled_one(bands, frames, height, width):
    x = noise(bands, frames)
    both_forms_give(mean_hog(x, height, width), lambda x: mean_hog(x, height, width), x)


@pytest.mark.parametrize("largest", [0, 1, 100, 3000])
@pytest.mark.parametrize("rank", [1, 9, 24])
def test_the_logarithm_and_the_inverse_are_scipy_s_however_singular_the_matrix(largest, rank):
    tracks = noise(24, rank)
    matrix = tracks @ tracks.T * np.float32(largest / np.linalg.norm(tracks, 2) ** 2)
    exact, tolerance = matrix.astype(float), 1e-4 + 3e-6 * largest
    expected = scipy.linalg.logm(exact + 0.01 * np.eye(24))
    both_forms_give(expected, lambda x: logarithm(x, 0.01), matrix, tolerance)
    both_forms_give(scipy.linalg.inv(exact + np.eye(24)), lambda x: inverse(x, 1), matrix, 1e-4)
