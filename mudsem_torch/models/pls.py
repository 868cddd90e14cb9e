"""Partial least squares for every split, target and number of components at once."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.errors import check_flag, check_integer
from mudsem_torch.kernels.moments import second_moments
from mudsem_torch.models.cross_indexing import cross_index
from mudsem_torch.models.linear import Linear

INDEXED_ROWS = 50_000  # at most, to choose the number of components on


class PLS(Linear):
    """PLS regression, with the predictions of scikit-learn's `PLSRegression`.

    It works on second moments (Dayal and MacGregor 1997, algorithm 2), so the rows are read just once.

    Args:
        components: None chooses each target's number, up to `max_components`, by cross-indexing over
            `repeats` splits into halves, each used both ways (Saari 2015, study IV).
        joint: the targets share their components. Saari fits each by itself.
    """

    facts = ("chosen",)
    chosen: list[int]  # each target's number of components

    def __init__(
        self,
        components: int | None = None,
        *,
        joint: bool = False,
        max_components: int = 30,
        repeats: int = 50,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.components = None if components is None else check_integer("components", components, 1)
        self.joint = check_flag("joint", joint)
        self.max_components = check_integer("max_components", max_components, 1)
        self.repeats, self.seed = check_integer("repeats", repeats, 1), check_integer("seed", seed, 0)

    def cross_validate(self, features: Any, targets: Any, training: Any) -> Tensor:
        """(splits, max_components, targets) the mean squared error on the rows that each split leaves out.

        `training` is (splits, rows), true for the rows to fit to. With many more rows than features, this
        works in float32, to about five digits; `fit` always works in float64.
        """
        features, targets = self.as_tensor(features), self.as_tensor(targets)
        tall = len(features) > 20 * features.shape[1]
        data, width = _joined(features, targets, torch.float32 if tall else torch.float64), features.shape[1]
        training = np.asarray(training.cpu() if isinstance(training, Tensor) else training, dtype=bool)
        size = max((1 << 23) // data.shape[1] ** 2, 2)
        everything, errors = np.ones((1, len(data)), bool), []
        for start in range(0, len(training), size):
            some = training[start : start + size]
            whole, moments = second_moments(data, np.r_[everything, some]).split([1, len(some)])
            paths = _fit(moments, width, self.max_components, self.joint)
            residuals = paths.residual_maps().flatten(2)
            left_out = moments.neg_().add_(whole)
            errors.append(((left_out @ residuals) * residuals).sum(1) / left_out[:, -1, -1:])
        return torch.cat(errors).unflatten(1, (self.max_components, -1))

    def _solve(self, features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        self.chosen = (
            [self.components] * targets.shape[1] if self.components else self._choose(features, targets)
        )
        data = _joined(features, targets, torch.float64)
        paths = _fit((data.T @ data)[None], features.shape[1], max(self.chosen), self.joint)
        picked = [count - 1 for count in self.chosen], list(range(targets.shape[1]))
        weights = paths.weights[0][:, picked[0], picked[1]]
        return weights, targets.double().mean(0) - features.double().mean(0) @ weights

    def _choose(self, features: Tensor, targets: Tensor) -> list[int]:
        if len(features) < 4:
            return [1] * targets.shape[1]
        random = np.random.default_rng(self.seed)
        rows = random.permutation(len(features))[:INDEXED_ROWS]
        halves = random.permuted(np.tile(np.arange(len(rows)) % 2 == 0, (self.repeats, 1)), axis=1)
        errors = self.cross_validate(
            features[rows], targets[rows], np.stack([halves, ~halves], 1).reshape(-1, len(rows))
        )
        if self.joint:
            errors = (errors / targets.var(0).clamp(min=1e-30)).mean(2, keepdim=True).expand_as(errors)
        return [
            round(cross_index(-curves).sizes.mean())
            for curves in errors.permute(2, 0, 1).double().cpu().numpy()
        ]


def _joined(features: Tensor, targets: Tensor, dtype: torch.dtype) -> Tensor:
    """The centred features and targets, and a column of ones."""
    data = torch.cat([features, targets.reshape(len(features), -1), features[:, :1]], dim=1).to(dtype)
    data -= data[0].clone()  # first, so that a constant becomes exactly zero
    data -= data.mean(0)
    data[:, -1] = 1
    return data


class _Paths(NamedTuple):
    weights: Tensor  # (splits, features, components, targets), on the features' own scales
    means: Tensor  # (splits, features + targets)

    def residual_maps(self) -> Tensor:
        """(splits, features + targets + 1, components, targets): a row of `_joined` to its errors."""
        splits, width, count, targets = self.weights.shape
        bias = self.means[:, None, width:] - torch.einsum("sf,sfct->sct", self.means[:, :width], self.weights)
        own = -torch.eye(targets, dtype=bias.dtype, device=bias.device)[:, None].expand(splits, -1, count, -1)
        return torch.cat([self.weights, own, bias[:, None]], dim=1)


def _fit(moments: Tensor, width: int, count: int, joint: bool) -> _Paths:
    """Each split standardises by its own rows. Components past the rank add nothing."""
    tiny = 1e-12 if moments.dtype == torch.float64 else 1e-6
    means = moments[:, -1, :-1] / moments[:, -1, -1:]
    squares = moments.diagonal(dim1=1, dim2=2)[:, :-1]
    centred = squares - means * moments[:, -1, :-1]
    scales = torch.where(centred > 10 * tiny * squares, centred.rsqrt(), 0)
    covariance = torch.addcmul(
        moments[:, :width, :-1], means[:, :width, None], moments[:, -1:, :-1], value=-1
    )
    covariance.mul_(scales[:, :width, None]).mul_(scales[:, None])
    gram, cross = covariance[..., :width], covariance[..., width:].mT.contiguous()  # cross: (splits, t, f)

    lanes = 1 if joint else cross.shape[1]  # sets of components
    rotations, loadings = (cross.new_zeros(len(cross), lanes, count, width) for _ in range(2))
    steps = []
    for number in range(count):
        direction = torch.linalg.eigh(cross @ cross.mT).eigenvectors[..., -1:].mT @ cross if joint else cross
        length = direction.norm(dim=2, keepdim=True)
        direction = direction * torch.where(length > tiny, 1 / length, 0)
        overlaps = (loadings[:, :, :number] * direction[:, :, None]).sum(3, keepdim=True)
        rotation = direction - (overlaps * rotations[:, :, :number]).sum(2)
        projected = rotation @ gram
        energy = (projected * rotation).sum(2, keepdim=True)
        inverse = torch.where(energy > tiny, 1 / energy, 0)
        target_loadings = (cross * rotation).sum(2, keepdim=True) * inverse
        cross = cross - target_loadings * projected
        rotations[:, :, number], loadings[:, :, number] = rotation, projected * inverse
        steps.append(target_loadings * rotation)
    spreads = centred[:, width:].clamp(min=0).sqrt()
    weights = torch.stack(steps).cumsum(0).permute(1, 3, 0, 2)
    return _Paths(weights * scales[:, :width, None, None] * spreads[:, None, None], means)
