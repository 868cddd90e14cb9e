import numpy as np
import pytest
import torch
from scipy import sparse

from mudsem_torch import MudsemError
from mudsem_torch.counts import as_counts, stack
from tests.oracles import awkward_counts

DENSE = awkward_counts()


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
        torch.tensor,
        lambda dense: torch.tensor(dense).to_sparse(),
        lambda dense: torch.tensor(dense).to_sparse_csr(),
    ],
)
def test_every_kind_of_matrix_is_taken(convert):
    np.testing.assert_array_equal(as_counts(convert(DENSE)).to_dense(), DENSE)


def test_repeats_add_up_and_stored_zeros_go_without_touching_the_input():
    matrix = sparse.csr_array((np.float32([1, 2, 0]), [1, 1, 0], [0, 2, 3]), (2, 2))
    counts = as_counts(matrix)
    assert (counts.nnz, counts.to_dense().tolist(), matrix.data.tolist()) == (1, [[0, 3], [0, 0]], [1, 2, 0])


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_bad_counts_are_refused(bad):
    with pytest.raises(MudsemError, match="finite and not negative"):
        as_counts(np.array([[1, bad]]))


def test_operations_equal_dense_ones(device):
    counts, rows = as_counts(DENSE).to(device), np.array([8, 0, 8, 3])
    other = np.random.default_rng(0).random((DENSE.shape[1], 3), np.float32)
    for ours, expected in [
        (counts.transposed().to_dense(), DENSE.T),
        (counts[5:9].to_dense(), DENSE[5:9]),
        (counts[rows].to_dense(), DENSE[rows]),
        (counts.keep(counts.values > 3).to_dense(), DENSE * (DENSE > 3)),
        (stack([chunk for _, chunk in counts.chunks(7)]).to_dense(), DENSE),
        (counts.row_sums(), DENSE.sum(1)),
        (counts @ torch.tensor(other, device=device), DENSE @ other),
    ]:
        np.testing.assert_allclose(ours.cpu(), expected, rtol=1e-5)
