"""Latent semantic analysis (Levy 2012, section 2.5)."""

import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.errors import LARGEST_K, check_flag, check_integer
from mudsem_torch.models.base import FactorModel, Fitting, Halves, OneStep
from mudsem_torch.models.tfidf import inverse_frequency, unit_rows
from mudsem_torch.workspace import Workspace


def leading_axes(rows: Tensor, count: int) -> Tensor:
    """(columns, at most `count`) the directions in which some dense rows are longest."""
    return torch.linalg.eigh((rows.T @ rows).double()).eigenvectors.flip(1)[:, :count].float()


class LSA(FactorModel):
    """A truncated SVD of the tf-idf matrix, N ~ U S V', by randomised subspace iteration.

    `components` is V, and `transform` gives q V, so a training track lands on its own row of U S. (Levy's
    Eq. 2.6 divides by S as well, and lands elsewhere.) Components beyond the matrix's rank are zero.

    Args:
        k: the rank.
        normalise: scale each track to unit length first, so that well-tagged tracks do not set the axes.
        iterations: of the subspace; more is closer to the exact SVD.
    """

    idf: Tensor  # (words,)
    singular_values: Tensor  # (k,)

    def __init__(self, k: int = 100, seed: int = 0, *, normalise: bool = True, iterations: int = 6) -> None:
        super().__init__("components", "idf", "singular_values")
        self.k = check_integer("k", k, 1, LARGEST_K)
        self.seed = check_integer("seed", seed, 0, 2**32)
        self.normalise = check_flag("normalise", normalise)
        self.iterations = check_integer("iterations", iterations, 1)

    def word_shares(self) -> Tensor:
        """Squared loadings, since the loadings have signs."""
        return self.word_components().square()

    def predict(self, vectors: Tensor) -> Tensor:
        """From at most a third as many components as columns, since all would just repeat a track's own."""
        rank = max(len(self.components) // 3, 1)
        scores = vectors[:, :rank] @ self.word_components()[:, :rank].T
        return scores.masked_fill_(scores.abs() < 1e-5 * vectors.norm(dim=1, keepdim=True), 0)  # rounding

    def _start_fit(self, counts: Counts, validation: Halves | None, workspace: Workspace) -> Fitting:
        return OneStep(self, lambda: self._solve(counts))

    def _transform(self, counts: Counts) -> Tensor:
        return self._weigh(counts) @ self.components

    def _weigh(self, counts: Counts) -> Counts:
        if self.normalise:
            return unit_rows(counts, self.idf)
        return counts.with_values(counts.values * self.idf[counts.columns])

    def _solve(self, counts: Counts) -> dict[str, float]:
        self.idf = inverse_frequency(counts)
        matrix = self._weigh(counts)
        transposed = matrix.transposed()
        size = min(self.k + max(10, self.k // 4), *matrix.shape)
        generator = torch.Generator().manual_seed(self.seed)
        basis = torch.randn(matrix.width, size, generator=generator, device="cpu").to(self.device)
        for _ in range(self.iterations):
            basis = torch.linalg.qr(transposed @ (matrix @ basis)).Q

        gram = basis.T.double() @ (transposed @ (matrix @ basis)).double()
        energy, rotation = (part.flip(-1)[..., : self.k] for part in torch.linalg.eigh(gram))
        within_rank = energy > 1e-6 * energy[0]
        axes = basis @ (rotation * within_rank).float()
        axes *= axes.gather(0, axes.abs().argmax(0, keepdim=True)).sign()  # the largest loading is positive
        missing = 0, self.k - len(energy)
        self.components = torch.nn.functional.pad(axes, missing).contiguous()
        self.singular_values = torch.nn.functional.pad((energy * within_rank).abs().sqrt().float(), missing)
        return {"train/energy_explained": float(energy.sum() / matrix.values.double().square().sum())}
