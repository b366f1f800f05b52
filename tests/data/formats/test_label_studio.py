"""Label Studio's three exports, in the shapes that it writes."""

import csv
import json

import pytest

from soundscene import Excerpt, InputError, Note, read_dataset

UPLOAD = "/data/upload/3/0a1b2c3d-{}"


def region(start, end, *labels):
    return {"start": start, "end": end, "channel": 0, "labels": list(labels)}


@pytest.fixture(params=["JSON", "JSON_MIN", "CSV"])
def export(request, tmp_path):
    """Write tasks, each an address and its answers by control; None for one that is not done."""

    def write(tasks, *recordings, **columns):
        for name in recordings:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
        shape = full if request.param == "JSON" else flat
        objects = [shape(n, *task) for n, task in enumerate(tasks.items(), start=1)]
        path = tmp_path / f"project-3.{'csv' if request.param == 'CSV' else 'json'}"
        with path.open("w", newline="") as file:
            if request.param == "CSV":
                writer = csv.DictWriter(file, sorted({key for one in objects for key in one}))
                writer.writeheader()
                writer.writerows({key: as_cell(one[key]) for key in one} for one in objects)
            else:
                json.dump(objects, file)
        return read_dataset(path, columns=columns)

    return write


def as_cell(value):
    return json.dumps(value) if isinstance(value, list | dict) else value


def full(number, audio, answers):
    def annotation(answers, is_cancelled):
        result = [{"from_name": n, "value": one} for n, own in answers.items() for one in own]
        return {"id": number, "was_cancelled": is_cancelled, "result": result}

    annotations = [annotation({"label": [region(0, 1, "cancelled")]}, True)]
    annotations += [] if answers is None else [annotation(answers, False)]
    return {"id": number, "data": {"audio": audio}, "annotations": annotations, "predictions": []}


def flat(number, audio, answers):
    def short(values):
        choices = values[0].get("choices")
        return values if not choices else choices[0] if len(choices) == 1 else values[0]

    own = {"annotation_id": None if answers is None else number, "annotator": 1, "lead_time": 4.2}
    return {"audio": audio, "id": number} | {n: short(v) for n, v in (answers or {}).items()} | own


def test_regions_are_read_and_only_an_empty_annotation_says_that_nothing_was_heard(
    export, tmp_path
):
    regions = [region(1.25, 4, "Hawk, Red-tailed"), region(7, 9.5, "frog", "wren")]
    answers = {"a.wav": {"label": regions}, "b.wav": {}, "c.wav": None}
    with pytest.warns(Note) as notes:
        dataset = export({UPLOAD.format(n): own for n, own in answers.items()}, *answers)
    a, b = tmp_path / "a.wav", tmp_path / "b.wav"
    assert dataset.clips == [Excerpt(a, 1.25, 4), Excerpt(a, 7, 9.5), b]
    assert dataset.labels == ["Hawk, Red-tailed", {"frog", "wren"}, set()]
    assert "skipped or not done are left out" in str(notes[0].message)


def test_choices_label_whole_files(export, tmp_path):
    choices = {"a.wav": ["frog"], "b.wav": ["frog", "wren"]}
    dataset = export({n: {"topic": [{"choices": own}]} for n, own in choices.items()}, *choices)
    assert dataset.clips == [tmp_path / "a.wav", tmp_path / "b.wav"]
    assert dataset.labels == ["frog", {"frog", "wren"}]


def test_every_control_that_labels_regions_counts(export):
    tasks = {"a.wav": {"label": [region(1, 2, "wren")], "frogs": [region(3, 4, "crapaud doré")]}}
    assert export(tasks, "a.wav").class_counts() == {"crapaud doré": 1, "wren": 1}


def test_text_in_place_of_regions_is_no_class(tree):
    cell = json.dumps([region(1, 2, "frog")]).replace('"', '""')
    root = tree("a.wav", "b.wav", texts={"t.csv": f'audio,label\na.wav,"{cell}"\nb.wav,redo'})
    dataset = read_dataset(root / "t.csv")
    assert dataset.labels == ["frog"]
    assert "row 3: is not Label Studio's JSON" in str(*dataset.problems)


def test_of_two_questions_one_must_be_named(export):
    tasks = {"a.wav": {"place": [{"choices": ["pond"]}], "weather": [{"choices": ["rain"]}]}}
    with pytest.raises(InputError, match="--column label=HEADING"):
        export(tasks, "a.wav")
    assert export(tasks, label="weather").labels == ["rain"]


@pytest.mark.filterwarnings("ignore:.*matched by name alone")
@pytest.mark.parametrize(
    ("address", "file"),
    [
        (UPLOAD.format("dawn_1.wav"), "audio/dawn (1).wav"),
        (UPLOAD.format("a.wav"), "media/0a1b2c3d-a.wav"),
        ("/data/local-files/?d=survey/pond/at%20dawn.wav", "pond/at dawn.wav"),
        ("https://example.org/pond/a.wav?signature=1", "pond/a.wav"),
        ("s3://bucket/pond/a.wav", "pond/a.wav"),
    ],
)
def test_an_address_leads_to_its_recording(export, tmp_path, address, file):
    dataset = export({address: {"label": [region(1, 2, "frog")]}}, file)
    assert dataset.clips == [Excerpt(tmp_path / file, 1, 2)]


def test_two_uploads_of_one_name_do_not_become_one_recording(export):
    tasks = {f"/data/upload/3/0000000{n}-a.wav": {"label": [region(1, 2, "x")]} for n in (1, 2)}
    with pytest.raises(InputError, match="another path fits"):
        export(tasks, "a.wav")


def test_a_cell_may_hold_thousands_of_regions(export):
    regions = [region(n, n + 1, "frog") for n in range(3000)]
    assert len(export({"a.wav": {"label": regions}}, "a.wav").clips) == 3000
