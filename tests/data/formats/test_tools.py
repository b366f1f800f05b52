"""The files of the field's tools, in the shapes that they write."""

import datetime

import openpyxl
import pandas as pd
import pytest

from soundscene import InputError, Note
from soundscene.data.formats.label_files import read_frame, read_label_file

RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)"
LAYER = """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE sonic-visualiser><sv><data>
<model id="1" sampleRate="8000" dataset="0"/><dataset id="0" dimensions="3">
<point frame="12000" value="0" duration="20000" label="wren"/></dataset></data></sv>"""


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="labels.csv", **named):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return said(read_label_file(tmp_path / name, named))

    return write_and_read


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "labels.xlsx")
        return tmp_path / "labels.xlsx"

    return write


def said(table):
    assert not table.problems
    return [(entry.file, entry.span, entry.label) for entry in table.entries]


TOOLS = {
    "Audacity with a score": (None, "1.5\t4.0\twren\t0.81"),
    "a score in the label": (None, "1.5\t4.0\twren, 0.81"),
    "BirdNET": (
        "a.wav",
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n1.5,4,T. t.,wren,0.8,a.wav",
    ),
    "BirdNET for Raven": (
        "/x/a.wav",
        f"{RAVEN}\tCommon Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"
        "1\tSpectrogram 1\t61.5\t64\twren\twinwre4\t0.8\t/x/a.wav\t1.5",
    ),
    "Kaleidoscope": (
        "D:\\bats/pond/a.wav",
        "INDIR,FOLDER,IN FILE,OFFSET,DURATION,TIME,AUTO ID*,Dur,MANUAL ID\n"
        "D:\\bats,pond,a.wav,1.5,2.5,21:30:00,wren,7,",
    ),
    "crowsetta": (
        "a.wav",
        "label,onset_s,offset_s,onset_sample,offset_sample,notated_path,annot_path,annotation\n"
        "wren,1.5,4,12000,32000,a.wav,a.mat,0",
    ),
    "crowsetta for one file": (None, "onset_s,offset_s,label\n1.5,4,wren"),
    "DAS": (None, ",name,start_seconds,stop_seconds,channel\n0,wren,1.5,4,-1\n1,frog,,,-1"),
    "Sonic Visualiser": (None, "TIME,VALUE,DURATION,LABEL\n1.5,7,2.5,wren"),
    "Sonic Visualiser without a header": (None, "1.500000000,0,2.500000000,wren"),
    "spaces between the columns": (None, "1.5  4.0 wren\n"),
    "pyAudioAnalysis": (None, "1.5,4,wren"),
    "DCASE events": ("a.wav", "a.wav\t1.5\t4\twren"),
    "DCASE events by id": ("Y7x", "Y7x\t1.5\t4\twren"),
    "DCASE events in a scene": ("a.wav", "a.wav\tpark\t1.5\t4\twren\tm\ta"),
    "DCASE events with a header": (
        "a.wav",
        "filename\tonset\toffset\tevent_label\na.wav\t1.5\t4\twren",
    ),
    "an offset with a duration": (
        "a.wav",
        "audio_filepath,offset,duration,label\na.wav,1.5,2.5,wren",
    ),
    "milliseconds": ("a.wav", "file,start_ms,Duration (ms),label\na.wav,1500,2500,wren"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("file", "text"), TOOLS.values(), ids=TOOLS)
def test_each_tool_gives_the_same_region(read, file, text):
    assert read(text) == [(file, (1.5, 4), "wren")]


def test_a_sonic_visualiser_layer_counts_in_samples(read):
    assert read(LAYER, "a.svl") == [(None, (1.5, 4), "wren")]
    with pytest.raises(InputError, match="is not a Sonic Visualiser layer"):
        read(LAYER[:-9], "a.svl")


def test_kaleidoscopes_manual_id_beats_its_classifiers(read):
    with pytest.warns(Note, match="from column 'MANUAL ID', not 'AUTO ID'"):
        assert read("IN FILE,AUTO ID,MANUAL ID\na.wav,frog,wren") == [("a.wav", None, "wren")]


def test_a_duration_without_its_start_is_not_the_whole_file(read, tmp_path):
    assert read("file,offset,duration,label\na.wav,,60,wren") == [("a.wav", None, "wren")]
    (tmp_path / "t.csv").write_text("file,offset,duration,label\na.wav,,2,x\na.wav,5,2,x")
    assert "row 2: '' is not a time" in str(*read_label_file(tmp_path / "t.csv").problems)


def test_a_time_of_day_in_a_table_of_files_is_no_start(read):
    assert read("file,time,duration,label\na.wav,05:30,60,wren") == [("a.wav", None, "wren")]


@pytest.mark.parametrize(
    "rows",
    [
        "0\t1\t{}\n1\t2\t{}\n2\t3\t{}",
        RAVEN + "\tSpecies\n1\tS\t0\t1\t{}\n2\tS\t1\t2\t{}\n3\tS\t2\t3\t{}",
        "a.wav\t{}\nb.wav\t{}\nc.wav\t{}",
    ],
)
def test_a_quotation_mark_is_text_for_tools_that_quote_nothing(read, rows):
    labels = ['"frog', 'wren"', '"owl"']
    assert [label for *_, label in read(rows.format(*labels))] == labels


def test_stray_quotation_marks_swallow_no_rows(read, tmp_path):
    assert len(read('file\tlabel\tnotes\na.wav\tbus\t"far\nb.wav\tcar\t12"')) == 2
    (tmp_path / "t.csv").write_text('file,label\na.wav,"frog\nb.wav,wren"')
    assert "check its quotation marks" in str(*read_label_file(tmp_path / "t.csv").problems)


def test_a_spreadsheets_quoting_is_undone_in_audacity_labels(read):
    assert read('0\t1\t"Hawk, Red-tailed"') == [(None, (0, 1), "Hawk, Red-tailed")]


def test_unknown_headings_are_read_where_only_one_reading_fits(read):
    with pytest.warns(Note, match="label is taken from column 'Art'"):
        rows = read("Kartierung\nArt;Datei\nwren;a.wav\nwren;b.wav")
    assert rows == [("a.wav", None, "wren"), ("b.wav", None, "wren")]
    with pytest.warns(Note, match="label is taken from column 'call'"):
        assert read("name,start,end,call\na.wav,0,1,wren") == [("a.wav", (0, 1), "wren")]


def test_named_columns_beat_known_ones(read):
    text = "Datei;von;bis;Art;label\na.wav;1,5;4;wren;x"
    assert read(text, label="art", start="von", end="bis") == [("a.wav", (1.5, 4), "wren")]
    assert read("1.5,9,2.5,wren", start="1", duration="3", label="4") == [(None, (1.5, 4), "wren")]
    assert read("file,label,end\na.wav,wren,9", start="") == [("a.wav", None, "wren")]
    raven = f"{RAVEN}\tSpecies\tCall\n1\tS\t0\t1\twren\tsong"
    assert read(raven, label="Call") == [(None, (0, 1), "song")]
    with pytest.raises(InputError, match="has no column 'kind'; its columns are 'file', 'label'"):
        read("file,label\na.wav,wren", label="kind")


def test_json_lines_are_rows(read):
    text = '{"file_name": "a.wav", "label": 3}\n\n{"label": ["x", "é"], "file_name": "b.wav"}\n'
    assert read(text, "m.jsonl") == [("a.wav", None, "3"), ("b.wav", None, '["x", "é"]')]
    with pytest.raises(InputError, match="row 4: is not a line of JSON"):
        read(text + "{", "m.jsonl")


def test_a_workbook_is_read_from_its_one_sheet_of_labels(workbook):
    rows = [
        ["Survey"],
        [],
        ["File", "Start", "End", "Class"],
        [7, 1.125, datetime.time(0, 1, 2), 3],
    ]
    path = workbook(about=[["By Ann"]], data=rows, hidden=rows)
    assert said(read_label_file(path)) == [("7", (1.125, 62), "3")]
    with pytest.raises(InputError, match="sheets 'old', 'new' all hold labels"):
        read_label_file(workbook(old=rows, new=rows))


@pytest.mark.parametrize("clock", [None, datetime.time(5, 30, 12)])
def test_minutes_that_a_spreadsheet_took_for_hours_are_refused(workbook, clock):
    header = ["file", "start", "end", "label", "time of day"]
    rows = [header, ["a.wav", 0, datetime.time(1, 30), "wren", clock]]
    (problem,) = read_label_file(workbook(data=rows)).problems
    assert "row 2: the time '01:30:00' may have been typed as m:ss" in str(problem)


@pytest.mark.parametrize(
    ("name", "cause"), [("t.xlsx", "cannot be read as a workbook"), ("t.eaf", "export its labels")]
)
def test_a_container_that_cannot_be_read_is_named(read, name, cause):
    with pytest.raises(InputError, match=cause):
        read("file,label\na.wav,wren", name)


@pytest.mark.parametrize(
    ("text", "column", "label"),
    [
        ("file,name,start,end,call\na.wav,Ann,0,1,song", "name", "Ann"),
        ("file,genre,tags\na.wav,jazz,live", "tags", "live"),
        (f"{RAVEN}\tNotes\n1\tS\t0\t1\tfaint", "Notes", "faint"),
        (f"{RAVEN}\tCall\tTags\n1\tS\t0\t1\tsong\tcheck", "Tags", "check"),
        (f"{RAVEN}\tSpecies\tAnnotation\n1\tS\t0\t1\twren\tfaint", "Annotation", "faint"),
        (f"{RAVEN}\tScore\tCall\n1\tS\t0\t1\t0.81\tsong", "Call", "song"),
    ],
)
def test_a_label_column_in_doubt_is_told(read, text, column, label):
    with pytest.warns(Note, match=f"taken from column '{column}'.*--column label=HEADING"):
        assert [row[2] for row in read(text)] == [label]


def test_a_detectors_score_is_no_raven_label(read):
    with pytest.raises(InputError, match="needs its labels in a column named Annotation"):
        read(f"{RAVEN}\tScore\n1\tS\t0\t1\t0.81")


def test_lists_of_labels_do_not_hide_the_delimiter(read):
    assert read("a.wav,frog;wren") == [("a.wav", None, "frog;wren")]


def test_a_frames_unnamed_index_of_files_is_its_paths():
    frame = pd.DataFrame({"label": ["wren"]}, index=["a.wav"])
    assert said(read_frame(frame, {})) == [("a.wav", None, "wren")]
