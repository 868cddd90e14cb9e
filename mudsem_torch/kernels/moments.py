"""Second moments of many subsets of the same rows, for cross-validation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

MOST_GROUPS = 64
FEWEST_ROWS = 64  # in a group, on average
SMALL_WORK = 4e9  # multiply-adds; up to here torch takes some 20 ms, and need not wait for a compiler

_BITS = (1 << np.arange(16, dtype=np.uint16))[::-1]


class Groups(NamedTuple):
    """The rows, grouped so that a run of subsets takes or leaves each group whole."""

    subsets: slice
    order: np.ndarray  # (rows,)
    offsets: np.ndarray  # (groups + 1,) into `order`
    members: np.ndarray  # (the run's subsets, groups) true where the subset has the group


def second_moments(data: Tensor, subsets: np.ndarray) -> Tensor:
    """(subsets, columns, columns) `data.T @ data` over each subset. `subsets` is (subsets, rows), of flags.

    Rows on which several subsets agree form a group, whose product is computed once for all of them.
    """
    moments = data.new_empty(len(subsets), data.shape[1], data.shape[1])
    if data.is_cpu and data.dtype == torch.float32 and len(data) * moments.numel() > SMALL_WORK:
        from mudsem_torch.kernels.moments_cpu import fill

        fill(moments, data, list(_grouped(subsets)))
        return moments
    for run, order, offsets, members in _grouped(subsets):
        products = data.new_empty(members.shape[1], *moments.shape[1:])
        in_order = data.index_select(0, torch.from_numpy(order).to(data.device))
        for product, rows in zip(products, in_order.split(np.diff(offsets).tolist()), strict=True):
            torch.mm(rows.T, rows, out=product)
        torch.mm(torch.from_numpy(members).to(data), products.flatten(1), out=moments[run].flatten(1))
    return moments


def _grouped(subsets: np.ndarray) -> Iterator[Groups]:
    """Sort the rows by their flags in the next subsets, and take as many of those as leave few groups."""
    most, start = min(MOST_GROUPS, subsets.shape[1] // FEWEST_ROWS), 0
    while start < len(subsets):
        some = subsets[start : start + len(_BITS)]
        bits = _BITS[: len(some)]
        keys = (some * bits[:, None]).sum(0, dtype=np.uint16)
        order = keys.argsort(kind="stable")
        keys = keys[order]
        changes = keys[1:] ^ keys[:-1]
        count = max(sum(int(np.count_nonzero(changes >= bit)) < most for bit in bits), 1)
        offsets = np.r_[0, np.flatnonzero(changes >= bits[count - 1]) + 1, len(order)]
        yield Groups(slice(start, start + count), order, offsets, some[:count].take(order[offsets[:-1]], 1))
        start += count
