"""The primitive as one fused Numba kernel. Each row has one writer, so threads cannot change a result."""

import contextlib
from functools import partial
from itertools import pairwise

import numba
import numpy as np
import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.kernels.reference import SMALLEST
from mudsem_torch.kernels.threads import run_all

_JOBS_PER_THREAD = 4  # runs of short rows take longer than runs of long ones
_LEAST_WORK = 1 << 19  # multiply-adds a job


def expected_counts(
    counts: Counts, rows: Tensor, columns: Tensor, add_to: Tensor | None
) -> tuple[Tensor, Tensor]:
    expected = torch.empty_like(rows) if add_to is None else add_to
    predicted = torch.empty_like(counts.values)
    tensors = counts.offsets, counts.columns, counts.values, rows, columns, expected, predicted
    arguments = *(tensor.numpy() for tensor in tensors), add_to is None

    jobs = max(1, min(_JOBS_PER_THREAD * torch.get_num_threads(), counts.nnz * rows.shape[1] // _LEAST_WORK))
    cuts = np.searchsorted(counts.offsets.numpy(), np.arange(jobs) * counts.nnz // jobs).tolist()
    run_all([partial(_run, *arguments, *run) for run in pairwise([*cuts, len(counts)])])
    return expected, predicted


@numba.njit(nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
def _run(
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
    """Four non-zeros at a time: their loads overlap, which is over twice as fast as one at a time."""
    k = rows.shape[1]
    zero, smallest = np.float32(0), np.float32(SMALLEST)
    sums = np.zeros(k, np.float32)
    for row in range(start, stop):
        first, last = offsets[row], offsets[row + 1] - 1
        for n0 in range(first, last + 1, 4):
            # Past the row's end the last non-zero stands in, with a ratio of zero.
            n1, n2, n3 = min(n0 + 1, last), min(n0 + 2, last), min(n0 + 3, last)
            c0, c1 = np.uint32(indices[n0]), np.uint32(indices[n1])
            c2, c3 = np.uint32(indices[n2]), np.uint32(indices[n3])
            p0 = p1 = p2 = p3 = zero
            for z in range(k):
                own = rows[row, z]
                p0 += own * columns[c0, z]
                p1 += own * columns[c1, z]
                p2 += own * columns[c2, z]
                p3 += own * columns[c3, z]
            p0, p1, p2, p3 = max(p0, smallest), max(p1, smallest), max(p2, smallest), max(p3, smallest)
            predicted[n3], predicted[n2], predicted[n1], predicted[n0] = p3, p2, p1, p0
            r0 = values[n0] / p0
            r1 = values[n1] / p1 if n1 > n0 else zero
            r2 = values[n2] / p2 if n2 > n1 else zero
            r3 = values[n3] / p3 if n3 > n2 else zero
            for z in range(k):
                sums[z] += (
                    r0 * columns[c0, z] + r1 * columns[c1, z] + r2 * columns[c2, z] + r3 * columns[c3, z]
                )
        if overwrite:
            for z in range(k):
                expected[row, z] = rows[row, z] * sums[z]
                sums[z] = zero
        elif first <= last:
            for z in range(k):
                expected[row, z] += rows[row, z] * sums[z]
                sums[z] = zero


with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process instead
    _run.enable_caching()
