"""check, add, remove, export, compare, and starting from an earlier run."""

import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

import mudsem_torch as ms
from mudsem_torch.pipeline.checking import heaps_law
from tests.oracles import catalogue_of, contents, two_scenes
from tests.signals import noise, two_kinds, write

NEW = "track,tag\n000,jazz\n000,piano\n000,zzz\nj00,metal\nj00,growls\n"


def vectors(library):
    table = library.export("moods" if "mood" in library.weights.answers else "tracks").to_pandas()
    return {track: rows.to_csv(index=False) for track, rows in table.groupby("track")}


@pytest.fixture
def run(mudsem):
    ms.train(two_scenes(), k=2).save("run")
    Path("new.csv").write_text(NEW)


@pytest.mark.parametrize("model", ["blend", "aspect", "vector_space", "som"])
def test_add_and_remove_leave_all_other_vectors_as_they_were(mudsem, model):
    ms.train(two_scenes(), model, k=4).save("run")
    Path("new.csv").write_text(NEW)
    before = vectors(ms.load("run"))
    code, _, err = mudsem("add", "run", "--tags=new.csv")
    assert (code, "Added 1 tracks and changed 1" in err, "zzz" in err or model == "som") == (0, True, True)
    library = ms.load("run")
    assert {track for track, vector in vectors(library).items() if before.get(track) != vector} == {
        "000",
        "j00",
    }
    assert contents(library.index.catalogue)["j00"] == {"metal": 1, "growls": 1}
    assert (library.similar("000")[0].track[0], library.similar("j00")[0].track[0]) == ("j", "m")
    assert library.tracks.select(["artist", "split"]).to_pylist()[:2] == [
        {"artist": None, "split": "added"},
        {"artist": "j-artist 0", "split": "train"},
    ]

    Path("ids.txt").write_text("000\r\nj00\r\n", "utf-8-sig")
    assert mudsem("remove", "run", "--tracks=ids.txt").code == 0
    assert vectors(ms.load("run")) == {track: vector for track, vector in before.items() if track != "j00"}
    assert sorted(path.name for path in Path("run/model").glob("*-*")) == ["index-3", "weights-1"]
    assert "zzz" not in Path("run/model/index-3/names.json").read_text()


def test_an_unknown_tag_is_found_and_details_alone_keep_the_tags(mudsem, run):
    Path("titles.csv").write_text("track,title\nm01,Renamed\n")
    assert mudsem("add", "run", "--tags=new.csv", "--tracks=titles.csv").code == 0
    library = ms.load("run")
    assert [hit.track for hit in library.search("zzz")] == ["000"]
    assert {hit.track: hit.title for hit in library.search("metal", 30)}["m01"] == "Renamed"


def test_adding_audio_to_new_and_known_tracks(mudsem):
    Path("tags.csv").write_text(
        "track,tag\nquiet,deep\n" + "".join(f"rumble{n},deep\nhiss{n},bright\n" for n in range(5))
    )
    ms.train(ms.read_catalogue(tags="tags.csv", audio=two_kinds(Path("music"))), k=4).save("run")
    write(Path("more/2027/quiet.wav"), noise(3, (100, 200)))
    write(Path("more/fresh.wav"), noise(3, (2600, 5200)))
    Path("more/hiss5.mp3").touch()
    assert "Added 1 tracks and changed 2" in mudsem("add", "run", "--audio=more").err
    library = ms.load("run")
    assert library.annotate("fresh")[0].tag == "bright"
    found = {row["track"]: (row["audio_status"], row["evidence"]) for row in library.tracks.to_pylist()}
    assert (found["quiet"], found["hiss5"], found["hiss0"]) == (("ok", True), ("ok", True), ("ok", True))


def test_a_mood_run_takes_new_tracks(mudsem, demo):
    ms.train(demo, "act").save("run")
    Path("new.csv").write_text("track,tag\nnew,sad\n")
    assert mudsem("add", "run", "--tags=new.csv").code == 0
    assert ms.load("run").mood("new")["valence"] < -0.5


def test_a_failed_edit_changes_nothing(mudsem, run, monkeypatch):
    before = vectors(ms.load("run"))
    assert "no track 'nobody'" in mudsem("remove", "run", "--track=j00", "--track=nobody").err
    assert "every track" in mudsem("remove", "run", *(f"--track={track}" for track in before)).err
    monkeypatch.setattr("pyarrow.parquet.write_table", lambda *_: Path("/dev/full").write_text("x"))
    assert "No space left" in mudsem("add", "run", "--tags=new.csv").err
    assert vectors(ms.load("run")) == before
    assert len(list(Path("run/model").glob("*-*"))) == 2


KILLED_AT = """
import os, sys
from mudsem_torch.cli.main import main
from mudsem_torch.library import contents, storage
home = {"rmtree": storage.shutil, "save_file": contents}.get(sys.argv[1], storage)
setattr(home, sys.argv[1], lambda *_, **__: os._exit(9))
main(["add", "run", "--tags=new.csv"])
"""


@pytest.mark.parametrize(("step", "tracks"), [("save_file", 26), ("flush", 26), ("rmtree", 27)])
def test_a_kill_leaves_the_old_or_the_new_catalogue(mudsem, run, step, tracks):
    assert subprocess.run([sys.executable, "-c", KILLED_AT, step], check=False).returncode == 9
    assert len(ms.load("run")) == tracks
    assert mudsem("remove", "run", "--track=m00").code == 0
    assert (len(ms.load("run")), len(list(Path("run/model").glob("*-*")))) == (tracks - 1, 2)


def test_writers_at_once_lose_nothing_and_readers_see_no_fault(run):
    def add_and_read(number):
        with ms.editing("run") as library:
            library.add(catalogue_of({f"new{number}": "jazz"}))
        return len(ms.load("run").search("jazz"))

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(add_and_read, range(12))) == {10}
    assert len(ms.load("run")) == 26 + 12


def test_resuming_keeps_an_edited_index(mudsem):
    Path("new.csv").write_text("track,tag\nnew,jazz\n")
    assert mudsem("train", "model=aspect", "k=8", "trainer.max_epochs=2", "out=run").code == 0
    assert (
        mudsem("add", "run", "--tags=new.csv").code == mudsem("remove", "run", "--track=demo-0001").code == 0
    )
    for _ in range(2):
        assert mudsem("train", "resume=run", "trainer.max_epochs=5").code == 0
    library = ms.load("run")
    assert library.tracks["track"].to_pylist()[::5999] == ["demo-0002", "new"]
    torch.testing.assert_close(library.index.vectors, library.weights.fold_in(library.index.catalogue))


@pytest.mark.parametrize("model", ["aspect", "blend"])
def test_starting_from_an_earlier_run_keeps_its_aspects_and_learns_new_terms(mudsem, demo, model):
    old = demo.select(np.arange(3000))
    old = old.with_tags(
        old.tags, old.counts.multiply(np.array(old.tags) != "bebop").tocsr().astype(np.float32)
    )
    old.counts.eliminate_zeros()
    earlier = ms.train(old, model, k=16, seed=1)
    learnt_from = earlier.index.parts == 0
    earlier.save("old")
    assert mudsem("remove", "old", *(f"--track=demo-{at:04}" for at in range(1, 1500))).code == 0
    assert mudsem("train", f"model={model}", "start_from=old", "out=new").code == 0
    grown = ms.load("new")
    assert "bebop" not in earlier.weights.vocabulary.terms
    assert "jazz" in [label.tag for label in grown.annotate(tags=["bebop"], top=3)]
    rows = [grown.weights.vocabulary.numbers[term] for term in earlier.weights.vocabulary.terms]

    def distance_after_one_pass(**start):
        aspects = ms.train(demo, model, k=16, max_passes=1, **start).model.word_components()[rows]
        return 1 - (earlier.model.word_components().T.sqrt() @ aspects.sqrt()).amax(1).mean()

    assert distance_after_one_pass(start_from=earlier) < distance_after_one_pass() / 2
    assert not grown.index.parts[:3000][learnt_from].any()
    assert f"set model={model} k=16" in mudsem("train", "model=lsa", "start_from=old").err


def test_export_in_every_form(mudsem):
    library = ms.train(catalogue_of({"007": "rock, =1+1", "1e5": "jazz", "-x": ""}), "aspect", k=2)
    library.save("run")
    for name in ("a.npz", "a.parquet", "a.csv"):
        assert mudsem("export", "run", f"--out={name}").code == 0
    expected, arrays = library.index.vectors.numpy()[1:], np.load("a.npz")
    assert arrays["track"].tolist() == pq.read_table("a.parquet")["track"].to_pylist() == ["-x", "007", "1e5"]
    np.testing.assert_array_equal(arrays["values"], np.r_[[[np.nan] * 2], expected])
    back = ms.read_catalogue(features="a.csv")
    assert back.tracks["track"].to_pylist() == ["-x", "007", "1e5"]
    np.testing.assert_array_equal(back.measures["features"].values, expected)
    terms = json.loads(mudsem("export", "run", "--what=terms", "--format=json").out)
    assert sum(row["v0"] for row in terms) == pytest.approx(1)
    assert "These models can" in mudsem("export", "run", "--what=moods").err


def test_check_finds_what_was_planted(mudsem):
    Path("tags.csv").write_text("track,tag\na,hard rock\na,Hard-Rock\na,sad\nb,sad\n007,pop\n")
    Path("tracks.csv").write_text("track,artist,title\na,X,Song\nb,x,song\n7,,\n")
    write(Path("music/a.wav"), noise(2))
    os.link("music/a.wav", "music/b.wav")
    Path("music/7.mp3").write_text("not audio")
    code, out, _ = mudsem("check", "--tags=tags.csv", "--tracks=tracks.csv", "--audio=music", "--format=json")
    found = {row["check"]: (row["value"], row["detail"]) for row in json.loads(out)}
    assert code == 0
    assert found["ids missing from the tags"] == found["untagged tracks"] == ("1", "'7'")
    assert found["ids missing from the tracks"] == found["ids missing from the audio files"] == ("1", "'007'")
    assert (
        found["repeated rows of a track and a tag"][0] == found["audio files that are unreadable"][0] == "1"
    )
    assert found["ids that differ only in case or leading zeros"][1] == "['007', '7']"
    assert (
        found["tracks with one artist and title"][1] == found["tracks with the same audio"][1] == "['a', 'b']"
    )
    assert found["share of taggings of one word"][0] == "0.75"


def test_heaps_exponent_of_zipfs_law():
    words = np.random.default_rng(0).zipf(2, 40_000)  # distinct words grow as the root of the uses
    assert heaps_law(catalogue_of({f"t{at}": f"w{word}" for at, word in enumerate(words)}), "words")[
        1
    ] == pytest.approx(0.5, abs=0.05)


def test_compare_averages_over_seeds_and_marks_the_best(mudsem):
    assert mudsem("train", "-m", "model=aspect", "k=2,16", "scale=0", "seed=0,1", "out=sweep").code == 0
    name = "validation/perplexity/perplexity"
    scores = [json.loads(Path(f"sweep/k-16_seed-{seed}/metrics.json").read_text())[name] for seed in (0, 1)]
    code, out, err = mudsem("compare", "sweep", "--metric=perplexity", "--format=csv")
    best, other = csv.DictReader(out.splitlines())
    assert (code, best["k"], best["runs"], best["best"], other["best"]) == (0, "16", "2", "*", "")
    assert (float(best["mean"]), float(best["spread"])) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1))
    )
    assert Path("sweep/compare.png").exists()
    assert "generated data" in err
    assert "did you mean 'genre_map'" in mudsem("compare", "sweep", "--metric=genre_mab").err


def test_a_repeated_option_takes_every_file(mudsem, demo_library):
    demo_library.save("run")
    Path("run/model/desktop.ini").touch()
    for name in "ab":
        Path(f"{name}.csv").write_text(f"track,tag\n{name},rock\n")
    assert "Added 2 tracks" in mudsem("add", "run", "--tags=a.csv", "--tags=b.csv").err
    assert "Removed 2 tracks" in mudsem("remove", "run", "--tracks=a.csv", "--tracks=b.csv").err
