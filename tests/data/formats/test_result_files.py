import csv
import json
import subprocess
import sys
from itertools import islice, repeat

import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from soundscene import Prediction, Segment, UsageError
from soundscene.data.formats.cells import csv_line, tab_line
from soundscene.data.formats.label_files import read_label_file
from soundscene.data.formats.writers import prediction_lines, segment_lines

CLASSES = ["bus", "park"]
PREDICTIONS = [
    ("a.wav", Prediction(0, 3, "bus", True, {"bus": 0.75, "park": 0.25})),
    ("b.wav", Prediction(0, 3, "park", False, {"park": 0.6, "bus": 0.4})),
    ("c.wav", Prediction(0, 3, None, False, {"bus": 0.5, "park": 0.5})),
]
SEGMENTS = [Segment(0, 2.5, "bus", 0.9), Segment(2.5, 4, "park", 0.5, familiar=False)]


def read_back(folder, lines):
    path = folder / "result.txt"
    path.write_text("".join(lines), encoding="utf-8")
    table = read_label_file(path)
    assert not table.problems
    return table.entries


def test_predictions_as_csv_have_a_column_a_class():
    assert list(prediction_lines("csv", PREDICTIONS, CLASSES)) == [
        "file,label,familiar,probability,bus,park\n",
        "a.wav,bus,true,0.75,0.75,0.25\n",
        "b.wav,park,false,0.6,0.4,0.6\n",
        "c.wav,,false,,0.5,0.5\n",
    ]


def test_predictions_as_json_have_a_line_a_file():
    first, _, silent = map(json.loads, prediction_lines("json", PREDICTIONS, CLASSES))
    probabilities = {"bus": 0.75, "park": 0.25}
    assert first == {
        "file": "a.wav",
        "label": "bus",
        "familiar": True,
        "probabilities": probabilities,
    }
    assert silent["label"] is None


def test_dcase_results_name_a_class_even_for_unfamiliar_sound():
    lines = prediction_lines("dcase", PREDICTIONS, CLASSES)
    assert list(lines) == ["a.wav\tbus\n", "b.wav\tpark\n", "c.wav\tsilent\n"]


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        (
            "csv",
            "file,start,end,label,probability,familiar,clock_time,level_dbfs\n"
            "a.wav,0.000,2.500,bus,0.9,true,,\na.wav,2.500,4.000,park,0.5,false,,\n",
        ),
        ("audacity", "0.000000\t2.500000\tbus\n2.500000\t4.000000\tpark (unfamiliar)\n"),
    ],
)
def test_segments_have_a_line_each(format, expected):
    assert "".join(segment_lines(format, [("a.wav", SEGMENTS)], 8000)) == expected


def test_a_segment_as_json_has_null_for_what_is_not_known():
    assert list(segment_lines("json", [("a.wav", SEGMENTS)], 8000))[1] == (
        '{"file": "a.wav", "start": 2.5, "end": 4.0, "label": "park", "probability": 0.5, '
        '"familiar": false, "clock_time": null, "level_dbfs": null}\n'
    )


def test_silence_is_not_marked_as_unfamiliar_in_audacity():
    (line,) = segment_lines("audacity", [("a.wav", [Segment(0, 1, "silent", 1, False)])], 8000)
    assert line.endswith("\tsilent\n")


def test_a_raven_selection_stays_below_its_own_files_nyquist_rate(tmp_path):
    results = [(str(tmp_path / f"{rate}.wav"), SEGMENTS[1:]) for rate in (16_000, 48_000)]
    for rate in (16_000, 48_000):
        soundfile.write(tmp_path / f"{rate}.wav", [0.0] * 100, rate)
    rows = list(csv.DictReader(segment_lines("raven", results, 20_000), delimiter="\t"))
    assert [float(row["High Freq (Hz)"]) for row in rows] == [8000, 20_000]
    assert list(rows[0].items())[-3] == ("Familiar", "false")


def test_raven_times_run_through_the_recordings(tmp_path):
    files = [tmp_path / "a.wav", tmp_path / "b.wav"]
    for file in files:
        file.touch()
    lines = list(segment_lines("raven", [(str(file), SEGMENTS) for file in files], 8000))
    last = list(csv.DictReader(lines, delimiter="\t"))[-1]
    columns = ["Selection", "Begin Time (s)", "File Offset (s)", "High Freq (Hz)"]
    assert [float(last[column]) for column in columns] == [4, 6.5, 2.5, 8000]
    entries = read_back(tmp_path, lines)
    assert [(e.file, e.span) for e in entries] == [
        (str(file), span) for file in files for span in [(0, 2.5), (2.5, 4)]
    ]


@pytest.mark.parametrize("format", ["csv", "audacity", "raven"])
@pytest.mark.parametrize("label", ["bus", "=1+1", "<script>", "a/b", 'a, "b"; c', -1, "é"])
def test_a_timeline_reads_back_as_labels(tmp_path, format, label):
    lines = segment_lines(format, [("a.wav", [Segment(1.125, 4000.5, label, 0.5, False)])], 8000)
    (entry,) = read_back(tmp_path, lines)
    assert (entry.span, entry.label) == ((1.125, 4000.5), str(label))


@pytest.mark.parametrize("format", ["csv", "dcase"])
def test_predictions_read_back_as_labels_whatever_the_classes_are_called(tmp_path, format):
    classes = ["label", "start", "site"]
    prediction = Prediction(0, 3, "start", True, dict.fromkeys(classes, 1 / 3))
    (entry,) = read_back(tmp_path, prediction_lines(format, [("-a.wav", prediction)], classes))
    assert entry[1:6] == ("-a.wav", "start", None, None, None)


def test_formulas_stay_text_and_numbers_stay_numbers():
    cells = ["=1+1", "@A1", "-1+2", " +x", "a;=1", -1, "-0.5", "<script>", "a/b"]
    assert csv_line(cells) == "'=1+1,'@A1,'-1+2,' +x,\"a;=1\",-1,-0.5,<script>,a/b\n"


@given(st.lists(st.text("=+-'\",;\t\r\n a1"), min_size=2, max_size=4))
def test_no_text_breaks_out_of_its_cell(cells):
    (row,) = csv.reader([csv_line(cells)])
    assert all(read in (cell, f"'{cell}") for read, cell in zip(row, cells, strict=True))
    assert not any(cell.startswith("=") for cell in row)
    (line,) = tab_line(cells).splitlines()
    assert line.count("\t") == len(cells) - 1


def test_lines_come_before_the_results_end():
    for format in ("csv", "json", "dcase"):
        assert len(list(islice(prediction_lines(format, repeat(PREDICTIONS[0]), CLASSES), 3))) == 3
    for format in ("csv", "json", "audacity", "raven"):
        assert len(list(islice(segment_lines(format, repeat(("a", SEGMENTS)), 8000), 3))) == 3


def test_an_unknown_format_is_refused_at_once():
    with pytest.raises(UsageError, match="csv, json or dcase, got 'raven'"):
        prediction_lines("raven", [], CLASSES)
    with pytest.raises(UsageError, match="audacity or raven, got 'dcase'"):
        segment_lines("dcase", [], 8000)


def test_writing_results_and_finding_files_import_nothing_heavy():
    modules = "soundscene.data.formats.writers, soundscene.data.read.audio_files"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "sklearn", "pandas", "pooch", "soundfile"} & set(loaded)
