import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support import scenes

import soundscene
from soundscene import InputError
from soundscene.model.file import archive
from soundscene.model.stages import Fusion


def members_of(path):
    with zipfile.ZipFile(path) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def rewritten(source, target, changes, *, vouched=False):
    members = members_of(source) | changes
    if vouched:
        del members["sha256"]
        members["sha256"] = archive._checksum(members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return target


def test_saving_a_loaded_model_gives_the_same_bytes(model, model_file, tmp_path):
    model.save(tmp_path / "again.scene")
    assert (tmp_path / "again.scene").read_bytes() == model_file.read_bytes()


def test_the_file_names_no_training_file_or_group(model_file, scene_folder):
    content = b"".join(members_of(model_file).values())
    assert b"rain" in content
    for private in (scene_folder.name, ".wav", "a001"):
        assert private.encode() not in content


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_cut_or_flipped_file_is_refused_or_unharmed(model, model_file, place, cut):
    content, path = bytearray(model_file.read_bytes()), model_file.with_name("damaged.scene")
    at = int(place * len(content))
    content[at:] = b"" if cut else bytes([content[at] ^ 0x55]) + content[at + 1 :]
    path.write_bytes(content)
    try:
        outcome = soundscene.load(path).checksum()
    except InputError as error:
        outcome = str(error)
    assert outcome == model.checksum() or outcome.startswith(f"{path}: ")


def test_an_edited_file_is_refused(model_file, tmp_path):
    edited = members_of(model_file)["model.json"].replace(b"rain", b"snow")
    with pytest.raises(InputError, match="altered"):
        soundscene.load(rewritten(model_file, tmp_path / "a", {"model.json": edited}))


def test_a_newer_format_asks_for_an_upgrade(model_file, tmp_path):
    newer = json.dumps({"format": archive.FORMAT, "version": archive.VERSION + 1, "other": 1})
    with pytest.raises(InputError, match="upgrade soundscene"):
        soundscene.load(rewritten(model_file, tmp_path / "a", {"model.json": newer}))


@pytest.mark.parametrize(
    ("descr", "shape", "cause"), [("|O", (1,), "holds object"), ("<f4", (2**40,), "reshape")]
)
def test_an_array_s_header_is_not_trusted(model_file, tmp_path, descr, shape, cause):
    array = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(array, header)
    changes = {"arrays/0.npy": array.getvalue() + bytes(8)}
    with pytest.raises(InputError, match=cause):
        soundscene.load(rewritten(model_file, tmp_path / "a", changes, vouched=True))


def test_parts_that_do_not_fit_are_refused(model, tmp_path):
    replace(model, fusion=Fusion(np.ones(1), np.zeros(9))).save(tmp_path / "a")
    with pytest.raises(InputError, match="do not fit together"):
        soundscene.load(tmp_path / "a")


def test_settings_that_ask_for_gigabytes_per_window_are_refused(model, tmp_path):
    huge = {"window": 600, "hop": 0.001, "bands": 512}
    with pytest.raises(soundscene.UsageError, match="GiB for a window of 600 s"):
        soundscene.SceneClassifier(settings=huge).fit(*scenes({"rain": 1, "traffic": 1}))
    analysis = replace(model.analysis, window=600, rate=768_000)
    replace(model, analysis=analysis).save(tmp_path / "a")
    with pytest.raises(InputError, match="GiB for a window"):
        soundscene.load(tmp_path / "a")


def test_a_label_that_could_not_be_loaded_is_refused_before_training():
    with pytest.raises(InputError, match="inf is not a finite number"):
        soundscene.SceneClassifier().fit(["a.wav", "b.wav"], [1.0, np.inf])


def test_a_file_past_the_size_limit_is_refused_unread(model_file, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_MODEL", 1000)
    with pytest.raises(InputError, match="over the limit"):
        soundscene.load(model_file)


def test_other_files_are_not_models(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps({"a": 1}))
    np.savez(tmp_path / "arrays.npz", a=[1])
    for name in ("pickle", "arrays.npz"):
        with pytest.raises(InputError, match=f"{name}: is not a soundscene model"):
            soundscene.load(tmp_path / name)
