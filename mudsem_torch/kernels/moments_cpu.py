"""The groups' products in Numba: rows are read in place, and just one triangle is summed."""

import contextlib
from collections.abc import Sequence
from functools import partial

import numba
import numpy as np
from torch import Tensor
from torch.nn.functional import pad

from mudsem_torch.kernels import simd
from mudsem_torch.kernels.moments import Groups
from mudsem_torch.kernels.threads import run_all

_PANEL = 48  # columns; four rows of a product so wide stay in registers
_BLOCKS = simd.blocks_for(_PANEL)
_AT_ONCE = 128  # rows, which stay in cache while the whole panel is summed


def fill(moments: Tensor, data: Tensor, runs: Sequence[Groups]) -> None:
    """A job is one run of subsets and one panel of columns. The longest go first."""
    padded = pad(data, (0, -data.shape[1] % _PANEL)).contiguous().numpy()
    run_all(
        [
            partial(_run, padded, panel, *groups, moments[subsets].numpy())
            for panel in reversed(range(padded.shape[1] // _PANEL))
            for subsets, *groups in runs
        ]
    )


@numba.njit(nogil=True, error_model="numpy")
def _run(
    data: np.ndarray,
    panel: int,
    order: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    moments: np.ndarray,
) -> None:
    height, panels, zeros = (panel + 1) * _PANEL, data.shape[1] // _PANEL, simd.full(0, _BLOCKS)
    pieces, sums = data.reshape(-1, _PANEL), np.zeros((len(moments) * height, _PANEL), np.float32)
    stop = min(height, moments.shape[1])
    for group in range(len(offsets) - 1):
        firsts = np.flatnonzero(members[:, group]) * height
        for start in range(offsets[group], offsets[group + 1] if len(firsts) else 0, _AT_ONCE):
            rows = order[start : min(start + _AT_ONCE, offsets[group + 1])]
            for at in range(0, stop, 4):
                a = b = c = d = zeros
                for row in rows:
                    piece, four = simd.load(pieces, row * panels + panel, _BLOCKS), data[np.uint64(row), at:]
                    a = simd.multiply_add(simd.full(four[0], _BLOCKS), piece, a)
                    b = simd.multiply_add(simd.full(four[1], _BLOCKS), piece, b)
                    c = simd.multiply_add(simd.full(four[2], _BLOCKS), piece, c)
                    d = simd.multiply_add(simd.full(four[3], _BLOCKS), piece, d)
                for first in firsts:
                    for place, part in enumerate((a, b, c, d), int(first + at)):
                        total = simd.load(sums, place, _BLOCKS)
                        simd.store(sums, place, simd.multiply_add(simd.full(1, _BLOCKS), part, total))
    for subset in range(len(moments)):
        for one in range(height - _PANEL, stop):
            column = sums[subset * height :, one % _PANEL]
            for other in range(one + 1):
                moments[subset, one, other] = moments[subset, other, one] = column[other]


with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process instead
    _run.enable_caching()
