import pytest

from soundscene import InputError, Note
from soundscene.data.formats import cells
from soundscene.data.formats.label_files import read_label_file

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)"


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8"):
        path = tmp_path / "labels.csv"
        path.write_bytes(text.encode(encoding))
        return read_label_file(path)

    return write_and_read


def timed(table):
    return [(entry.span, entry.label) for entry in table.entries]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na.wav,bus\nb.wav,café\n",
        "path;label\na.wav;bus\nb.wav;café",
        "path\tlabel\ra.wav\tbus\rb.wav\tcafé\r",
        "\ufeffpath,label\r\na.wav,bus\r\nb.wav,café\r\n",
        "\n\npath,label,,\n\na.wav,bus,,\n,,\nb.wav,café\n\n",
        "Survey, spring, north\nBy Ann, Bo\n\nFile;Class\na.wav;bus\nb.wav;café\n",
        "sep=;\nFile Name;Scene_Label\na.wav;bus\nb.wav;café\n",
        ' path , label \n "a.wav" , "bus" \nb.wav\xa0,  cafe\u0301\n',
        ',notes,label,recording\n0,"wet;\nwindy",bus,a.wav\n1,,café,b.wav\n',
        "path,label\na.wav,bus\npath,label\nb.wav,café\n",
        "a.wav\tbus\nb.wav\tcafé\n",
        "My list\na.wav,bus\nb.wav,café\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    table = read(text)
    assert [(e.file, e.label) for e in table.entries] == [("a.wav", "bus"), ("b.wav", "café")]
    assert not table.problems


@pytest.mark.parametrize(
    ("start", "seconds"),
    [
        *[("12.5", 12.5), ("12,5", 12.5), ("1.25e1", 12.5), ("12.5 s", 12.5), ("1.125", 1.125)],
        *[("1:02.5", 62.5), ("1:00:02", 3602), ("\uff11\uff12", 12), ("0,125", 0.125)],
        *[("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234,5", 1234.5)],
    ],
)
def test_times_are_seconds_in_any_usual_spelling(read, start, seconds):
    table = read(f"file;Start (s);End (s);label\na.wav;{start};9000;bus")
    assert timed(table) == [((seconds, 9000), "bus")]


def test_other_cells_decide_whether_a_comma_is_decimal(read):
    assert timed(read("start;end;label\n0,5;1,250;bus")) == [((0.5, 1.25), "bus")]
    for row in ("0.5;1,250", "0,5;1.250"):
        assert "decimal or thousands" in str(read(f"start;end;label\n{row};bus").problems[0])


def test_a_duration_gives_the_end_and_no_times_give_the_whole_file(read):
    table = read("path,label,start,duration\na.wav,bus,2,3\nb.wav,park,,")
    assert timed(table) == [((2, 5), "bus"), (None, "park")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.wav,,0,1", "b.wav has no label"),
        ("b.wav,NA,0,1", "b.wav has no label"),
        ("b.wav,#REF!,0,1", "b.wav has no label"),
        (",bus,0,1", "names no file"),
        ("b.wav,bus,soon,1", "'soon' is not a time"),
        ("b.wav,bus,1,", "'' is not a time"),
        ("b.wav,bus,5,2", "5 to 2 s is not a span"),
        ("b.wav,bus,-1,2", "-1 to 2 s is not a span"),
        ("b.wav,bus,0,1e999", "0 to inf s is not a span"),
        ("b.wav,bus,0,5,1,5", "has 6 cells under 4 headings"),
    ],
)
def test_a_bad_row_is_named_and_costs_no_other(read, row, cause):
    table = read(f"path,label,start,end\n\n{row}\na.wav,bus,0,1\n")
    assert [entry.file for entry in table.entries] == ["a.wav"]
    (problem,) = table.problems
    assert f"labels.csv, row 3: {cause}" in str(problem)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no labels"),
        ("file,duration\na.wav,3", "columns are 'file', 'duration': .* --column label=HEADING"),
        ("von,bis,Art\n0,500,bus", "columns are 'von', 'bis', 'Art'"),
        ("file,caption\na.wav,a bus\nb.wav,a car", "needs a column of labels"),
        ("file,who,what\na.wav,Ann,bus\nb.wav,Ann,bus", "needs a column of labels"),
        ("raw,clean,label\na.wav,b.wav,bus", "several columns of file names"),
        ("0.5,2,1.5,bus", "first row is '0.5', '2', '1.5', 'bus': .* label=NUMBER"),
        ("0.0\t3.0\t-0.2471,0.9112,0.0031", "fit no one format"),
        ("0.500000,7,1.250000", "fit no one format"),
        ("a.wav\tbus\t0.93", "fit no one format"),
        ("path,label,Label\na.wav,bus,car", "two columns are named 'label'"),
        ("path,label,start\na.wav,bus,1", "start times but no end"),
        ("path,label,end\na.wav,bus,1", "end times but no start"),
        ("path,label,start_min,end_min\na.wav,bus,0,5", "'start_min' in seconds"),
        ("label,onset_s,offset_s,onset_sample\nbus,,,800", "'onset_sample' in seconds"),
        ('path,label\na.wav,"bus\nb.wav,park', "row 2: check its quotation marks"),
    ],
)
def test_an_ambiguous_table_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_with_the_remedy(read, encoding):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read("path,label\na.wav,café\n", encoding)


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(cells.MOST_BYTES + 1)
    with pytest.raises(InputError, match="at most 100 MB"):
        read_label_file(tmp_path / "huge.csv")


def test_a_choice_between_columns_is_told(read):
    with pytest.warns(Note, match="label is taken from column 'scene', not 'category'"):
        assert read("file,category,scene\na.wav,vehicle,bus").entries[0].label == "bus"


def test_audacity_frequency_lines_and_point_labels_are_not_clips(read):
    with pytest.warns(Note, match="point labels .* row 3"):
        table = read(
            '0,5\t2,5\tbus, full\n\\\t100,0\t900,0\n3,0\t3,0\tbang\n4,0\t6,0\t"big truck\n'
        )
    assert timed(table) == [((0.5, 2.5), "bus, full"), ((4, 6), '"big truck')]
    assert not table.problems


def test_a_bad_first_audacity_label_costs_no_other(read):
    table = read("x\t2.0\tbus\n2.0\t3.0\tpark\n")
    assert timed(table) == [((2, 3), "park")]
    assert "row 1: 'x' is not a time" in str(table.problems[0])


@pytest.mark.parametrize("column", ["Annotation", "Species", "Habitat"])
@pytest.mark.filterwarnings("ignore:.*the label is taken from")
def test_a_raven_selection_counts_once_for_all_its_views(read, column):
    rows = [f"1\t{view} 1\t1\t0.5\t2.5\t0\tbus" for view in ("Waveform", "Spectrogram")]
    assert timed(read("\n".join([f"{RAVEN}\t{column}", *rows]))) == [((0.5, 2.5), "bus")]


def test_a_raven_selection_starts_at_its_offset_in_its_own_file(read):
    row = "1\tSpectrogram 1\t1\t61\t63\t0\tZ:\\survey\\b.wav\t1\tbus"
    (entry,) = read(f"{RAVEN}\tBegin Path\tFile Offset (s)\tAnnotation\n{row}").entries
    assert (entry.file, entry.span) == ("Z:\\survey\\b.wav", (1, 3))


def test_a_raven_table_with_no_one_label_column_is_refused(read):
    rows = "1\tS\t1\t0\t2\t0\ta.wav\tbus\n2\tS\t1\t61\t63\t0\tb.wav\tbus"
    with pytest.raises(InputError, match="column named Annotation"):
        read(f"{RAVEN}\tWho\tWhat\n{rows}")
