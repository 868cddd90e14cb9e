"""The primitive in plain torch: the reference, the path of small inputs, and the fallback."""

import warnings

import torch
from torch import Tensor

from mudsem_torch.counts import Counts

# A prediction never falls below this, so that a ratio or a logarithm is always finite.
SMALLEST = 1e-30

warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)", module=__name__)


def expected_counts(
    counts: Counts, rows: Tensor, columns: Tensor, add_to: Tensor | None
) -> tuple[Tensor, Tensor]:
    indices = counts.columns.long()
    pattern = torch.sparse_csr_tensor(
        counts.offsets, indices, counts.values, counts.shape, device=counts.device, check_invariants=False
    )
    predicted = torch.sparse.sampled_addmm(pattern, rows, columns.T, beta=0).values().clamp(min=SMALLEST)
    expected = counts.multiply(columns, counts.values / predicted).mul_(rows)
    return expected if add_to is None else add_to.add_(expected), predicted
