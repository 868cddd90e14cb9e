import json
import shutil

import numpy as np
import pytest

import mudsem_torch as ms
from tests.oracles import contents


@pytest.mark.parametrize("form", [None, "zip", "gztar"])
def test_lastfm_counts_gain_one_once(tmp_path, form):
    folder = tmp_path / "set" / "A"
    folder.mkdir(parents=True)
    for track, tags in {"TR1": [["rock", "100"], ["rare", "0"]], "TR2": []}.items():
        record = {"track_id": track, "artist": "Someone", "title": "Something", "tags": tags}
        (folder / f"{track}.json").write_text(json.dumps(record))
    root = shutil.make_archive(tmp_path / "all", form, folder.parent) if form else folder.parent
    assert contents(ms.read_catalogue("lastfm", root=root)) == {"TR1": {"rock": 101, "rare": 1}, "TR2": {}}


def test_jamendo_rows_are_ragged_and_its_files_overlap(tmp_path):
    header = "TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS\r\n"
    row = "t1\ta1\tb1\t1/1.mp3\t9.0\tgenre---rock"
    (tmp_path / "autotagging.tsv").write_bytes(f"{header}{row}\tmood/theme---calm\r\n".encode())
    (tmp_path / "autotagging_genre.tsv").write_bytes(f"{header}{row}\r\n".encode())
    catalogue = ms.read_catalogue("jamendo", root=tmp_path)
    assert contents(catalogue) == {"t1": {"rock": 1, "calm": 1}}
    assert catalogue.tracks["artist"].to_pylist() == ["a1"]


def test_the_demo_is_seeded_skewed_and_partly_untagged(demo):
    assert demo.generated
    assert demo.hashes() == ms.read_catalogue("demo").hashes()
    assert 0.05 < np.mean(np.diff(demo.counts.indptr) == 0) < 0.15
    assert demo.counts.sum(0).max() > 10 * np.median(demo.counts.sum(0))
    assert {"jazz", "sad", "80s", "piano"} <= set(demo.tags)


def test_the_real_lastfm_subset(real_data):
    catalogue = ms.read_catalogue("lastfm", root=real_data / "lastfm_msd" / "lastfm_subset.tar.gz")
    assert (len(catalogue), np.count_nonzero(np.diff(catalogue.counts.indptr))) == (9330, 4833)
