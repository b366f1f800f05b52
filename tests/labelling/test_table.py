"""The label table, as people, spreadsheets and other servers treat it."""

import codecs
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st

from soundscene import Excerpt, InputError, UsageError, read_dataset
from soundscene.data.dataset import classes_in
from soundscene.labelling.table import LabelTable, check_readable, class_name

RAIN, BIRDS = frozenset({"rain"}), frozenset({"birds"})
NAME = "card/rain_20240501_000000.wav"


@pytest.fixture
def path(card):
    return card.parent / "labels.csv"


@pytest.fixture
def windows(card):
    return [Excerpt(file, at, at + 1) for file in sorted(card.iterdir()) for at in range(3)]


@pytest.fixture
def second(card):
    """The second second of the file that is called NAME."""
    return Excerpt(card.parent / NAME, 1, 2)


def test_other_programs_read_what_was_answered(path, windows):
    LabelTable(path).change({windows[0]: RAIN, windows[4]: RAIN | BIRDS})
    frame = pd.read_csv(path)
    assert frame[["start", "end", "label"]].values.tolist() == [
        [0, 1, "rain"],
        [1, 2, "birds;rain"],
    ]
    data = read_dataset(path)
    assert (data.clips, data.labels) == ([windows[0], windows[4]], ["rain", RAIN | BIRDS])


def test_a_change_returns_what_undoes_it(path, windows):
    table = LabelTable(path)
    table.change({windows[0]: RAIN, windows[1]: RAIN})
    before = path.read_bytes()
    table.change(table.change({windows[0]: BIRDS, windows[2]: BIRDS}))
    assert path.read_bytes() == before


def test_what_was_added_by_hand_is_kept_to_the_byte(path, second):
    written = (
        f'Survey of May\n\nnote,Label,path,start,end,site\n"two\nlines",rain,{NAME},0,1,wood\n'
        f"=1+1,  wind ,gone.wav,0:01,0:02,\nno label yet,,{NAME},2,3"
    )
    path.write_text(written)
    table = LabelTable(path)
    assert len(table.problems) == 2
    table.change({second: BIRDS})
    written = written.replace("site", "site,rest_of_file")
    assert path.read_text() == f"{written}\n,birds,{NAME},1,2,wood,unheard\n"
    table.change({Excerpt(second.path, 0, 1): BIRDS})
    assert path.read_text().startswith(
        written.replace(",rain,", ",birds,").replace("wood", "wood,")
    )


def test_a_spreadsheet_s_dialect_is_kept(path, second):
    saved = (
        codecs.BOM_UTF8 + f"path;start;end;label;rest_of_file\r\n{NAME};0;0,5;mésange;\r\n".encode()
    )
    path.write_bytes(saved)
    LabelTable(path).change({Excerpt(second.path, 0.5, 1.25): RAIN | BIRDS})
    assert path.read_bytes().startswith(saved)
    assert path.read_bytes().endswith(b'"birds;rain";unheard\r\n')
    frame = pd.read_csv(path, sep=";", decimal=",")
    assert frame[["end", "label"]].values.tolist() == [[0.5, "mésange"], [1.25, "birds;rain"]]
    assert read_dataset(path).labels == ["mésange", RAIN | BIRDS]


def test_an_edit_between_two_answers_is_kept(path, windows):
    table = LabelTable(path)
    table.change({windows[0]: RAIN})
    path.write_text(path.read_text().replace(",rain", ",hail"))
    table.change({windows[1]: BIRDS})
    assert read_dataset(path).labels == ["hail", "birds"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "gone or empty"),
        (b"path,start,end,label\na.wav,0,1,m\xe9sange\n", "not UTF-8"),
        (b'path,start,end,label\na.wav,0,1,"rain\n', "quotation marks"),
        (b"site,budget\nwood,100\n", "left alone"),
        (b"path,label\na.wav,rain\n", "left alone"),
        (b"path,start_ms,end_ms,label\na.wav,0,1000,rain\n", "left alone"),
    ],
)
def test_a_table_that_cannot_be_read_is_not_overwritten(path, windows, content, cause):
    table = LabelTable(path)
    table.change({windows[0]: RAIN})
    good = path.read_bytes()
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        table.change({windows[1]: BIRDS})
    assert path.read_bytes() == content
    path.write_bytes(good)
    table.change({windows[1]: BIRDS})
    assert read_dataset(path).labels == ["rain", "birds"]


def test_a_write_protected_table_is_left_alone(path, windows):
    LabelTable(path).change({windows[0]: RAIN})
    path.chmod(0o444)
    with pytest.raises(InputError, match="write-protected"):
        LabelTable(path).change({windows[0]: BIRDS})


def test_the_table_moves_with_its_recordings(path, second, tmp_path):
    LabelTable(path).change({second: RAIN})
    moved = path.parent.rename(tmp_path / "elsewhere")
    table = LabelTable(moved / path.name)
    assert (table.labels, table.problems) == ({Excerpt(moved / NAME, 1, 2): RAIN}, [])


@pytest.mark.skipif(os.name != "posix", reason="links need a privilege")
def test_paths_hold_through_linked_folders(card, second, tmp_path):
    (project := tmp_path / "deep" / "project").mkdir(parents=True)
    (project / "card").symlink_to(card)
    (tmp_path / "shortcut").symlink_to(project)
    LabelTable(project / "a.csv", [project / "card"]).change({second: RAIN})
    LabelTable(tmp_path / "shortcut" / "b.csv", [card]).change({second: RAIN})
    assert pd.read_csv(project / "a.csv").path[0] == NAME
    assert pd.read_csv(project / "b.csv").path[0] == f"../../survey/{NAME}"


def test_two_servers_lose_none_of_each_other_s_answers(path, windows):
    def answer(own):
        table = LabelTable(path)
        for window in own:
            table.change({window: RAIN})

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(answer, (windows[::2], windows[1::2])))
    assert set(read_dataset(path).clips) == set(windows)


def test_a_kill_loses_nothing_that_was_saved_and_leaves_no_lock(path, second):
    program = f"""
from pathlib import Path
from soundscene import Excerpt
from soundscene.labelling.table import LabelTable
table = LabelTable(Path({str(path)!r}))
for at in range(10**6):
    table.change({{Excerpt(Path({str(second.path)!r}), at, at + 1): frozenset(["rain"])}})
    print(at, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        time.sleep(0.1)
        writer.kill()
        saved = 1 + len(writer.stdout.readlines())
    assert pd.read_csv(path).start.tolist() in (list(range(saved)), list(range(saved + 1)))
    LabelTable(path).change({second: BIRDS})
    assert LabelTable(path).labels[second] == BIRDS


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_text_cannot_spoil_the_table(path, card):
    with pytest.raises(InputError, match="rename the file"):
        LabelTable(path).change({Excerpt(Path(card, os.fsdecode(b"\xe9.wav")), 0, 1): RAIN})
    assert not path.exists()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    st.lists(st.text("ab1 ,;|+&=-'\"<>()[]\\é\n", min_size=1, max_size=5), min_size=1, max_size=3)
)
@example(["<script>", "=SUM(A1)", "Corvus corone (crow), juvenile"])
def test_names_that_are_accepted_come_back_as_they_were(path, windows, typed):
    path.unlink(missing_ok=True)
    try:
        names = list(map(class_name, typed))
        check_readable(sets := [frozenset(names), frozenset(names[:1])])
    except UsageError:
        assume(False)
    LabelTable(path).change(dict(zip(windows, sets, strict=False)))
    assert list(map(classes_in, read_dataset(path).labels)) == sets


@pytest.mark.parametrize("name", ["", "NA", "a;b", "[1]", "frog+wren", "silent", "a\0", "x" * 81])
def test_a_name_that_would_be_misread_is_refused(name):
    with pytest.raises(UsageError, match="name"):
        check_readable([frozenset([one]) for one in ("frog", "wren", class_name(name))])


def test_a_row_that_is_taken_out_and_put_back_keeps_its_other_cells(path, second):
    written = f"path,start,end,label,rest_of_file,site,note\n{NAME},1,2,rain,unheard,wood,heavy\n"
    path.write_text(written)
    table = LabelTable(path)
    table.change(table.change({second: None}))
    assert path.read_text() == written
    table.change({second: None})
    path.write_text("label,path,start,end,rest_of_file\n")  # The old cells no longer fit.
    table.change({second: BIRDS})
    assert path.read_text().endswith(f"\nbirds,{NAME},1,2,unheard\n")
