import errno
import subprocess
import sys

import pytest

from soundscene import InputError
from soundscene.base.files import check_writable, replacing, write_text


@pytest.mark.parametrize(
    ("mishap", "raised", "words"),
    [
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
        (OSError(errno.ENOSPC, "No space left on device"), InputError, "out.csv.*No space left"),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, mishap, raised, words):
    def write_half():
        with replacing(tmp_path / "out.csv") as file:
            file.write(b"half")
            raise mishap

    write_text(tmp_path / "out.csv", "old")
    with pytest.raises(raised, match=words):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_next_write_clears_a_killed_run_s_draft_but_not_a_running_one_s(tmp_path):
    program = """if True:
        from soundscene.base.files import replacing
        with replacing("theirs"):
            print(flush=True)
            input()
    """
    (tmp_path / ".mine.draft").touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, **pipes) as writer:
        writer.stdout.readline()
        write_text(tmp_path / "out", "")
        assert len(list(tmp_path.glob(".*.draft"))) == 2
        writer.kill()
    write_text(tmp_path / "out", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".mine.draft", "out"]


def test_a_link_and_its_target_s_permissions_survive(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(mode=0o600)
    link.symlink_to(target)
    write_text(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_an_impossible_output_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    check_writable(tmp_path / "new" / "folder" / "out")
    with pytest.raises(InputError, match="it is a folder"):
        check_writable(tmp_path)
    with pytest.raises(InputError, match="not a writable folder"):
        check_writable(tmp_path / "file" / "out")
