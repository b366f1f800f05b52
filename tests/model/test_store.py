import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import soundfile
from support import RATE, run, sound

import soundscene
from soundscene import Note
from soundscene.audio import reader
from soundscene.model import store

LABELS = ["rain", "traffic"] * 4


@pytest.fixture
def files(tmp_path):
    for seed, label in enumerate(LABELS):
        soundfile.write(tmp_path / f"{seed}.wav", sound(label, 1, seed=seed), RATE)
    return sorted(tmp_path.glob("*.wav"))


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that have been opened as audio."""
    names, real = [], reader._decoder_for
    monkeypatch.setattr(
        reader, "_decoder_for", lambda path, *a: names.append(path.name) or real(path, *a)
    )
    return names


def test_a_second_evaluation_opens_no_audio_and_gives_the_same_figures(files, opened, tmp_path):
    first = soundscene.evaluate(files, LABELS, cache=tmp_path / "cache")
    assert opened
    opened.clear()
    second = soundscene.evaluate(files, LABELS, cache=tmp_path / "cache")
    assert not opened
    assert first.summary() == second.summary() == soundscene.evaluate(files, LABELS).summary()


def test_a_changed_file_setting_or_release_gives_no_stale_row(files, opened, tmp_path, monkeypatch):
    def reread(**settings):
        opened.clear()
        rows = soundscene.extract(files, "mfdwc", settings=settings, cache=tmp_path / "cache")
        names = set(opened)
        np.testing.assert_array_equal(rows, soundscene.extract(files, "mfdwc", settings=settings))
        return len(names)

    assert (reread(), reread()) == (8, 0)
    before = files[0].stat()
    soundfile.write(files[0], sound("birdsong", 1), RATE)
    os.utime(files[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (reread(), reread(wavelet="db2"), reread(rate=8000)) == (1, 8, 8)
    monkeypatch.setattr(store, "_release", lambda: "another")
    assert reread() == 8


def test_a_function_s_rows_are_never_kept(files, tmp_path):
    for value in (1, 2):
        rows = soundscene.extract(
            files, lambda audio, value=value: [value], cache=tmp_path / "cache"
        )
        assert rows.tolist() == [[value]] * 8


@pytest.mark.parametrize("pattern", ["*.val", "cache.db"])
@pytest.mark.parametrize(
    "damage",
    [lambda old: old[:-9] + bytes(9) if len(old) % 512 else old[::-1], lambda old: old[:100]],
)
def test_a_damaged_cache_is_filled_again(files, opened, tmp_path, pattern, damage):
    def summary():
        opened.clear()
        return soundscene.evaluate(files, LABELS, cache=tmp_path / "cache").summary()

    expected, paths = summary(), list((tmp_path / "cache").rglob(pattern))
    assert paths
    for path in paths:
        path.write_bytes(damage(path.read_bytes()))
    assert summary() == expected
    assert opened
    assert summary() == summary() == expected
    assert not opened


@pytest.mark.parametrize(
    "damage",
    ["UPDATE Cache SET mode = 4", "UPDATE Settings SET value = 'x' WHERE key = 'eviction_policy'"],
)
def test_a_damaged_index_costs_only_time(files, tmp_path, damage):
    expected = soundscene.extract(files, cache=tmp_path / "cache")
    with closing(sqlite3.connect(next(tmp_path.rglob("cache.db")))) as index, index:
        index.execute(damage)
    np.testing.assert_array_equal(soundscene.extract(files, cache=tmp_path / "cache"), expected)


def test_the_cache_keeps_to_its_size(files, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 300_000)
    for seed in range(3):
        soundscene.evaluate(files, LABELS, seed=seed, cache=tmp_path / "cache")
    assert sum(path.stat().st_size for path in (tmp_path / "cache").rglob("*.val")) <= 300_000


def test_a_file_s_notes_are_given_again_and_an_unusable_cache_costs_nothing(files, tmp_path):
    files[0].write_bytes(files[0].read_bytes()[:-999])
    for _ in range(2):
        with pytest.warns(Note, match="cut short"):
            expected = soundscene.extract(files, cache=tmp_path / "cache")
    with pytest.warns(Note, match="cannot be used"):
        np.testing.assert_array_equal(soundscene.extract(files[1:], cache=files[1]), expected[1:])


def test_the_command_line_fills_the_cache_unless_told_not_to(files, tmp_path):
    arguments = "features", *files, "-o", tmp_path / "a.npz", "--cache", tmp_path / "cache"
    run(*arguments, "--no-cache")
    assert not (tmp_path / "cache").exists()
    run(*arguments)
    assert list((tmp_path / "cache").rglob("cache.db"))
