"""From what the sources list to one catalogue."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mudsem_torch.data.catalogue import DETAILS, Catalogue
from mudsem_torch.data.measures import Measures, NumericRows, find_columns
from mudsem_torch.data.text import as_texts, clean, numbered, tag_key
from mudsem_torch.errors import MudsemError

LONGEST_NAME = 1000  # characters of an id or a tag
Details = dict[str, dict[str, str]]  # for each of DETAILS, its value by track id


class Taggings(NamedTuple):
    """Tags as a source lists them: `tags[columns[i]]` is on `tracks[rows[i]]`, `counts[i]` times."""

    tracks: Sequence[str]
    tags: Sequence[str]
    rows: np.ndarray
    columns: np.ndarray
    counts: np.ndarray

    @classmethod
    def from_lists(cls, tagged: Mapping[str, Iterable[tuple[str, float]]]) -> "Taggings":
        """From each track's (tag, count) pairs."""
        tags: dict[str, int] = {}
        entries = [
            (row, tags.setdefault(tag, len(tags)), count)
            for row, pairs in enumerate(tagged.values())
            for tag, count in pairs
        ]
        rows, columns, counts = np.array(entries, dtype=np.float64).reshape(-1, 3).T
        return cls(list(tagged), [clean(tag) for tag in tags], rows.astype(int), columns.astype(int), counts)

    def without_zeros(self) -> "Taggings":
        """Less the entries with no count or no tag."""
        kept = self.counts > 0
        if "" in self.tags:
            kept &= np.array(list(map(bool, self.tags)))[self.columns]
        if kept.all():
            return self
        return self._replace(rows=self.rows[kept], columns=self.columns[kept], counts=self.counts[kept])


class Source(NamedTuple):
    """What a public data set holds."""

    taggings: list[Taggings]
    details: Details
    features: list[NumericRows]


def build_catalogue(
    taggings: Sequence[Taggings],
    details: Details | None = None,
    numbers: Mapping[str, Sequence[NumericRows]] | None = None,
    also: Iterable[str] = (),
) -> Catalogue:
    """Join the sources' tracks with those in `also`. Spellings of a tag merge, and repeats add up."""
    numbers = {name: parts for name, parts in (numbers or {}).items() if parts}
    listed = [as_texts(part.tracks) for part in taggings]
    listed += [as_texts(part.tracks) for part in chain(*numbers.values())]
    ids = pa.chunked_array([*listed, as_texts(also)]).unique().sort()
    _check_lengths("track id", ids)
    rows = iter([pc.index_in(tracks, ids).to_numpy() for tracks in listed])
    columns = {"track": ids}
    for name in DETAILS:
        given = (details or {}).get(name, {})
        cells = as_texts(cell or None for cell in given.values())
        columns[name] = cells.take(pc.index_in(ids, as_texts(given)))

    taggings = [part.without_zeros() for part in taggings]
    keys, tags, numbers_of = _merge_spellings(taggings)
    counts = sparse.csr_array((len(ids), len(tags)), dtype=np.float32)
    for part, own in zip(taggings, numbers_of, strict=False):
        places = next(rows)[part.rows], own[part.columns]
        more = sparse.csr_array((part.counts.astype(np.float32, copy=False), places), counts.shape)
        counts = counts + more if counts.nnz else more
    measures = {name: _stack(parts, rows, len(ids)) for name, parts in numbers.items()}
    return Catalogue(pa.table(columns), tags, counts, measures=measures, _of_tags={"keys": keys})


def _merge_spellings(taggings: Sequence[Taggings]) -> tuple[list[str], list[str], list[np.ndarray]]:
    """The keys in use, ascending; the commonest spelling of each; and the key of each source's tags."""
    listed = [part.tags for part in taggings]
    spellings, codes = numbered(as_texts(chain(*listed)))
    _check_lengths("tag", spellings)
    codes_of, uses = (
        np.split(codes, np.cumsum(list(map(len, listed)), dtype=int)),
        np.zeros(len(spellings), int),
    )
    for part, own in zip(taggings, codes_of, strict=False):
        np.add.at(uses, own, np.bincount(part.columns, minlength=len(own)))
    used = np.argsort(uses, kind="stable")[np.count_nonzero(uses == 0) :]
    keys, numbers = numbered(as_texts(map(tag_key, spellings.take(used).to_pylist())))
    key_of, commonest = np.zeros(len(spellings), np.int32), np.zeros(len(keys), int)
    key_of[used] = numbers
    np.maximum.at(commonest, numbers, np.arange(len(used)))
    return keys.to_pylist(), spellings.take(used[commonest]).to_pylist(), [key_of[own] for own in codes_of]


def _check_lengths(what: str, texts: pa.Array) -> None:
    if len(long := texts.filter(pc.greater(pc.utf8_length(texts), LONGEST_NAME))):
        text = long[0].as_py()
        raise MudsemError(
            f"the {what} {text[:40]!r}... has {len(text):,} characters; the limit is {LONGEST_NAME:,}"
        )


def _stack(parts: Sequence[NumericRows], rows: Iterator[np.ndarray], tracks: int) -> Measures:
    """`rows` gives each part's tracks' rows in the catalogue."""
    names = parts[0].names
    owners = [next(rows)[part.rows] for part in parts]
    values = [
        part.values if part.names == names else part.values[:, find_columns(part.names, names, "every table")]
        for part in parts
    ]
    return Measures.of(names, np.concatenate(owners), np.concatenate(values), tracks)
