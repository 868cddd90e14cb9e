"""The public data sets under MUDSEM_DATA, as catalogues.

`python -m benchmarks.public FOLDER` writes the ones that come in a form of their own as our tables.
"""

import json
import os
import sys
import zipfile
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

import mudsem_torch as ms


def root() -> Path:
    if "MUDSEM_DATA" not in os.environ:
        raise SystemExit("Set MUDSEM_DATA to the folder of public data sets; see docs/benchmarks.md")
    return Path(os.environ["MUDSEM_DATA"])


def tagtraum_genres() -> pa.Table:
    """Each Million Song Dataset track's majority genre in Schreiber's CD1."""
    with zipfile.ZipFile(root() / "lastfm_msd" / "msd_tagtraum_cd1.cls.zip") as archive:
        lines = archive.read("msd_tagtraum_cd1.cls").decode().splitlines()
    tracks, genres = zip(*(line.split("\t")[:2] for line in lines if not line.startswith("#")), strict=True)
    return pa.table({"track": tracks, "genre": genres})


def lastfm_genres() -> pa.Table:
    tracks = ms.read_catalogue("lastfm", root=root() / "lastfm_msd" / "lastfm_subset.tar.gz").tracks
    return tagtraum_genres().join(tracks.select(["track"]), "track", join_type="inner").sort_by("track")


@cache
def lastfm() -> ms.Catalogue:
    return ms.read_catalogue(
        "lastfm", root=root() / "lastfm_msd" / "lastfm_subset.tar.gz", tracks=lastfm_genres()
    )


@cache
def jamendo() -> ms.Catalogue:
    return ms.read_catalogue("jamendo", root=root() / "jamendo")


def emotify(*tables: str) -> ms.Catalogue:
    """The audio and the tracks, with any of "tags" and "ratings"."""
    folder = root() / "emotify"
    return ms.read_catalogue(
        audio=folder / "audio", **{name: folder / f"{name}.csv" for name in ("tracks", *tables)}
    )


@cache
def cal500() -> ms.Catalogue:
    return ms.read_catalogue("arff", root=root() / "cal500")


def lastfm_mood_tags() -> pa.Table:
    """Counts of 27 mood words, mostly nouns."""
    moods, tracks = (
        json.loads((root() / "lastfm_moods" / f"{name}.json").read_bytes())
        for name in ("annotations", "data_info")
    )
    rows = [
        {"track": tracks[key]["msd_id"], "artist": tracks[key]["artist_name"], "tag": tag, "count": count}
        for key, found in moods.items()
        for tag, count in found["emotion_tags"]
    ]
    return pa.Table.from_pylist(rows)


@cache
def lastfm_moods() -> ms.Catalogue:
    return ms.read_catalogue(tags=lastfm_mood_tags())


@cache
def deam() -> ms.Catalogue:
    ratings = sorted((root() / "deam").glob("static_annotations*.csv"))
    return ms.read_catalogue(
        features=root() / "deam" / "features.csv", ratings=ratings, scales=["valence_mean", "arousal_mean"]
    )


def soundtrack_features() -> pa.Table:
    """Keyed as the ratings are: 001, and not 001.wav."""
    table = pyarrow.csv.read_csv(root() / "soundtracks" / "features.csv")
    return table.set_column(
        0, "track", pa.array([name.removesuffix(".wav") for name in table[0].to_pylist()])
    )


@cache
def soundtracks() -> ms.Catalogue:
    """The 360 clips of set 1."""
    ratings = root() / "soundtracks" / "mean_ratings_set1.csv"
    return ms.read_catalogue(features=soundtrack_features(), ratings=ratings, columns={"track": "number"})


TABLES = {
    "lastfm_genres": lastfm_genres,
    "lastfm_mood_tags": lastfm_mood_tags,
    "soundtrack_features": soundtrack_features,
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in TABLES.items():
        pyarrow.csv.write_csv(table(), folder / f"{name}.csv")
