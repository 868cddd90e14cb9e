"""The primitive fused, in Numba. Each row has one writer, so threads cannot change a result."""

import contextlib
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numba
import numpy as np
import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.kernels import WIDEST, simd
from mudsem_torch.kernels.reference import SMALLEST
from mudsem_torch.kernels.threads import run_all

_JOBS_PER_THREAD = 4  # runs of short rows take longer than runs of long ones
_LINES_AHEAD = 112  # how far ahead to prefetch, in cache lines
_LEAST_WORK = 1 << 19  # multiply-adds a job


def expected_counts(
    counts: Counts, rows: Tensor, columns: Tensor, add_to: Tensor | None
) -> tuple[Tensor, Tensor]:
    expected = torch.empty_like(rows) if add_to is None else add_to
    predicted = torch.empty_like(counts.values)
    tensors = counts.offsets, counts.columns, counts.values, rows, columns, expected, predicted
    kernel = partial(_run, simd.blocks_for(rows.shape[1]), 0, 0.0) if rows.shape[1] <= WIDEST else _run_wide
    _share_out(
        partial(kernel, *(tensor.numpy() for tensor in tensors), add_to is None), counts, rows.shape[1]
    )
    return expected, predicted


def refit_rows(counts: Counts, rows: Tensor, columns: Tensor, prior: float, steps: int) -> None:
    """A row stays in registers through all its steps, and the columns that it reads, in cache."""
    tensors = counts.offsets, counts.columns, counts.values, rows, columns, rows, rows.new_empty(0)
    kernel = partial(_run, simd.blocks_for(rows.shape[1]), steps, prior)
    _share_out(partial(kernel, *(tensor.numpy() for tensor in tensors), True), counts, rows.shape[1] * steps)


def _share_out(kernel: Callable[[int, int], None], counts: Counts, work: int) -> None:
    """Run the kernel on runs of rows with about as many non-zeros each. `work` is that of one non-zero."""
    jobs = max(1, min(_JOBS_PER_THREAD * torch.get_num_threads(), counts.nnz * work // _LEAST_WORK))
    cuts = np.searchsorted(counts.offsets.numpy(), np.arange(jobs) * counts.nnz // jobs).tolist()
    run_all([partial(kernel, *run) for run in pairwise([*cuts, len(counts)])])


@numba.njit(nogil=True, error_model="numpy")
def _run(
    blocks: tuple[bool, ...],
    steps: int,
    prior: float,
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    expected: np.ndarray,
    predicted: np.ndarray,
    overwrite: bool,
    start: int,
    stop: int,
) -> None:
    """With `steps` this is `refit_rows`, and with none, `expected_counts`."""
    zeros, ones, ahead = simd.full(0, blocks), simd.full(1, blocks), max(_LINES_AHEAD // len(blocks), 2)
    for row in range(start, stop):
        if offsets[row] == offsets[row + 1] and not overwrite:
            continue
        own = simd.load(rows, row, blocks)
        for step in range(max(steps, 1)):
            sums = zeros
            for n in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                if step == 0:
                    coming = np.uint64(np.minimum(np.int64(n) + ahead, len(indices) - 1))
                    simd.prefetch(columns, indices[coming], blocks)
                column = simd.load(columns, indices[n], blocks)
                product = max(simd.dot(own, column), np.float32(SMALLEST))
                sums = simd.multiply_add(simd.full(values[n] / product, blocks), column, sums)
                if not steps:
                    predicted[n] = product
            own = simd.multiply_add(own, sums, zeros if overwrite else simd.load(expected, row, blocks))
            if steps:
                scale = 1 / (simd.dot(own, ones) + prior * rows.shape[1])
                own = simd.multiply_add(own, simd.full(scale, blocks), simd.full(prior * scale, blocks))
        simd.store(expected, row, own)


@numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _run_wide(
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    expected: np.ndarray,
    predicted: np.ndarray,
    overwrite: bool,
    start: int,
    stop: int,
) -> None:
    """Four non-zeros at a time share each reading of the row's own factors and of its sums."""
    k, zero = rows.shape[1], np.float32(0)
    sums, ratios = np.empty(k, np.float32), np.empty(4, np.float32)
    for row in range(start, stop):
        own, last = rows[row], offsets[row + 1] - 1
        if last < offsets[row] and not overwrite:
            continue
        sums[:] = 0
        for n in range(offsets[row], last + 1, 4):
            a, b = columns[indices[n]], columns[indices[min(n + 1, last)]]
            c, d = columns[indices[min(n + 2, last)]], columns[indices[min(n + 3, last)]]
            p = q = r = s = zero
            for z in range(k):
                p, q, r, s = p + own[z] * a[z], q + own[z] * b[z], r + own[z] * c[z], s + own[z] * d[z]
            for at, product in enumerate((p, q, r, s)):
                ratios[at] = 0
                if n + at <= last:
                    predicted[n + at] = max(product, np.float32(SMALLEST))
                    ratios[at] = values[n + at] / predicted[n + at]
            p, q, r, s = ratios[0], ratios[1], ratios[2], ratios[3]
            for z in range(k):
                sums[z] += p * a[z] + q * b[z] + r * c[z] + s * d[z]
        for z in range(k):
            expected[row, z] = own[z] * sums[z] + (zero if overwrite else expected[row, z])


with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process instead
    _run.enable_caching()
    _run_wide.enable_caching()
