"""Linear maps from features to several targets at once."""

from typing import Any, Self

import torch
from torch import Tensor

from mudsem_torch.errors import MudsemError
from mudsem_torch.models.part import Part

MOST_TARGETS, SCORED_ROWS = 32, 4000
PENALTIES = tuple(10 ** (step / 4) for step in range(-24, 13))  # in units of a feature's sum of squares


class Linear(Part):
    """The subclasses differ in how they fit."""

    weights: Tensor  # (features, targets)
    bias: Tensor  # (targets,)

    def __init__(self) -> None:
        super().__init__("weights", "bias")

    def fit(self, features: Any, targets: Any) -> Self:
        """Fit to (n, features) and (n, targets), on the GPU if the features or the model are on one."""
        if isinstance(features, Tensor) and features.is_cuda:
            self.to(features.device)
        features, targets = self.as_tensor(features), self.as_tensor(targets)
        targets = targets[:, None] if targets.ndim == 1 else targets
        if features.ndim != 2 or targets.ndim != 2 or len(features) != len(targets) or len(features) < 2:
            shapes = f"{tuple(features.shape)} and {tuple(targets.shape)}"
            raise MudsemError(f"features and targets need the same two or more rows, not shapes {shapes}")
        if not (features.isfinite().all() and targets.isfinite().all()):
            raise MudsemError("features and targets must be finite")
        self.weights, self.bias = (part.float().contiguous() for part in self._solve(features, targets))
        return self

    def predict(self, features: Any) -> Tensor:
        """(n, targets)"""
        features = self.as_tensor(features)
        if self.weights.ndim < 2:
            raise MudsemError(f"this {type(self).__name__} has not been fitted")
        if features.shape[1:] != self.weights.shape[:1]:
            raise MudsemError(
                f"the model takes {len(self.weights)} columns, not shape {tuple(features.shape)}"
            )
        return torch.addmm(self.bias, features, self.weights)

    def _solve(self, features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError


class Ridge(Linear):
    """Each target gets the penalty with the least leave-one-out error, from one eigendecomposition.

    More than `MOST_TARGETS` share one penalty, which is chosen on a few random mixtures of them.
    """

    def _solve(self, features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        centre, means = features.mean(0).double(), targets.mean(0).double()
        chunks = zip(features.split(1 << 14), targets.split(1 << 14), strict=True)
        gram, cross = centre.new_zeros(len(centre), len(centre)), centre.new_zeros(len(centre), len(means))
        for x, y in ((x - centre, y - means) for x, y in chunks):
            gram.addmm_(x.T, x)
            cross.addmm_(x.T, y)
        energy, axes = torch.linalg.eigh(gram)
        shrink = 1 / (energy.clamp(min=0)[:, None] + centre.new_tensor(PENALTIES) * (energy.mean() + 1e-30))
        cross, mixtures = axes.T @ cross, torch.eye(len(means), dtype=means.dtype, device=self.device)
        if shared := len(means) > MOST_TARGETS:
            mixtures = torch.randn(
                len(means), 8, generator=torch.Generator().manual_seed(0), device="cpu"
            ).to(means)
        rotated = shrink[:, :, None] * (cross @ mixtures)[:, None]  # (features, penalties, mixtures)

        step = -(-len(features) // SCORED_ROWS)
        turned = (features[::step] - centre) @ axes
        leverage = turned.square() @ shrink + 1 / len(features)
        residuals = ((targets[::step] - means) @ mixtures)[:, None] - torch.einsum(
            "nf,fpt->npt", turned, rotated
        )
        errors = (residuals / (1 - leverage).clamp(min=1e-9)[..., None]).square().sum(0)
        weights = axes @ (cross * shrink[:, (errors.sum(1, keepdim=True) if shared else errors).argmin(0)])
        return weights, means - centre @ weights


class LinearSVR(Linear):
    """scikit-learn's linear support vector regression, with Saari's cost (study VI, section 6.1)."""

    def __init__(self, cost: float = 0.001, epsilon: float = 0.1) -> None:
        super().__init__()
        self.cost, self.epsilon = cost, epsilon

    def _solve(self, features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        from sklearn import svm

        means, spreads = targets.mean(0), targets.std(0).clamp(min=1e-12)
        svr = svm.LinearSVR(C=self.cost, epsilon=self.epsilon, random_state=0, max_iter=5000)
        fitted = []
        for target in ((targets - means) / spreads).T.cpu().numpy():
            svr.fit(features.cpu().numpy(), target)
            fitted.append([*svr.coef_, *svr.intercept_])
        solution = self.as_tensor(fitted).T * spreads
        return solution[:-1], solution[-1] + means
