import numpy as np
import pytest
from support import RATE, sound, tone

from soundscene import Audio
from soundscene.model.timeline import timeline_of

WALK = np.r_[sound("rain", 14) / 100, np.zeros(9 * RATE), sound("traffic", 13.3)]


def level_of(samples):
    return 10 * np.log10(max(np.mean(np.square(samples, dtype=float)), 1e-16))


@pytest.mark.parametrize("rate", [RATE, 96_000])
def test_a_window_s_level_is_the_recording_s_own_without_its_offset(model, rate):
    samples = tone(0.4 * rate, 4, rate, level=0.5) + 0.2
    levels = [window.level for window in model.windows(Audio(samples, rate))]
    assert levels == pytest.approx([-9.03] * 2, abs=0.01)


def test_silence_has_the_lowest_level(model):
    [segment] = model.timeline(Audio(np.zeros(5 * RATE), RATE))
    assert (segment.label, segment.level) == ("silent", -160)


def test_a_segment_s_level_is_that_of_its_own_samples_beside_much_louder_ones(model):
    segments = model.timeline(Audio(WALK, RATE))
    assert len(segments) >= 3
    for one in segments:
        own = WALK[round(one.start * RATE) : round(one.end * RATE)]
        assert one.level == pytest.approx(level_of(own), abs=0.1)


def test_a_summary_hears_the_timeline_and_every_second_s_energy(model):
    heard = timeline_of(model, Audio(WALK, RATE))
    assert heard.segments == model.timeline(Audio(WALK, RATE))
    assert (heard.seconds, len(heard.energies)) == (36.3, 37)
    assert sum(heard.energies) == pytest.approx(np.square(WALK).sum() / RATE, rel=0.01)
    for second in (3, 18, 30):
        own = WALK[second * RATE :][:RATE]
        assert heard.energies[second] == pytest.approx(np.square(own).mean(), rel=0.05)
