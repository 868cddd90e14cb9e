"""The primitive as a Triton kernel: one program a segment, and no atomics."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.kernels.reference import SMALLEST


def expected_counts(
    counts: Counts, rows: Tensor, columns: Tensor, add_to: Tensor | None
) -> tuple[Tensor, Tensor]:
    segments, k = counts.segments, rows.shape[1]
    partial = rows.new_empty(len(segments.rows), k)
    predicted = torch.empty_like(counts.values)
    constants, warps = launch_settings(k)
    tensors = (
        segments.offsets,
        segments.rows,
        counts.columns,
        counts.values,
        rows,
        columns,
        partial,
        predicted,
    )
    with torch.cuda.device_of(rows):
        segment_sums[(len(partial),)](*tensors, **constants, num_warps=warps)
    expected = segments.add_up(partial)
    return expected if add_to is None else add_to.add_(expected), predicted


def launch_settings(k: int) -> tuple[dict[str, float], int]:
    """The kernel's compile-time constants and its number of warps."""
    width = max(triton.next_power_of_2(k), 16)
    constants = {"K": k, "WIDTH": width, "STEP": max(1, min(8, 512 // width)), "FLOOR": SMALLEST}
    return constants, max(1, min(8, width // 512))


@triton.jit
def segment_sums(
    offsets: tl.tensor,
    owners: tl.tensor,
    indices: tl.tensor,
    values: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    partial: tl.tensor,
    predicted: tl.tensor,
    K: tl.constexpr,
    WIDTH: tl.constexpr,
    STEP: tl.constexpr,
    FLOOR: tl.constexpr,
) -> None:
    segment = tl.program_id(0).to(tl.int64)
    start, stop = tl.load(offsets + segment), tl.load(offsets + segment + 1)
    z = tl.arange(0, WIDTH)
    own = tl.load(rows + tl.load(owners + segment) * K + z, mask=z < K, other=0.0)
    sums = tl.zeros((STEP, WIDTH), tl.float32)
    while start < stop:
        at = start + tl.arange(0, STEP)
        inside = at < stop
        column = tl.load(indices + at, mask=inside, other=0).to(tl.int64)
        count = tl.load(values + at, mask=inside, other=0.0)
        mask = inside[:, None] & (z < K)[None, :]
        tile = tl.load(columns + column[:, None] * K + z[None, :], mask=mask, other=0.0)
        product = tl.maximum(tl.sum(tile * own[None, :], axis=1), FLOOR)
        tl.store(predicted + at, product, mask=inside)
        sums += (count / product)[:, None] * tile
        start += STEP
    tl.store(partial + segment * K + z, own * tl.sum(sums, axis=0), mask=z < K)
