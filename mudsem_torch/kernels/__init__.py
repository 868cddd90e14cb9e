"""The primitive that carries the cost of EM, on three back ends that hold arithmetic only.

Those of PLS and of the map are in `moments` and `nearest`.
"""

import importlib
from importlib.util import find_spec

import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.kernels.reference import SMALLEST

__all__ = ["SMALLEST", "backend_for", "expected_counts", "normalise", "refit_rows", "shard_size"]

# Up to here torch answers in well under a millisecond, and a query need not wait for a compiler.
SMALL_NNZ = 4096
WIDEST = 384  # factors; a wider row is far past what a processor's registers hold

_MODULES = {"torch": "reference", "numba": "cpu", "triton": "cuda"}
_HAS_TRITON = find_spec("triton") is not None


def backend_for(non_zeros: int, device: torch.device) -> str:
    """Name the back end that `expected_counts` takes."""
    if non_zeros <= SMALL_NNZ:
        return "torch"
    if device.type == "cpu":
        return "numba"
    return "triton" if device.type == "cuda" and _HAS_TRITON else "torch"


def expected_counts(
    counts: Counts, rows: Tensor, columns: Tensor, add_to: Tensor | None = None, backend: str | None = None
) -> tuple[Tensor, Tensor]:
    """Share each count among k factors in proportion to `rows[i] * columns[j]`, and sum along each row.

        predicted[i, j] = rows[i] . columns[j]                       at the non-zeros only
        expected[i]     = rows[i] * sum_j counts[i, j] / predicted[i, j] * columns[j]

    `counts` is (m, n), `rows` (m, k) and `columns` (n, k), float32 on one device. Returns `expected`
    (m, k), added into `add_to` if that is given, and `predicted` (non-zeros,). The transposed counts with
    the factors swapped give the sums along each column. No array of non-zeros by k is ever made.
    """
    kernel = importlib.import_module(
        f"{__name__}.{_MODULES[backend or backend_for(counts.nnz, counts.device)]}"
    )
    return kernel.expected_counts(counts, rows.contiguous(), columns.contiguous(), add_to)


def refit_rows(
    counts: Counts, rows: Tensor, columns: Tensor, prior: float, steps: int = 1, backend: str | None = None
) -> None:
    """Replace the `rows`, so many times over, by their `expected_counts`, normalised with the `prior`."""
    backend = backend or backend_for(counts.nnz, counts.device)
    if steps > 0 and backend == "numba" and rows.shape[1] <= WIDEST and rows.is_contiguous():
        from mudsem_torch.kernels import cpu

        cpu.refit_rows(counts, rows, columns.contiguous(), prior, steps)
        return
    for _ in range(steps):
        normalise(expected_counts(counts, rows, columns, backend=backend)[0], prior, dim=1, out=rows)


def normalise(expected: Tensor, prior: float, dim: int, out: Tensor) -> Tensor:
    """Add the prior to each entry, which overwrites `expected`, and scale to a sum of one along `dim`."""
    expected += prior
    return torch.div(expected, expected.sum(dim, keepdim=True), out=out)


def shard_size(k: int, device: torch.device, by_word: bool = False) -> int:
    """How many tracks to take at a time so that their factors stay in cache.

    The sums `by_word` gather track factors at random, five times faster from cache than from memory. But they
    also read every word's factors once a shard, so their shards are larger.
    """
    on_cpu = (1_500_000 if by_word else 500_000) * min(torch.get_num_threads(), 4)
    return max((on_cpu if device.type == "cpu" else 1 << 25) // k, 2048)
