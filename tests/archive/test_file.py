import datetime as dt
import io
import json
import zipfile

import numpy as np
import pytest
from support import customers

import learnloop as ll
from learnloop.archive.codec import decode, encode


@pytest.fixture
def saved(models, tmp_path):
    models["churn"].save(tmp_path / "churn.model")
    return tmp_path / "churn.model"


def rewrite_manifest(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["manifest.json"] = json.dumps(json.loads(parts["manifest.json"]) | change)
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)


def test_values_survive_strict_json():
    value = {(1, "$"): (True, 1, 1.0, None, -np.inf, dt.date(2020, 1, 2), dt.datetime(2020, 1, 2, 3), b"\0")}
    parts = {}
    text = json.dumps(encode(value, parts), allow_nan=False)
    assert repr(decode(json.loads(text), parts.get)) == repr(value)


def test_the_file_holds_only_json_arrays_and_graphs_and_no_cell_of_text(saved):
    with zipfile.ZipFile(saved) as archive:
        assert {name.rsplit(".")[-1] for name in archive.namelist()} == {"json", "npy", "onnx"}
        content = b"".join(map(archive.read, archive.namelist()))
    assert not any(note.encode() in content for note in customers()["note"])


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_a_cut_file_is_refused(saved, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(len(content) * share)])
    with pytest.raises(ll.ModelFileError, match="cut short or damaged"):
        ll.load(saved)


def test_a_changed_byte_is_refused(saved):
    content = bytearray(saved.read_bytes())
    content[len(content) // 2] ^= 0xFF
    saved.write_bytes(content)
    with pytest.raises(ll.ModelFileError, match="damaged"):
        ll.load(saved)


def test_foreign_files_are_refused(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("manifest.json", '{"name": "something else"}')
    for name in ("table.csv", "other.zip"):
        with pytest.raises(ll.ModelFileError, match="not a learnloop model"):
            ll.load(tmp_path / name)
    with pytest.raises(ll.ModelFileError, match="Check the path"):
        ll.load(tmp_path / "absent")


@pytest.mark.parametrize("change", [{"version": 2}, {"kind": "Telepathy"}])
def test_a_newer_file_is_refused(saved, change):
    rewrite_manifest(saved, change)
    with pytest.raises(ll.ModelFileError, match="Upgrade learnloop"):
        ll.load(saved)


def test_a_file_can_construct_only_stored_classes(saved):
    rewrite_manifest(saved, {"split": {"$": "Path"}})
    with pytest.raises(ll.ModelFileError):
        ll.load(saved)


def test_a_failed_save_leaves_the_old_file_whole(models, saved, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(ll.LearnloopError, match="No space left"):
        models["spend"].save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_replaces_a_model_of_any_name_but_no_table(models, tmp_path):
    (table := tmp_path / "customers.csv").write_text("age\n40\n")
    with pytest.raises(ll.LearnloopError, match="which is not a model"):
        models["churn"].save(table)
    assert table.read_text() == "age\n40\n"
    for name in ("churn", "spend"):
        models[name].save(tmp_path / "latest.bin")
    assert ll.load(tmp_path / "latest.bin").target.name == "spend"


@pytest.mark.parametrize("given", [None, io.BytesIO()], ids=["None", "an open file"])
def test_what_is_no_path_is_called_so(models, given):
    for call in (ll.load, models["churn"].save, models["churn"].report):
        with pytest.raises(ll.LearnloopError, match="Give a path"):
            call(given)
