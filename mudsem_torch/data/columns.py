"""Which of a user's columns are ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from mudsem_torch.data.text import clean
from mudsem_torch.errors import MudsemError, near_spellings

# Each column's names in groups, best first. Two columns of one group are ambiguous: beside `track_id`,
# `track` may well be the title.
_NAMES = {
    "track": ["track trackid songid", "itemid clipid musicid id", "song item clip", "filename file"],
    "tag": ["tag", "tagname", "label keyword term"],
    "tags": ["tags", "taglist", "labels keywords terms"],
    "count": ["count", "weight tagcount counts votes frequency freq"],
    "artist": ["artist", "artistname", "artistid", "artists performer"],
    "title": ["title", "tracktitle songtitle trackname songname", "name"],
    "genre": ["genre", "genrename genres"],
    "path": ["path", "filepath audiopath", "filename file audio"],
    "query": ["query queries"],
    "word": ["word term", "mood tag label"],
    "valence": ["valence v", "valencemean vmeansum"],
    "arousal": ["arousal a", "arousalmean ameansum"],
    "dominance": ["dominance d", "dominancemean dmeansum"],
}


_RENAMED = ("tags", "tracks", "features", "ratings")  # the tables whose columns a user can name
_EVERY_NAME = {name for groups in _NAMES.values() for group in groups for name in group.split()}


@dataclass(frozen=True)
class Schema:
    """The columns of one kind of table."""

    kind: str
    required: tuple[tuple[str, ...], ...]  # one from each of these
    optional: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [*(column for choice in self.required for column in choice), *self.optional]


@dataclass
class ColumnNames:
    """Matches headers to our columns, given the user's own mapping from ours to theirs."""

    renames: Mapping[str, str] = field(default_factory=dict)
    _used: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        for column in self.renames:
            if column not in _NAMES:
                raise MudsemError(f"the column {column!r} is not one of ours{near_spellings(column, _NAMES)}")

    def candidates(self, header: Sequence[str], schema: Schema) -> dict[str, list[int]]:
        """For each of our columns that the header names, the positions of its best names."""
        keys = [column_key(cell) for cell in header]
        claimed = {column_key(self.renames[column]) for column in schema.columns if column in self.renames}
        found = {}
        for column in schema.columns if _EVERY_NAME.union(claimed).intersection(keys) else ():
            groups = [set(group.split()) - claimed for group in _NAMES[column]]
            if column in self.renames:
                groups.insert(0, {column_key(self.renames[column])})
            matches = ([at for at, key in enumerate(keys) if key in group] for group in groups)
            if positions := next(filter(None, matches), None):
                found[column] = positions
        return found

    def missing(self, header: Sequence[str], schema: Schema) -> list[str]:
        found = self.candidates(header, schema)
        return [choice[0] for choice in schema.required if not found.keys() & choice]

    def match(self, header: Sequence[str], schema: Schema, where: str) -> dict[str, int]:
        """The position of each of our columns in a header, or an error that says what to set."""
        shown = ", ".join(repr(cell[:40]) for cell in header[:12]) or "nothing"
        if missing := self.missing(header, schema):
            wanted = self.renames.get(missing[0], missing[0])
            advice = f", or name the column: {_how(missing[0])}" * (schema.kind in _RENAMED)
            raise MudsemError(
                f"{where}: a {schema.kind} table needs a {wanted!r} column, "
                f"but this has {shown}. Add a header{advice}"
            )
        positions, found, keys = {}, self.candidates(header, schema), list(map(column_key, header))
        if (
            schema.kind == "tracks"
            and "title" not in found
            and "track" not in self.renames
            and {"id", "track"} <= {*keys}
        ):
            found["track"].append(keys.index("id"))  # and then "track" may well be the title
        for column, (first, *others) in found.items():
            if others:
                raise MudsemError(
                    f"{where}: both {header[first]!r} and {header[others[0]]!r} could be the {column}. "
                    f"Rename one{f', or choose: {_how(column)}' * (schema.kind in _RENAMED)}"
                )
            positions[column] = first
            if column in self.renames and column_key(header[first]) == column_key(self.renames[column]):
                self._used.add(column)
        return positions

    def check_all_used(self) -> None:
        for column in sorted(self.renames.keys() - self._used):
            raise MudsemError(f"data.columns.{column}={self.renames[column]}, but no table has such a column")


def _how(column: str) -> str:
    return f"data.columns.{column}=NAME in training, or --column {column}=NAME"


@lru_cache(1 << 12)
def column_key(name: str) -> str:
    """What the ways of typing one header share."""
    text = clean(name).casefold()
    return "".join(filter(str.isalnum, text)) or text
