"""The one door to a catalogue: users' tables, a public data set, or the demo."""

import os
from collections.abc import Callable, Collection, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from mudsem_torch.data.catalogue import DETAILS, Catalogue, Details, Taggings, build_catalogue
from mudsem_torch.data.columns import ColumnNames, Schema
from mudsem_torch.data.demo import demo_catalogue
from mudsem_torch.data.jamendo import read_jamendo
from mudsem_torch.data.lastfm import read_lastfm
from mudsem_torch.data.table import Table
from mudsem_torch.data.tags_table import read_tags
from mudsem_torch.errors import MudsemError, check_choice, some

TRACKS = Schema("tracks", required=(("track",),), optional=DETAILS)
DATA_SETS: dict[str, Callable[[list[Path]], tuple[Taggings, Details]]] = {
    "lastfm": read_lastfm,
    "jamendo": read_jamendo,
}


def read_catalogue(
    name: str = "table",
    *,
    tags: Any = None,
    tracks: Any = None,
    root: Any = None,
    columns: Mapping[str, str] | None = None,
) -> Catalogue:
    """Read a catalogue: the union of all the sources' tracks.

    Args:
        name: "table" (your own tables), "demo" (generated), or a public data set: "lastfm", "jamendo".
        tags, tracks: a table, as a path or a data frame, or a list of them.
        root: the public data set's folder, file or archive, or a list of them.
        columns: maps our column names to yours, as in {"track": "Song"}.
    """
    check_choice("data", name, ["table", "demo", *DATA_SETS])
    if name == "demo":
        if any(source is not None for source in (tags, tracks, root)):
            raise MudsemError("the demo catalogue takes no files. To read your own, set data=table")
        return demo_catalogue()
    if (root is None) == (name in DATA_SETS):
        raise MudsemError(f"data.root goes with a public data set, and each needs it: {', '.join(DATA_SETS)}")

    names = ColumnNames({ours: str(theirs) for ours, theirs in (columns or {}).items() if theirs is not None})
    taggings = [read_tags(source, names) for source in _listed(tags)]
    details: Details = {}
    if name in DATA_SETS:
        public, details = DATA_SETS[name]([_existing(path) for path in _listed(root)])
        taggings.append(public)
    if not taggings:
        raise MudsemError("there is nothing to learn from: give data.tags")
    listed = _read_tracks([Table(source, TRACKS, names) for source in _listed(tracks)], details)
    names.check_all_used()
    _check_overlap({"tags": {track for part in taggings for track in part.tracks}, "tracks": listed})
    return build_catalogue(taggings, details, also=listed)


def _listed(sources: Any) -> list[Any]:
    return [] if sources is None else list(sources) if isinstance(sources, list | tuple) else [sources]


def _existing(path: str | os.PathLike[str]) -> Path:
    if not (found := Path(path).expanduser()).exists():
        raise MudsemError(f"there is no file or folder {found}")
    return found


def _read_tracks(tables: list[Table], details: Details) -> set[str]:
    """Put the tables' details over those already known, and return the tables' ids."""
    for detail in DETAILS:
        found: dict[str, str] = {}
        for table in (table for table in tables if detail in table):
            ids, cells = table.tracks, table.text(detail)
            for row in np.flatnonzero(~cells.blank()).tolist():
                track, value = ids.values[ids.codes[row]], cells.values[cells.codes[row]]
                if found.setdefault(track, value) != value:
                    raise table.error(
                        row, detail, f"differs from {found[track]!r}, given earlier for {track!r}"
                    )
        details[detail] = details.get(detail, {}) | found
    return {track for table in tables for track in table.tracks.values}


def _check_overlap(ids: Mapping[str, Collection[str]]) -> None:
    given = {kind: set(tracks) for kind, tracks in ids.items() if tracks}
    for one, other in combinations(given, 2):
        if given[one].isdisjoint(given[other]):
            raise MudsemError(
                f"the {one} and the {other} share no track id. The {one} have {some(sorted(given[one]), 3)}; "
                f"the {other} have {some(sorted(given[other]), 3)}"
            )
