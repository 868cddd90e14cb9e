"""The nearest of some units to each of many points."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import conv2d

from mudsem_torch.kernels.threads import run_all


def nearest_units(points: Tensor, units: Tensor, count: int = 1) -> Tensor:
    """(points, count) the rows of `units`, nearest first. On the CPU each thread takes whole chunks."""
    centre = units.mean(0)  # far from the origin, float32 would lose the differences
    units = units - centre
    bias, found = units.square().sum(1) / -2, points.new_empty(len(points), count, dtype=torch.long)

    def find(some: Tensor, out: Tensor) -> None:
        with torch.autocast(points.device.type, enabled=False):
            scores = _affine(some - centre, units, bias)
        if not scores.is_cpu:
            out.copy_(scores.argmax(1, keepdim=True) if count == 1 else scores.topk(count).indices)
        else:  # NumPy's argmax is vectorised, and it can write in any thread under inference mode
            out.numpy()[:] = (
                scores.numpy().argmax(1)[:, None] if count == 1 else scores.topk(count).indices.numpy()
            )

    size = max((1 << 20 if points.is_cpu else 1 << 26) // len(units), 64)
    jobs = [
        partial(find, points[at : at + size], found[at : at + size]) for at in range(0, len(points), size)
    ]
    if points.is_cpu:
        run_all(jobs)
    else:
        for job in jobs:
            job()
    return found


def _affine(rows: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """`rows @ weights.T + bias`. On AMD CPUs, torch's convolutions are twice as fast as its products."""
    if not rows.is_cpu:
        return torch.addmm(bias, rows, weights.T)
    image = rows.contiguous()[None, None].permute(0, 3, 1, 2)
    return conv2d(image, weights[:, :, None, None], bias)[0, :, 0].T
