"""The one door to a catalogue: users' tables, a public data set, or the demo."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mudsem_torch.data.arff import read_arff
from mudsem_torch.data.audio_files import match_audio
from mudsem_torch.data.building import Details, Source, Taggings, build_catalogue
from mudsem_torch.data.catalogue import DETAILS, Catalogue
from mudsem_torch.data.columns import ColumnNames, Schema
from mudsem_torch.data.demo import demo_sources
from mudsem_torch.data.jamendo import read_jamendo
from mudsem_torch.data.lastfm import read_lastfm
from mudsem_torch.data.measures import NumericRows
from mudsem_torch.data.numeric_table import read_numeric
from mudsem_torch.data.table import Table
from mudsem_torch.data.tags_table import TAGS, read_tags
from mudsem_torch.errors import MudsemError, check_choice, some

TRACKS = Schema("tracks", required=(("track",),), optional=DETAILS)
DATA_SETS: dict[str, Callable[[list[Path]], Source]] = {
    "lastfm": read_lastfm,
    "jamendo": read_jamendo,
    "arff": read_arff,
}


class Sources(NamedTuple):
    """What the files hold, before it is joined."""

    taggings: list[Taggings]
    details: Details
    numbers: dict[str, list[NumericRows]]
    ids: dict[str, set[str]]  # of each kind of source
    generated: bool = False

    def catalogue(self) -> Catalogue:
        also = chain(self.details.get("path", ()), self.ids.get("tracks", ()))
        return replace(
            build_catalogue(self.taggings, self.details, self.numbers, also), generated=self.generated
        )


def read_catalogue(
    name: str = "table",
    *,
    tags: Any = None,
    tracks: Any = None,
    audio: Any = None,
    features: Any = None,
    ratings: Any = None,
    root: Any = None,
    columns: Mapping[str, str] | None = None,
    scales: str | Sequence[str] | None = None,
) -> Catalogue:
    """Read a catalogue: the union of all the sources' tracks. Audio is only listed; training decodes it.

    Args:
        name: "table" (your own files), "demo" (generated), or a public form: "lastfm", "jamendo", "arff".
        tags, tracks, features, ratings: a table, as a path or a data frame, or a list of them.
        audio: a folder or a file, or a list of them.
        root: the public data set's folder, file or archive, or a list of them.
        columns: maps our column names to yours, as in {"track": "Song"}.
        scales: the columns of the ratings to use; by default all.
    """
    sources = {"tags": tags, "tracks": tracks, "audio": audio, "features": features, "ratings": ratings}
    return read_sources(name, root=root, columns=columns, scales=scales, **sources).catalogue()


def read_sources(
    name: str = "table",
    *,
    tags: Any = None,
    tracks: Any = None,
    audio: Any = None,
    features: Any = None,
    ratings: Any = None,
    root: Any = None,
    columns: Mapping[str, str] | None = None,
    scales: str | Sequence[str] | None = None,
    known: Collection[str] = (),
) -> Sources:
    """See `read_catalogue`. `known` has the ids of a catalogue that this adds to."""
    check_choice("data", name, ["table", "demo", *DATA_SETS])
    if name == "demo":
        if any(source is not None for source in (tags, tracks, audio, features, ratings, root, scales)):
            choices = "data=table" if root is None else f"data= to one of {', '.join(DATA_SETS)}"
            raise MudsemError(f"the demo catalogue takes no files. To read your own, set {choices}")
        return Sources(*demo_sources(), ids={}, generated=True)
    if (root is None) == (name in DATA_SETS):
        raise MudsemError(f"data.root goes with a public data set, and each needs it: {', '.join(DATA_SETS)}")
    if scales is not None and ratings is None:
        raise MudsemError("data.scales chooses columns of data.ratings, which is not given")

    names = ColumnNames({ours: str(theirs) for ours, theirs in (columns or {}).items() if theirs is not None})
    public = DATA_SETS[name](list(map(_existing, _listed(root)))) if name in DATA_SETS else Source([], {}, [])
    taggings, details = [], public.details
    for table in (Table(source, TAGS, names) for source in _listed(tags)):
        taggings.append(read_tags(table))
        _read_details([table], details)
    taggings += public.taggings
    numbers = {
        "features": read_numeric("features", _listed(features), names) or public.features,
        "ratings": read_numeric("ratings", _listed(ratings), names, list(map(str, _listed(scales))) or None),
    }
    if not (taggings or numbers["features"] or _listed(audio) or _listed(tracks)):
        raise MudsemError("there is nothing to learn from: give data.tags, data.audio or data.features")
    ids = {"tags": {track for part in taggings for track in part.tracks}}
    ids |= {kind: {track for part in parts for track in part.tracks} for kind, parts in numbers.items()}
    tables = [Table(source, TRACKS, names) for source in _listed(tracks)]
    _read_details(tables, details)
    ids["tracks"] = {track for table in tables for track in table.ids.values}
    names.check_all_used()

    listed = details.pop("path", {})
    if places := list(map(_existing, _listed(audio))):
        details["path"] = match_audio(places, sorted(set(known).union(*ids.values())), listed)
        ids["audio files"] = {track for track, path in details["path"].items() if Path(path).exists()}
        if not ids["audio files"]:
            raise MudsemError(f"none of the tracks' files exists: {some(details['path'].values(), 3)}")
    _check_overlap({kind: tracks for kind, tracks in ids.items() if not known or tracks.isdisjoint(known)})
    return Sources(taggings, details, numbers, ids)


def _listed(sources: Any) -> list[Any]:
    return [] if sources is None else list(sources) if isinstance(sources, list | tuple) else [sources]


def _existing(path: str | os.PathLike[str]) -> Path:
    if not (found := Path(path).expanduser()).exists():
        raise MudsemError(f"there is no file or folder {found}")
    return found


def _read_details(tables: list[Table], details: Details) -> None:
    """Put the tables' details over those already known."""
    for detail in DETAILS:
        found: dict[str, str] = {}
        for table in (table for table in tables if detail in table):
            ids, cells = table.ids, table.text(detail, faults_are_blank=True)
            given = np.flatnonzero(~cells.blank())
            rows = given[
                np.unique(
                    ids.codes[given].astype(np.int64) * len(cells.values) + cells.codes[given],
                    return_index=True,
                )[1]
            ]
            rows.sort()
            for row, track, value in zip(rows.tolist(), ids.at(rows), cells.at(rows), strict=True):
                if found.setdefault(track, value) != value:
                    raise table.error(
                        row, detail, f"differs from {found[track]!r}, given earlier for {track!r}"
                    )
        details[detail] = details[detail] | found if details.get(detail) else found


def _check_overlap(ids: Mapping[str, set[str]]) -> None:
    """Each source must share a track with the first, or with another that does, and so on."""
    apart = {kind: tracks for kind, tracks in ids.items() if tracks}
    first = next(iter(apart), "")
    joined = [apart.pop(first, set())]
    while linked := [kind for kind, tracks in apart.items() if not all(map(tracks.isdisjoint, joined))]:
        joined += map(apart.pop, linked)
    if kind := next(iter(apart), None):
        raise MudsemError(
            f"the {first} and the {kind} share no track id. The {first} have {some(sorted(joined[0]), 3)}; "
            f"the {kind} have {some(sorted(apart[kind]), 3)}"
        )
