"""Features, ratings, audio folders and ARFF."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

import mudsem_torch as ms
from tests.oracles import contents

CLEAN = "track,a,b\n007,1.5,-2\nx,,4\n"


def features(tmp_path, *texts):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_text(text)
    found = ms.read_catalogue(features=sorted(tmp_path.glob("*.csv"))).measures["features"]
    return [name.lower() for name in found.names], np.nan_to_num(found.means(), nan=99).tolist()


@pytest.mark.parametrize(
    "texts",
    [
        [CLEAN],
        ["Song ID; A; B\n007;1,5;\u22122\nx;NA;4\n"],
        [",track,status,a,Artist,b\n0,007,ok,1.5,311,-2\n1,x,ok,nan,44,4\n"],
        ["Unnamed: 0,track,a,b\n0,x,,4\n1,007,1,-2\n2,007,2,\n"],
        ["track,a,b\n007,1.5,-2\n", "track,B,a\nx,4,\n"],
    ],
)
def test_forms_of_a_features_table(tmp_path, texts):
    assert features(tmp_path, *texts) == (["a", "b"], [[1.5, -2], [99, 4]])


def test_embeddings_in_one_column(tmp_path):
    frame = pd.DataFrame({"track": ["a", "b", "c"], "vector": [[1.0, 2.0], None, [3.0, 4.0]]})
    frame.to_csv(tmp_path / "e.csv", index=False)
    frame.to_json(tmp_path / "e.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "e.parquet")
    for source in [frame, *tmp_path.iterdir()]:
        found = ms.read_catalogue(features=source).measures["features"]
        assert (found.values.tolist(), found.present.tolist()) == ([[1, 2], [3, 4]], [True, False, True])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["track,a\nx,1\ny,loud\nz,2\n"], "line 3: a 'loud' is not a number"),
        (["track,a\nx,inf\ny,1\n"], "line 2: a 'inf' is not a number"),
        (["track,a\nx,1e30\n"], "is beyond"),
        (["track,a\nx,loud\n"], "no column of numbers"),
        (["track,a,a\nx,1,2\n"], "more than one column 'a'"),
        (['track,v\nx,"[1, 2]"\ny,[1]\n'], "line 3.*has 1 numbers, where others have 2"),
        ([CLEAN, "track,a,c\ny,1,2\n"], "differ in columns: 'b', 'c'"),
    ],
)
def test_bad_features_are_named(tmp_path, texts, message):
    with pytest.raises(ms.MudsemError, match=message):
        features(tmp_path, *texts)


def test_deams_files_load_as_they_are(real_data):
    folder = real_data / "deam"
    sources = {"features": folder / "features.csv", "ratings": sorted(folder.glob("static_*.csv"))}
    catalogue = ms.read_catalogue(**sources, scales=["valence_mean", "arousal_mean"])
    assert catalogue.measures["features"].values.shape == (1802, 130)
    assert catalogue.measures["ratings"].means()[catalogue.row_of("2001")].tolist() == pytest.approx(
        [3.2, 6.6]
    )
    with pytest.raises(ms.MudsemError, match=r"data\.scales"):
        ms.read_catalogue(**sources)


def paths(folder, names, **tables):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    tracks = ms.read_catalogue(
        audio=folder, **{name: pd.DataFrame(rows) for name, rows in tables.items()}
    ).tracks
    return {
        row["track"]: row["path"] and row["path"].removeprefix(f"{folder}/") for row in tracks.to_pylist()
    }


def test_audio_with_no_table_is_named_by_its_path(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Björk/1.5.MP3")
    (tmp_path / "loop").symlink_to(tmp_path)
    found = paths(tmp_path, [decomposed, "b/1.5.flac", "b/._1.5.flac", "cover.jpg"])
    assert found == {"Björk/1.5": decomposed, "b/1.5": "b/1.5.flac"}


def test_tracks_find_their_files_by_path_by_stem_or_by_name(tmp_path):
    tracks = {"track": ["one", "007", "x.wav", "lost", "none"], "path": ["a\\1.mp3", "", "", "gone.mp3", ""]}
    found = paths(tmp_path, ["a/1.mp3", "a/007.ogg", "x.wav", "a/extra.wav"], tracks=tracks)
    expected = {"one": "a/1.mp3", "007": "a/007.ogg", "x.wav": "x.wav", "a/extra": "a/extra.wav"}
    assert found == expected | {"lost": "gone.mp3", "none": None}


@pytest.mark.parametrize(
    ("names", "ids", "message"),
    [
        (["a/1.mp3", "b/1.mp3"], ["1"], "'1' fits several files"),
        (["1.mp3", "1.flac"], None, "'1' fits several files"),
        (["007.mp3"], ["7"], "share no track id"),
        (["notes.txt"], None, "there is no audio"),
    ],
)
def test_ambiguous_or_unmatched_audio_is_an_error(tmp_path, names, ids, message):
    with pytest.raises(ms.MudsemError, match=message):
        paths(tmp_path, names, **({"tags": {"track": ids, "tag": ["rock"]}} if ids else {}))


def test_arff_dense_and_sparse(tmp_path):
    header = "% note\n@RELATION r\n@attribute 'hard rock' {0,1}\n"
    header += "@attribute x numeric\n@attribute sad {0,1}\n@data\n"
    (tmp_path / "a.arff").write_text(header + "1,0.5,0\n{1 2,2 1}\n0,?,1\n")
    with pytest.raises(ms.MudsemError, match=r"a\.xml"):
        ms.read_catalogue("arff", root=tmp_path)
    (tmp_path / "a.xml").write_text('<labels xmlns="m"><label name="hard rock"/><label name="sad"/></labels>')
    catalogue = ms.read_catalogue("arff", root=tmp_path)
    assert contents(catalogue) == {"1": {"hard rock": 1}, "2": {"sad": 1}, "3": {"sad": 1}}
    assert catalogue.measures["features"].values.tolist() == [[0.5], [2]]


def test_tables_need_only_be_linked_through_others():
    tags, ratings = (
        pd.DataFrame({"track": ["a"], "tag": ["sad"]}),
        pd.DataFrame({"track": ["b"], "valence": [1]}),
    )
    assert (
        len(
            ms.read_catalogue(
                tags=tags, ratings=ratings, features=pd.DataFrame({"track": ["a", "b"], "x": [1, 2]})
            )
        )
        == 2
    )
    with pytest.raises(ms.MudsemError, match="the tags and the ratings share no"):
        ms.read_catalogue(tags=tags, ratings=ratings)
