"""Non-negative matrix factorisation, by Lee and Seung's multiplicative updates."""

import math

import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.errors import LARGEST_K, check_choice, check_integer, check_number
from mudsem_torch.kernels import backend_for, expected_counts, shard_size
from mudsem_torch.models.base import FactorModel, Fitting, Halves
from mudsem_torch.models.clustering import clustered_start, start_sample
from mudsem_torch.models.tfidf import inverse_frequency, unit_rows
from mudsem_torch.workspace import Workspace

FLOOR = 1e-12  # keeps factors clear of zero, which they could never leave, and of denormals


class NMF(FactorModel):
    """Factor the unit-length tf-idf rows as `vectors @ components.T`, with both non-negative.

    Args:
        k: the rank.
        loss: "frobenius" (half the squared error) or "kl" (generalised Kullback-Leibler divergence).
        max_passes, tolerance: stop when a pass lowers the loss by less than this share of it.
        fold_in_steps: updates of a track's vector in `transform`.
    """

    idf: Tensor  # (words,)

    def __init__(
        self,
        k: int = 100,
        seed: int = 0,
        *,
        loss: str = "frobenius",
        max_passes: int = 200,
        tolerance: float = 1e-4,
        fold_in_steps: int = 50,
    ) -> None:
        super().__init__("components", "idf")
        self.k = check_integer("k", k, 1, LARGEST_K)
        self.seed = check_integer("seed", seed, 0, 2**32)
        self.loss = check_choice("loss", loss, ("frobenius", "kl"))
        self.max_passes = check_integer("max_passes", max_passes, 1)
        self.tolerance = check_number("tolerance", tolerance, 0)
        self.fold_in_steps = check_integer("fold_in_steps", fold_in_steps, 1)

    def update(self, matrix: Counts, own: Tensor, other: Tensor, steps: int = 1) -> Tensor:
        """Improve `own` in place with `other` fixed, and return the loss before the last step."""
        values = matrix.values
        if self.loss == "kl":
            totals = other.sum(0)
            for _ in range(steps):
                mass = own.sum(0).double() @ totals.double()
                expected, predicted = expected_counts(matrix, own, other)
                torch.div(expected, totals, out=own).clamp_(min=FLOOR)
            return mass + (values.xlogy(values / predicted) - values).sum(dtype=torch.float64)
        target, gram = matrix @ other, other.T @ other
        for step in range(steps):
            reached = own @ gram
            if step == steps - 1:
                loss = (own * (reached / 2 - target)).sum(dtype=torch.float64)
            own.mul_(target).div_(reached.clamp_(min=FLOOR**2)).clamp_(min=FLOOR)
        return loss + values.square().sum(dtype=torch.float64) / 2

    def backend(self, counts: Counts) -> str:
        return backend_for(counts.nnz, self.device) if self.loss == "kl" else "torch"

    def _start_fit(self, counts: Counts, validation: Halves | None, workspace: Workspace) -> Fitting:
        self.idf = inverse_frequency(counts)
        return _Updates(self, unit_rows(counts, self.idf))

    def _transform(self, counts: Counts) -> Tensor:
        vectors = self.components.new_ones(len(counts), self.k)
        for rows, chunk in unit_rows(counts, self.idf).chunks(shard_size(self.k, self.device)):
            self.update(chunk, vectors[rows], self.components, self.fold_in_steps)
        return vectors.mul_(counts.lengths()[:, None] > 0)


class _Updates(Fitting):
    saved = ("vectors", "last_loss")
    model: NMF

    def __init__(self, model: NMF, matrix: Counts) -> None:
        super().__init__(model, model.max_passes)
        self.matrix, self.transposed = matrix, matrix.transposed()
        generator = torch.Generator().manual_seed(model.seed)
        model.components = clustered_start(
            matrix[start_sample(matrix, model.k, generator)], model.k, generator
        )
        self.vectors = model.components.new_ones(len(matrix), model.k)
        self.last_loss = math.inf

    def _step(self) -> dict[str, float]:
        model = self.model
        model.update(self.matrix, self.vectors, model.components)
        loss = float(model.update(self.transposed, model.components, self.vectors))
        self.converged = self.last_loss - loss < model.tolerance * abs(loss)
        self.last_loss = loss
        return {"train/loss": loss}

    def finish(self) -> None:
        """Fix the scale, which the loss leaves free, so that cosines between vectors mean something."""
        self.model.components = torch.nn.functional.normalize(self.model.components, dim=0)
