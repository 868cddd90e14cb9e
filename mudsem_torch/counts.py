"""The sparse matrix that every layer passes around: compressed rows, held as tensors on any device."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from mudsem_torch.errors import MudsemError

SEGMENT_LENGTH = 256

warnings.filterwarnings("ignore", "The given NumPy array is not writable", module=__name__)  # nor written to


class Segments(NamedTuple):
    """Rows cut into pieces of bounded length, so that a popular tag cannot hold up a whole GPU."""

    offsets: Tensor  # (segments + 1,) into the non-zeros
    rows: Tensor  # (segments,) the row that each belongs to
    first: Tensor  # (rows + 1,) into the segments; every row has at least one

    def add_up(self, partial: Tensor) -> Tensor:
        """Sum (segments, k) into (rows, k) in a fixed order, which keeps CUDA runs repeatable."""
        if len(self.rows) == len(self.first) - 1:
            return partial
        each = torch.arange(len(partial), device=partial.device)
        return embedding_bag(each, partial, self.first, mode="sum", include_last_offset=True)


@dataclass(frozen=True, eq=False)
class Counts:
    """A (rows, width) matrix in CSR form. Columns ascend within a row and never repeat."""

    offsets: Tensor  # (rows + 1,) int64
    columns: Tensor  # (non-zeros,) int32
    values: Tensor  # (non-zeros,) float32
    width: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def nnz(self) -> int:
        return len(self.values)

    @property
    def device(self) -> torch.device:
        return self.values.device

    def to(self, device: torch.device | str) -> "Counts":
        if (values := self.values.to(device)) is self.values:
            return self
        return Counts(self.offsets.to(device), self.columns.to(device), values, self.width)

    def with_values(self, values: Tensor) -> "Counts":
        return replace(self, values=values)

    def lengths(self) -> Tensor:
        """(rows,) the number of non-zeros in each row."""
        return self.offsets.diff()

    def spread(self, per_row: Tensor) -> Tensor:
        """(non-zeros,) each row's value, repeated for each of its non-zeros."""
        return per_row.repeat_interleave(self.lengths(), output_size=self.nnz)

    def row_ids(self) -> Tensor:
        """(non-zeros,) the row of each non-zero."""
        return self.spread(torch.arange(len(self), dtype=torch.int32, device=self.device))

    def row_sums(self) -> Tensor:
        return torch.segment_reduce(self.values, "sum", offsets=self.offsets, unsafe=True)

    def rows_per_column(self) -> Tensor:
        return torch.bincount(self.columns, minlength=self.width)

    def __getitem__(self, rows: slice | Tensor | np.ndarray) -> "Counts":
        """A run of rows, which shares memory, or the rows at some indices."""
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            offsets = self.offsets[start : stop + 1]
            first, last = int(offsets[0]), int(offsets[-1])
            return Counts(offsets - first, self.columns[first:last], self.values[first:last], self.width)
        rows = torch.as_tensor(rows, device=self.device)
        if (
            self.device.type == "cpu" and len(rows) > 1000
        ):  # SciPy copies whole rows, with no index for each count
            return _from_scipy(self.to_scipy()[rows.numpy()])
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = _offsets(lengths)
        source = (self.offsets[rows] - offsets[:-1]).repeat_interleave(lengths)
        source += torch.arange(len(source), device=self.device)
        return self._pick(offsets, source)

    def chunks(self, size: int) -> Iterator[tuple[slice, "Counts"]]:
        """Runs of at most `size` rows, each with its place in the whole."""
        for rows in even_runs(slice(0, len(self)), size):
            yield rows, self if len(self) <= size else self[rows]

    def keep(self, mask: Tensor) -> "Counts":
        """The same shape, with only the non-zeros that `mask` marks."""
        if (kept := _places(mask)).shape == mask.shape:
            return self
        return self._pick(torch.searchsorted(kept, self.offsets), kept)

    def between(self, start: int, stop: int) -> "Counts":
        """A run of columns."""
        kept = self.keep((self.columns >= start) & (self.columns < stop))
        return Counts(kept.offsets, kept.columns - start, kept.values, stop - start)

    def filled_rows(self) -> Tensor:
        """The numbers of the rows that are not empty."""
        return self.lengths().nonzero().squeeze(1)

    def transposed(self) -> "Counts":
        if self.device.type == "cpu":  # SciPy's counting sort is several times as fast
            return _from_scipy(self.to_scipy().tocsc().T)
        order = torch.argsort(self.columns, stable=True)
        rows, values = self.row_ids().index_select(0, order), self.values.index_select(0, order)
        return Counts(_offsets(self.rows_per_column()), rows, values, len(self))

    def to_dense(self) -> Tensor:
        dense = self.values.new_zeros(self.shape)
        dense[self.row_ids(), self.columns] = self.values
        return dense

    def to_scipy(self) -> sparse.csr_array:
        offsets = self.offsets.int() if self.nnz < 2**31 else self.offsets  # or SciPy would widen the columns
        parts = (part.cpu().numpy() for part in (self.values, self.columns, offsets))
        return sparse.csr_array(tuple(parts), shape=self.shape)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.multiply(dense, self.values)

    def multiply(self, dense: Tensor, values: Tensor) -> Tensor:
        """(rows, width) @ (width, k), with `values` at this matrix's non-zeros."""
        sums = embedding_bag(
            self.columns.long(),
            dense.contiguous(),
            self.segments.offsets,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )
        return self.segments.add_up(sums)

    @cached_property
    def segments(self) -> Segments:
        pieces = (-(-self.lengths() // SEGMENT_LENGTH)).clamp_(min=1)
        first, rows = _offsets(pieces), torch.repeat_interleave(pieces)
        within = torch.arange(len(rows), device=self.device) - first[rows]
        starts = self.offsets[rows] + within * SEGMENT_LENGTH
        return Segments(torch.cat([starts, self.offsets[-1:]]), rows, first)

    def _pick(self, offsets: Tensor, source: Tensor) -> "Counts":
        columns, values = self.columns.index_select(0, source), self.values.index_select(0, source)
        return Counts(offsets, columns, values, self.width)


def stack(parts: Sequence[Counts]) -> Counts:
    """One matrix below another."""
    return Counts(
        _offsets(torch.cat([part.lengths() for part in parts])),
        torch.cat([part.columns for part in parts]),
        torch.cat([part.values for part in parts]),
        parts[0].width,
    )


def beside(parts: Sequence[Counts]) -> Counts:
    """One matrix beside another, on the CPU."""
    return (
        parts[0] if len(parts) == 1 else as_counts(sparse.hstack([part.to_scipy() for part in parts], "csr"))
    )


def no_counts(rows: int, width: int) -> Counts:
    return as_counts(sparse.csr_array((rows, width), dtype=np.float32))


def from_dense(matrix: Tensor) -> Counts:
    """The non-zeros of a matrix that needs no checks."""
    flat = matrix.flatten()
    places = _places(flat)
    starts = torch.arange(len(matrix) + 1, device=matrix.device) * matrix.shape[1]
    columns = (places % matrix.shape[1]).int()
    return Counts(torch.searchsorted(places, starts), columns, flat.index_select(0, places), matrix.shape[1])


def as_counts(matrix: Any) -> Counts:
    """Check and convert a SciPy, NumPy or torch matrix, sparse or dense. A tensor keeps its device."""
    if isinstance(matrix, Counts):
        return matrix
    if getattr(matrix, "ndim", None) != 2:
        raise MudsemError("counts must be a SciPy, NumPy or torch matrix with one row a track")
    if isinstance(matrix, Tensor):
        entries = matrix.detach().to_sparse_coo().coalesce()
        rows, columns = entries.indices()
        offsets = _offsets(torch.bincount(rows, minlength=matrix.shape[0]))
        counts = Counts(offsets, columns.int(), entries.values().float(), matrix.shape[1])
    else:
        matrix = sparse.csr_array(matrix)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        counts = _from_scipy(matrix)
    if counts.nnz == 0:
        return counts
    low, high = (float(bound) for bound in counts.values.aminmax())
    if not 0 <= low <= high < np.inf:
        raise MudsemError(f"counts must be finite and not negative, but they run from {low:g} to {high:g}")
    return counts if low > 0 else counts.keep(counts.values > 0)


def even_runs(rows: slice, size: int) -> Iterator[slice]:
    """Cut a run of rows into runs of at most `size`."""
    count = rows.stop - rows.start
    parts = -(-count // size)
    for part in range(parts):
        yield slice(rows.start + count * part // parts, rows.start + count * (part + 1) // parts)


def _from_scipy(matrix: sparse.csr_array) -> Counts:
    """Arrays of our own types are shared, so that memory-mapped ones stay on disk."""
    kinds = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float32)
    offsets, columns, values = (torch.from_numpy(np.ascontiguousarray(*pair)) for pair in kinds)
    return Counts(offsets, columns, values, matrix.shape[1])


def _places(values: Tensor) -> Tensor:
    """Where a vector is not zero. On the CPU, NumPy finds that several times as fast."""
    if values.device.type == "cpu":
        return torch.from_numpy(np.flatnonzero(values.numpy().astype(bool, copy=False)))
    return values.nonzero().squeeze(1)


def _offsets(lengths: Tensor) -> Tensor:
    return torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
