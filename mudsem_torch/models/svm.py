"""Stacked linear support vector machines, for all labels in one batch (Saari 2015, study VI, section 6.2)."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from mudsem_torch.models.linear import Linear
from mudsem_torch.models.part import Part

FOLDS = 3
MOST_ROWS = 30_000


class LinearSVM(Linear):
    """Minimises |w|^2 / 2 plus `cost` times the squared hinge losses, by Newton-CG.

    Targets are 0 or 1. A negative's loss weighs positives / negatives, so both sides count alike.
    The bias is penalised like a weight, as in scikit-learn's `LinearSVC`.
    """

    def __init__(self, cost: float = 1.0) -> None:
        super().__init__()
        self.cost = cost

    def _solve(self, features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        rows, signs = nn.functional.pad(features, (0, 1), value=1), 2 * targets - 1
        positives = targets.sum(0)
        costs = 2 * self.cost * torch.where(targets > 0, 1, positives / (len(rows) - positives).clamp(min=1))
        energy, axes = torch.linalg.eigh((rows.T @ rows).double() / len(rows))
        rows = rows @ axes.float()  # so that the Hessian is nearly diagonal
        weights = rows.new_zeros(rows.shape[1], targets.shape[1])
        residuals = signs.clone()  # sign less decision

        def loss(weights: Tensor, residuals: Tensor) -> Tensor:
            return weights.square().sum(0) + ((residuals * signs).clamp_(min=0).square_() * costs).sum(0)

        current = loss(weights, residuals)
        for _ in range(30):
            active = costs * (residuals * signs > 0)
            diagonal = 1 + energy.float().clamp(min=0)[:, None] * active.sum(0)
            step = _conjugate_gradients(rows, active, rows.T @ (active * residuals) - weights, diagonal)
            moved, before = rows @ step, current
            for length in (1, 1 / 4, 1 / 16):  # each label takes the longest step that helps it
                reached = loss(weights + length * step, residuals - length * moved)
                taken = (reached < current) & (current == before)
                weights, residuals = weights + step * (length * taken), residuals - moved * (length * taken)
                current = torch.where(taken, reached, current)
                if (current < before).all():
                    break
            if (before - current <= 1e-4 * before).all():
                break
        weights = axes.float() @ weights
        return weights[:-1], weights[-1]


def _conjugate_gradients(rows: Tensor, active: Tensor, goal: Tensor, diagonal: Tensor) -> Tensor:
    """A few steps towards each column's solution of (I + rows' diag(active) rows) x = goal."""
    solution, direction = torch.zeros_like(goal), goal / diagonal
    size = (goal * direction).sum(0)
    for _ in range(5):
        product = torch.addmm(direction, rows.T, (rows @ direction).mul_(active))
        length = size / (direction * product).sum(0).clamp(min=1e-30)
        solution, goal = solution + length * direction, goal - length * product
        size, before = (goal.square() / diagonal).sum(0), size
        direction = goal / diagonal + size / before.clamp(min=1e-30) * direction
    return solution


class Calibrated(Part):
    """An SVM for each label, whose decisions become probabilities by Platt's sigmoid."""

    sigmoid: Tensor  # (2, labels) slopes and offsets

    def __init__(self, cost: float) -> None:
        super().__init__("sigmoid")
        self.cost, self.svm = cost, LinearSVM(cost)

    def fit_predict(self, features: Tensor, labels: Tensor) -> Tensor:
        """Fit, and return each row's probabilities from machines that did not see it."""
        decisions, folds = torch.empty_like(labels), torch.arange(len(labels), device=self.device) % FOLDS
        for left_out in (folds == fold for fold in range(FOLDS)):
            decisions[left_out] = self.svm.fit(features[~left_out], labels[~left_out]).predict(
                features[left_out]
            )
        self.svm.fit(features, labels)
        self.sigmoid = _platt(decisions, labels)
        return self._probabilities(decisions)

    def predict(self, features: Tensor) -> Tensor:
        return self._probabilities(self.svm.predict(features))

    def _probabilities(self, decisions: Tensor) -> Tensor:
        return torch.addcmul(self.sigmoid[1], decisions, self.sigmoid[0]).sigmoid_()


def _platt(decisions: Tensor, labels: Tensor) -> Tensor:
    """Logistic regression of each label on its decision. A weak prior keeps the slope near 2, and above 0."""
    share = (labels.sum(0) + 0.5) / (len(labels) + 1)
    slope, offset = torch.ones_like(share), share.logit()
    for _ in range(15):
        predicted = torch.addcmul(offset, decisions, slope).sigmoid_()
        errors, curvature = labels - predicted, predicted * (1 - predicted)
        along, across = (
            (errors * decisions).sum(0) + (2 - slope) / 2,
            errors.sum(0) + (share.logit() - offset) / 10,
        )
        a, b, c = (
            (curvature * decisions**2).sum(0) + 1 / 2,
            (curvature * decisions).sum(0),
            curvature.sum(0) + 1 / 10,
        )
        slope = (slope + ((c * along - b * across) / (a * c - b * b)).clamp(-1, 1)).clamp(min=0.1)
        offset = offset + ((a * across - b * along) / (a * c - b * b)).clamp(-1, 1)
    return torch.stack([slope, offset])


class StackedSVM(Part):
    """The second stage takes all the first's probabilities, and so learns which labels go together.

    Unlike Saari's, it learns from predictions for rows that the first stage had not seen.

    Args:
        cost: each SVM's, times the number of its inputs. Saari's 0.001 for about 100 features is the default.
    """

    centre: Tensor  # (labels,) of the first stage's log-odds

    def __init__(self, cost: float = 0.1, stages: int = 2, seed: int = 0) -> None:
        super().__init__("centre", "spread")
        self.cost, self.stages, self.seed = cost, stages, seed

    def fit(self, features: Tensor, labels: Tensor) -> Self:
        """From z-scores (n, features) and (n, labels) of 0 and 1."""
        rows = np.random.default_rng(self.seed).permutation(len(features))[:MOST_ROWS]
        features, labels = features[rows], labels[rows]
        self.first = Calibrated(self.cost / features.shape[1]).to(self.device)
        odds = self.first.fit_predict(features, labels).logit(1e-6)
        if self.stages == 2:
            self.centre, self.spread = odds.mean(0), odds.var(0).mean().sqrt().clamp(min=1e-6)
            self.second = Calibrated(self.cost / labels.shape[1]).to(self.device)
            self.second.fit_predict((odds - self.centre) / self.spread, labels)
        return self

    def predict(self, features: Tensor) -> Tensor:
        """(n, labels) probabilities."""
        first = self.first.predict(features)
        return (
            self.second.predict((first.logit(1e-6) - self.centre) / self.spread)
            if self.stages == 2
            else first
        )
