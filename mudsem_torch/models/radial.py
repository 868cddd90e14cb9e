"""Regression with a Gaussian (RBF) kernel, on standardised features."""

from itertools import product
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.models.linear import Ridge
from mudsem_torch.models.part import Part

KERNEL_ROWS = 50_000  # at most, to fit to
SVR_ROWS, GRID_ROWS = 10_000, 900
COSTS, WIDTHS = (1 / 8, 1 / 2, 2, 8), (1 / 16, 1 / 4, 1, 4)  # gamma is a width over the number of features


class Radial(Part):
    """`exp(-|(x - landmark) * stretch|^2) @ weights + bias`. The subclasses differ in how they fit."""

    stretch: Tensor  # (features,) the root of gamma; zero for a feature that is left out
    landmarks: Tensor
    weights: Tensor  # (landmarks, targets)
    bias: Tensor

    def __init__(self, seed: int = 0) -> None:
        super().__init__("stretch", "landmarks", "weights", "bias")
        self.seed = seed

    def predict(self, features: Tensor) -> Tensor:
        return torch.cat([self._kernel(part) @ self.weights + self.bias for part in features.split(4096)])

    def _kernel(self, features: Tensor) -> Tensor:
        return (
            _squared_distances(features * self.stretch, self.landmarks * self.stretch)
            .clamp_(max=60)
            .neg_()
            .exp_()
        )

    def _sample(self, features: Tensor, targets: Tensor, most: int) -> tuple[Tensor, Tensor]:
        rows = np.random.default_rng(self.seed).permutation(len(features))[:most]
        return features[rows], targets[rows]


class KernelRidge(Radial):
    """Ridge regression on Nyström's features: exact up to `size` rows, and linear in time beyond."""

    def __init__(self, seed: int = 0, size: int = 1500) -> None:
        super().__init__(seed)
        self.size = size

    def fit(self, features: Tensor, targets: Tensor) -> Self:
        features, targets = self._sample(features, targets, KERNEL_ROWS)
        self.landmarks = features[: self.size].clone()
        self.stretch = features.new_full(features.shape[1:], (0.5 / features.shape[1]) ** 0.5)
        energy, axes = torch.linalg.eigh(self._kernel(self.landmarks).double())
        kept = energy > 1e-5 * energy[-1]
        whiten = (axes[:, kept] * energy[kept].rsqrt()).float()
        ridge = Ridge().fit(self._kernel(features) @ whiten, targets)
        self.weights, self.bias = whiten @ ridge.weights, ridge.bias
        return self


class RadialSVR(Radial):
    """Saari's baseline for one target (study IV): ReliefF, then scikit-learn's SVR with a grid search."""

    def fit(self, features: Tensor, targets: Tensor) -> Self:
        from sklearn.model_selection import cross_val_score
        from sklearn.svm import SVR

        features, target = self._sample(features, targets[:, 0], SVR_ROWS)
        relevance = relief(features, target)
        used = (relevance > 0) | (relevance == relevance.max())
        mean, spread = target.mean(), target.std().clamp(min=1e-12)
        scores = ((target - mean) / spread).cpu().numpy()
        distances = (_squared_distances(*[features[:, used]] * 2) / used.sum()).cpu().numpy()

        def score(choice: tuple[float, float]) -> float:
            kernel, svr = (
                np.exp(-choice[1] * distances[:GRID_ROWS, :GRID_ROWS]),
                SVR(kernel="precomputed", C=choice[0]),
            )
            return cross_val_score(
                svr, kernel, scores[:GRID_ROWS], scoring="neg_mean_squared_error", cv=min(3, len(kernel))
            ).mean()

        cost, width = max(product(COSTS, WIDTHS), key=score)
        svr = SVR(kernel="precomputed", C=cost).fit(np.exp(-width * distances), scores)
        self.stretch, self.landmarks = used * (width / used.sum()).sqrt(), features[svr.support_]
        self.weights, self.bias = (
            self.as_tensor(svr.dual_coef_.T) * spread,
            self.as_tensor(svr.intercept_) * spread + mean,
        )
        return self


def relief(features: Tensor, target: Tensor, neighbours: int = 10) -> Tensor:
    """(features,) ReliefF for regression (Robnik-Šikonja and Kononenko 1997), from -1 to 1.

    Among near rows, how much more a feature differs where the target differs than where it does not.
    """
    both = torch.cat([features, target[:, None]], dim=1)
    both = (both - both.amin(0)) / (both.amax(0) - both.amin(0)).clamp(min=1e-30)
    asked = both[:2000]
    distances = torch.cdist(asked[:, :-1], both[:, :-1], p=1).fill_diagonal_(torch.inf)
    nearest = distances.topk(min(neighbours, len(both) - 1), largest=False).indices
    differences = (asked[:, None] - both[nearest]).abs().flatten(0, 1)
    apart, same = differences[:, -1], 1 - differences[:, -1]
    return (apart / apart.sum().clamp(min=1e-30) - same / same.sum().clamp(min=1e-30)) @ differences[:, :-1]


def _squared_distances(some: Tensor, others: Tensor) -> Tensor:
    return (
        torch.addmm(others.square().sum(1), some, others.T, alpha=-2)
        .add_(some.square().sum(1, keepdim=True))
        .clamp_(min=0)
    )
