"""Drawing windows from an archive."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest
import soundfile

from soundscene.base.parallel import Workers
from soundscene.labelling import candidates
from soundscene.labelling.candidates import draw_windows
from soundscene.labelling.session import Session
from soundscene.model.systems import find_system


def write(path, seconds):
    soundfile.write(path, np.zeros(round(1000 * seconds)), 1000)
    return path


@pytest.mark.parametrize(
    ("seconds", "spans"),
    [(0.678, [(0, 0.67)]), (9.97, [(0, 5), (5, 9.97)]), (17, [(0, 5), (5, 10), (10, 15)])],
)
def test_each_whole_window_comes_once(tmp_path, seconds, spans):
    windows = draw_windows([write(tmp_path / "a.wav", seconds)], 5, 0, pytest.fail)
    assert sorted((window.start, window.end) for window in windows) == spans


def test_a_sample_follows_the_hours_and_opens_only_what_it_draws(tmp_path, monkeypatch):
    files = [write(tmp_path / f"{number}.wav", 5) for number in range(300)]
    files += [write(tmp_path / "night.wav", 1500), write(tmp_path / "day.wav", 3000)]
    opened, header_of = [], candidates.header_of
    monkeypatch.setattr(
        candidates, "header_of", lambda file: opened.append(file) or header_of(file)
    )
    windows = list(islice(draw_windows(files, 5, 0, pytest.fail), 200))
    counts = Counter(window.path.stem for window in windows)
    assert (counts["night"], counts["day"]) == pytest.approx((50, 100), rel=0.15)
    assert len(opened) == len(counts)
    assert max(window.start for window in windows) > 2700


def test_a_bad_file_is_reported_and_costs_no_other(tmp_path):
    (tmp_path / "bad.wav").write_text("not audio")
    files = [tmp_path / "bad.wav", tmp_path / "gone.wav", write(tmp_path / "good.wav", 10)]
    errors = []
    assert len(list(draw_windows(files, 5, 0, errors.append))) == 2
    assert [name in str(e) for name, e in zip(["gone", "bad"], errors, strict=True)] == [True] * 2


def test_the_sample_grows_to_its_limit_and_windows_keep_their_numbers(card, monkeypatch):
    monkeypatch.setattr(candidates, "_MOST_FIRST", 8)
    monkeypatch.setattr(candidates, "MOST_CANDIDATES", 20)
    system = find_system("default", {"window": 1})
    session = Session(sorted(card.iterdir()), card / "labels.csv", system, Workers())
    samples = [session.sample.windows]
    while session.pool.can_grow:
        session.pool.grow([], Workers())
        samples.append(session.sample.windows)
    assert samples == [samples[-1][:size] for size in (8, 16, 20)]
