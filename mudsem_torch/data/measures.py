"""Numbers about tracks: features, ratings, and what was measured in their audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mudsem_torch.data.columns import column_key
from mudsem_torch.errors import MudsemError, some


class NumericRows(NamedTuple):
    """Numbers as a source lists them: row i of `values` is about `tracks[rows[i]]`."""

    names: list[str]
    tracks: Sequence[str]
    rows: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Measures:
    """Named columns, with any number of rows for a track: none, one, or one for each region or listener."""

    names: list[str]
    offsets: np.ndarray  # (tracks + 1,) into the rows
    values: np.ndarray  # (rows, names) float32; NaN where a value is missing

    @classmethod
    def of(cls, names: Sequence[str], owners: np.ndarray, values: np.ndarray, tracks: int) -> "Measures":
        """From rows in any order, each with the number of its track. Rows with no value are dropped."""
        rows = np.flatnonzero(~np.isnan(values).all(1))
        rows = rows[np.argsort(owners[rows], kind="stable")]
        offsets = np.r_[0, np.bincount(owners[rows], minlength=tracks).cumsum()]
        return cls(list(names), offsets, values[rows].astype(np.float32, copy=False))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def present(self) -> np.ndarray:
        """(tracks,) true where a track has a row."""
        return np.diff(self.offsets) > 0

    @property
    def owners(self) -> np.ndarray:
        """(rows,) the track of each."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def select(self, tracks: np.ndarray) -> "Measures":
        starts = self.offsets[tracks]
        lengths = self.offsets[tracks + 1] - starts
        offsets = np.r_[0, lengths.cumsum()]
        rows = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Measures(self.names, offsets, self.values[rows])

    def columns(self, names: Sequence[str], what: str = "features") -> "Measures":
        """These columns, in this order, whatever their letter case or spacing."""
        if list(names) == self.names:
            return self
        picked = self.values[:, find_columns(self.names, names, f"the {what}")]
        return Measures.of(names, self.owners, picked, len(self))

    def means(self) -> np.ndarray:
        """(tracks, names) the mean of each track's rows, or NaN."""
        if np.array_equal(self.offsets, np.arange(len(self) + 1)):
            return self.values
        rows, known = len(self.values), ~np.isnan(self.values)
        add = sparse.csr_array((np.ones(rows, np.float32), np.arange(rows), self.offsets), (len(self), rows))
        with np.errstate(invalid="ignore"):
            return (add @ np.where(known, self.values, 0)) / (add @ known)


def find_columns(header: Sequence[str], names: Sequence[str], where: str) -> list[int]:
    """The place of each name in a header. An exact match comes before one that ignores case and spacing."""
    places = {column_key(name): at for at, name in enumerate(header)}
    exact = {name: at for at, name in enumerate(header)}
    found = [exact.get(name, places.get(column_key(name), -1)) for name in names]
    if missing := [name for name, at in zip(names, found, strict=True) if at < 0]:
        raise MudsemError(f"there is no column {some(missing)} in {where}, only {some(header, 12)}")
    return found
