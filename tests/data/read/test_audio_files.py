import sys

import pytest

from soundscene.data.read.audio_files import audio_files


def test_a_folder_gives_its_visible_audio_in_order(tree):
    wanted = ["B.WAV", "a.wav", "café/deep/c.flac", "film.mp4"]
    clutter = ["._a.wav", ".DS_Store", "__MACOSX/a.wav", ".cache/a.wav", "notes.txt"]
    root = tree(*wanted, *clutter)
    assert audio_files([root]) == [root / name for name in wanted]


def test_what_is_named_outright_is_kept_for_the_reader_to_judge(tree):
    root = tree("take.dat", "empty/notes.txt", "full/a.wav")
    named = [root / name for name in ("take.dat", "missing.wav", "empty", "x" * 5000)]
    assert audio_files([*named, root / "full"]) == [*named, root / "full/a.wav"]


def test_no_file_comes_twice(tree):
    root = tree("in/a.wav", "in/b.wav")
    found = audio_files([root / "in/b.wav", str(root), root / "in/../in/a.wav"])
    assert [file.name for file in found] == ["b.wav", "a.wav"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_linked_folders_are_followed_but_not_round_a_loop(tree):
    root = tree("in/a.wav", "elsewhere/b.wav", "outside.wav")
    (root / "in/more").symlink_to(root / "elsewhere")
    (root / "in/up").symlink_to(root)
    (root / "elsewhere/back").symlink_to(root / "in")
    assert audio_files([root / "in"]) == [root / "in/a.wav", root / "in/more/b.wav"]
