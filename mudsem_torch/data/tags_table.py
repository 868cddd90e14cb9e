"""The tags table: one row a tag, or one row a track with a list of tags."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from mudsem_torch.data.building import Taggings
from mudsem_torch.data.columns import ColumnNames, Schema
from mudsem_torch.data.literals import list_in
from mudsem_torch.data.table import Table
from mudsem_torch.data.text import clean
from mudsem_torch.errors import MudsemError, some

TAGS = Schema("tags", required=(("track",), ("tag", "tags")), optional=("count", "artist"))
_RECORD = Schema("record", required=(), optional=("tag", "title", "count"))  # a "name" matches as the title
LARGEST_COUNT = 1e15  # leaves room in float32 for sums and squares

log = logging.getLogger(__name__)


def read_tags(table: Table) -> Taggings:
    counts = _counts(table)
    column = "tag" if "tag" in table else "tags"
    if column == "tags" or pa.types.is_nested(table.cells(column).type):
        return _from_lists(table, column, counts)
    tags = table.text("tag")
    if all(isinstance(list_in(value), list) for value in tags.values if value):
        return _from_lists(table, column, counts)
    return Taggings(table.ids.values, tags.values, table.ids.codes, tags.codes, counts)


def taggings_of(track: str, tags: Any) -> Taggings:
    """From a list of tags or a mapping from tags to counts."""
    try:
        items = tags.items() if isinstance(tags, Mapping) else [tags] if isinstance(tags, str) else tags
        return Taggings.from_lists({track: [_pair(item) for item in items]})
    except (TypeError, ValueError):
        raise MudsemError(f"tags must be a list, or a mapping to counts of 0 or more, not {tags!r}") from None


def _counts(table: Table) -> np.ndarray:
    if "count" not in table:
        if ignored := [table.header[at] for at in table.other_columns()]:
            log.info(
                "%s: every tag counts 1. If one of %s holds counts, set data.columns.count",
                table.name,
                some(ignored),
            )
        return np.ones(len(table.ids.codes), np.float32)
    counts = table.numbers("count")
    for row in np.flatnonzero((counts < 0) | (counts > LARGEST_COUNT)).tolist():
        raise table.error(row, "count", "is negative" if counts[row] < 0 else f"is over {LARGEST_COUNT:g}")
    counts = counts.astype(np.float32)
    counts[np.isnan(counts)] = 1
    return counts


def _from_lists(table: Table, column: str, counts: np.ndarray) -> Taggings:
    """Cells may be real lists, lists written as JSON or Python, or text with a separator."""
    if pa.types.is_nested(table.cells(column).type):
        lists = table.cells(column).to_pylist()
    else:
        values, codes = table.text(column)
        if all(value[0] + value[-1] in ("[]", "{}") for value in values if value):  # as databases write lists
            values = [
                value if list_in(value) is not None else value[1:-1].replace('"', "") for value in values
            ]
        separator = list_separator([value for value in values if list_in(value) is None])
        parsed = [
            re.split(f"[{separator}\r\n]", value) if (items := list_in(value)) is None else items
            for value in values
        ]
        lists = [parsed[code] for code in codes]
    tagged: dict[str, list[tuple[str, float]]] = {track: [] for track in table.ids.values}
    for row, (code, items) in enumerate(zip(table.ids.codes, lists, strict=True)):
        try:
            pairs = [_pair(item) for item in (items.items() if isinstance(items, dict) else items or [])]
        except (TypeError, ValueError):
            raise table.error(
                row, column, "is not a list of tags, or of tags with counts of 0 or more"
            ) from None
        tagged[table.ids.values[code]] += [(tag, count * counts[row]) for tag, count in pairs]
    return Taggings.from_lists(tagged)


def list_separator(cells: Sequence[str]) -> str:
    """The separator that most cells hold. A comma is the last choice, since tags hold commas too."""
    return max("|;,", key=lambda separator: sum(separator in cell for cell in cells))


def _pair(item: Any) -> tuple[str, float]:
    """A tag, a (tag, count) pair, or a record of those two."""
    if isinstance(item, dict):
        found = ColumnNames().candidates(list(map(str, item)), _RECORD)
        fields = {name: list(item.values())[places[0]] for name, places in found.items()}
        item = fields.get("tag", fields.get("title", [])), fields.get("count", 1)
    tag, count = item if isinstance(item, list | tuple) else (item, 1)
    if tag is None or count is None:
        return "", 0
    if not isinstance(tag, str | int | float) or not 0 <= float(count) <= LARGEST_COUNT:
        raise ValueError(item)
    return clean(str(tag)), float(count)
