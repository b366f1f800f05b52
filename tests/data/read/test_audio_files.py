import sys
from pathlib import Path

import pytest
from support import run


@pytest.fixture
def audio_files(model_file):
    """What `predict` takes up. None of it holds sound, so each gets an error that names it."""

    def taken_up(paths):
        *errors, _ = run("predict", model_file, *paths, status=1).stderr.splitlines()
        return [Path(line.split(": ")[1]) for line in errors]

    return taken_up


def test_a_folder_gives_its_visible_audio_in_order(tree, audio_files):
    wanted = ["B.WAV", "a.wav", "café/deep/c.flac", "film.mp4"]
    clutter = ["._a.wav", ".DS_Store", "__MACOSX/a.wav", ".cache/a.wav", "notes.txt"]
    root = tree(*wanted, *clutter)
    assert audio_files([root]) == [root / name for name in wanted]


def test_what_is_named_outright_is_kept_for_the_reader_to_judge(tree, audio_files):
    root = tree("take.dat", "empty/notes.txt", "full/a.wav")
    named = [root / name for name in ("take.dat", "missing.wav", "empty", "x" * 5000)]
    assert audio_files([*named, root / "full"]) == [*named, root / "full/a.wav"]


def test_no_file_comes_twice(tree, audio_files):
    root = tree("in/a.wav", "in/b.wav")
    found = audio_files([root / "in/b.wav", str(root), root / "in/../in/a.wav"])
    assert [file.name for file in found] == ["b.wav", "a.wav"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_linked_folders_are_followed_but_not_round_a_loop(tree, audio_files):
    root = tree("in/a.wav", "elsewhere/b.wav", "outside.wav")
    (root / "in/more").symlink_to(root / "elsewhere")
    (root / "in/up").symlink_to(root)
    (root / "elsewhere/back").symlink_to(root / "in")
    assert audio_files([root / "in"]) == [root / "in/a.wav", root / "in/more/b.wav"]
