import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, sound, tone

from soundscene import Audio
from soundscene.audio.channels import mono
from soundscene.audio.windows import Windower


@given(st.lists(st.integers(0, 70), max_size=12), st.integers(1, 40), st.integers(1, 40))
def test_windows_are_plain_slices_however_the_stream_is_chunked(sizes, length, hop):
    hop, total = min(hop, length), sum(sizes)
    starts = list(range(0, total - length + 1, hop))
    if total and (not starts or starts[-1] + length < total):
        starts.append(max(0, total - length))
    chunks = np.split(np.arange(total), np.cumsum(sizes))
    windows = list(Windower(1, length, hop).cut_all(chunks))
    expected = [list(range(start, min(start + length, total))) for start in starts]
    assert [window.values.tolist() for window in windows] == expected
    assert [(w.start, w.end) for w in windows] == [(one[0], one[-1] + 1) for one in expected]


def test_ordinary_channels_are_averaged():
    channels = np.c_[sound(seed=1), sound(seed=2), tone(seconds=3, level=0.05)]
    for count in (2, 3):
        some = channels[:, :count]
        np.testing.assert_allclose(mono(some), some.mean(axis=1), atol=1e-6)


@pytest.mark.parametrize(
    "gains", [(1, -1), (0, 1), (1, 1e-4), (1, 1, 1, -1, -1, -1), (0, 0, 1, 0, 0, 0)]
)
def test_opposite_and_dead_channels_leave_the_sound_as_it_was(model, gains):
    samples = sound("traffic")
    channels = np.outer(samples, gains).astype(np.float32)
    np.testing.assert_allclose(abs(mono(channels)), abs(samples), atol=1e-6)
    assert model.classify(Audio(channels, RATE)).label == "traffic"
