import json
import shutil
from functools import partial

import pytest

import mudsem_torch as ms
from tests.oracles import contents, two_scenes


@pytest.fixture
def saved(tmp_path):
    library = ms.train(two_scenes(), k=2, device="cpu")
    library.save(tmp_path)
    return library


@pytest.mark.parametrize("model", ["aspect", "lsa", "nmf", "vector_space"])
def test_the_model_folder_is_complete_by_itself(tmp_path, model, device):
    library = ms.train(two_scenes(), model, k=2, device=device)
    library.save(tmp_path / "run")
    loaded = ms.load(shutil.move(tmp_path / "run" / "model", tmp_path / "moved"), device)
    assert loaded.tracks == library.tracks
    assert contents(loaded.index.catalogue) == contents(library.index.catalogue)
    assert loaded.search("cool jazz") == library.search("cool jazz")
    assert loaded.similar("m03") == library.similar("m03")
    assert loaded.weights.settings == library.weights.settings
    assert {path.suffix for path in (tmp_path / "moved").glob("*/*")} == {".json", ".safetensors", ".parquet"}


def test_a_model_is_replaced_only_on_request(tmp_path, saved):
    other = ms.train(two_scenes(), "lsa", k=2)
    with pytest.raises(ms.MudsemError, match="already holds a model"):
        other.save(tmp_path)
    reader = ms.load(tmp_path)
    other.save(tmp_path, replace=True)
    assert ms.load(tmp_path).weights.name == "lsa"
    assert reader.search("jazz") == saved.search("jazz")
    assert sorted(path.name for path in (tmp_path / "model").glob("*-*")) == ["index-2", "weights-2"]


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "notes.txt").write_text("mine")
    with pytest.raises(ms.MudsemError, match="holds other files"):
        ms.train(two_scenes(), k=2).save(tmp_path, replace=True)


def test_a_full_disk_leaves_the_old_model(tmp_path, saved, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pyarrow.parquet.write_table", fail)
    with pytest.raises(ms.MudsemError, match="No space left"):
        ms.train(two_scenes(), "lsa", k=2).save(tmp_path, replace=True)
    assert ms.load(tmp_path).search("jazz") == saved.search("jazz")


def test_a_truncated_file_is_refused_by_name(tmp_path, saved):
    for path in [*(tmp_path / "model").glob("*/*"), tmp_path / "model" / "manifest.json"]:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(ms.MudsemError, match=f"{path.name} is damaged"):
            ms.load(tmp_path)
        path.write_bytes(whole)


def test_a_newer_format_is_refused(tmp_path, saved):
    (tmp_path / "model" / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ms.MudsemError, match="has format 99"):
        ms.load(tmp_path)


def test_a_changed_bit_or_a_missing_file_is_refused_by_name_after_an_edit_too(tmp_path, saved):
    with ms.editing(tmp_path) as library:
        library.remove(["rare"])
    for path in list((tmp_path / "model").glob("*/*")):
        whole = path.read_bytes()
        for damage in (partial(path.write_bytes, whole[:-1] + bytes([whole[-1] ^ 1])), path.unlink):
            damage()
            with pytest.raises(ms.MudsemError, match=path.name):
                ms.load(tmp_path)
        path.write_bytes(whole)
