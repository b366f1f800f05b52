"""A file is replaced unasked only if soundscene wrote those very bytes."""

import re
import shutil

import pytest
import soundfile
from support import RATE, run, run_process, sound

import soundscene
from soundscene import UsageError
from soundscene.base import outputs
from soundscene.data.synthetic import write_new_recordings


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SOUNDSCENE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def command(model_file, tmp_path, cache):
    soundfile.write(tmp_path / "20240501_060000.wav", sound(seconds=4), RATE)

    def call(name, *options, status=0, run=run):
        model = [] if name == "features" else [model_file]
        return run(name, *model, "20240501_060000.wav", *options, status=status, cwd=tmp_path)

    return call


@pytest.mark.parametrize(
    "words",
    [
        *(f"predict --format {format} -o out" for format in ("table", "csv", "json", "dcase")),
        *(f"timeline --format {format} -o out" for format in ("csv", "json", "audacity", "raven")),
        "timeline --plot out.jpg",
        "summary -o out",
        "summary --report out",
        "explain -o out",
        "features -o out",
    ],
)
def test_an_output_replaces_itself_but_no_edit_and_no_model(command, model_file, tmp_path, words):
    arguments, output = words.split(), tmp_path / words.split()[-1]
    command(*arguments)
    command(*arguments)
    for content in (output.read_bytes() + b"\n", model_file.read_bytes()):
        output.write_bytes(content)
        assert "--force" in command(*arguments, status=2).stderr
        assert output.read_bytes() == content
    command(*arguments, "--force")
    assert output.read_bytes() != content


def test_a_model_is_not_replaced_by_a_mistyped_output(command, model, tmp_path):
    model.save(tmp_path / "other.scene")
    for name in ("timeline", "predict"):
        command(name, "-o", "other.scene", status=2)
    assert soundscene.load(tmp_path / "other.scene").checksum() == model.checksum()


@pytest.mark.parametrize("mishap", ["renamed folder", "deleted cache"])
@pytest.mark.parametrize("words", ["timeline --format csv", "predict --format json"])
def test_a_correction_outlives_a_mishap(command, tmp_path, cache, words, mishap):
    command(*words.split(), "-o", table := tmp_path / "old" / "out")
    table.write_text(corrected := table.read_text().replace("rain", "hail", 1))
    if mishap == "renamed folder":
        table = table.parent.rename(tmp_path / "new") / "out"
    else:
        shutil.rmtree(cache)
    command(*words.split(), "-o", table, status=2)
    assert table.read_text() == corrected


def test_a_later_process_knows_a_moved_output_for_as_long_as_the_cache_lasts(
    command, tmp_path, cache
):
    command("timeline", "-o", "old/out")
    (tmp_path / "old").rename(tmp_path / "new")
    command("timeline", "--format", "csv", "-o", "new/out", run=run_process)
    assert (tmp_path / "new" / "out").read_text().startswith("file,start,end,")
    shutil.rmtree(cache)
    assert "not on record" in command("timeline", "-o", "new/out", status=2).stderr


def test_train_saves_its_score_though_the_cache_cannot_be_written(scene_folder, tmp_path, cache):
    cache.write_text("not a folder")
    run("train", scene_folder, "--system", "mfdwc", "-o", tmp_path / "a.scene")
    assert soundscene.load(tmp_path / "a.scene").measured is not None


def test_an_edit_during_the_work_is_kept_and_so_is_the_result(command, tmp_path, monkeypatch):
    command(*(arguments := ("timeline", "--format", "csv", "-o", "out.csv")))
    table, timeline = tmp_path / "out.csv", soundscene.Model.timeline
    result = table.read_text()

    def timeline_while_editing(*arguments, **options):
        table.write_text("corrected")
        return timeline(*arguments, **options)

    monkeypatch.setattr(soundscene.Model, "timeline", timeline_while_editing)
    [beside] = re.findall(r"went to (.*)", command(*arguments, status=1).stderr)
    assert (table.read_text(), (tmp_path / beside).read_text()) == ("corrected", result)


def test_only_the_newest_receipts_are_kept(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(outputs, "_RECEIPTS_PER_FOLDER", 1)
    for number in range(400):
        outputs.OutputFile(tmp_path / "out", "table").write(str(number))
    assert {len(list(folder.iterdir())) for folder in cache.glob("*/*")} == {1}


def test_not_even_force_replaces_an_input_or_a_recording(command, model, model_file, tmp_path):
    assert "is an input" in command("timeline", "-o", model_file, "--force", status=2).stderr
    with pytest.raises(UsageError, match="looks like a recording"):
        model.save(tmp_path / "20240501_060000.wav", force=True)


def test_a_timeline_that_labels_the_data_is_not_replaced_by_its_evaluation(
    command, model_file, tmp_path
):
    command("timeline", "--format", "csv", "-o", table := tmp_path / "labels.csv")
    before = table.read_text()
    for data in (table, tmp_path):
        run("evaluate", data, "--model", model_file, "--predictions", table, status=2, cwd=tmp_path)
    assert table.read_text() == before


def test_save_follows_the_rule(model, tmp_path):
    (path := tmp_path / "notes").touch()
    model.save(path)
    model.save(path)
    path.write_text("mine")
    with pytest.raises(UsageError, match="not on record"):
        model.save(path)
    model.save(path, force=True)
    path.chmod(0o444)
    with pytest.raises(UsageError, match="write-protected"):
        model.save(path)


def test_export_and_reproduce_follow_the_rule(model, tmp_path):
    pytest.importorskip("onnx")
    model.save(tmp_path / "a.scene")
    with pytest.raises(UsageError, match="not on record"):
        soundscene.export(model, tmp_path / "a.scene")
    (tmp_path / "figure-3-banks.png").write_text("retouched")
    with pytest.raises(UsageError, match=r"figure-3-banks.png: exists"):
        soundscene.reproduce("filter-bank", ["a.wav", "b.wav"], ["a", "b"], tmp_path)


def test_the_demo_s_sounds_replace_only_its_own(tmp_path):
    write_new_recordings(tmp_path)
    _, walk = write_new_recordings(tmp_path, seed=1)
    soundfile.write(walk, sound(), RATE)
    with pytest.raises(UsageError, match=r"walk.wav: exists"):
        write_new_recordings(tmp_path)
