"""Gaussians with diagonal covariance, each held as one row: its means, then its variances.

A window of 27 frames is too few for a full covariance of 20 coefficients.
"""

import torch
from torch import Tensor

VARIANCE_FLOOR = 1.0  # added to each, in squared decibels, so that a steady tone is not infinitely far away


def fit_gaussians(frames: Tensor) -> Tensor:
    """(n, frames, d) to (n, 2d)."""
    variances, means = torch.var_mean(frames, dim=1, correction=0)
    return torch.cat([means, variances], dim=1)


def paired_divergence(one: Tensor, other: Tensor) -> Tensor:
    """(n,) the symmetrised Kullback-Leibler divergence of each pair of rows (Levy 2012, Eq. 3.1)."""
    left, right, constant = _factors(one, other)
    return ((left * right).sum(1) - constant).clamp_(min=0).float()


def divergences(some: Tensor, others: Tensor) -> Tensor:
    """(some, others) the same for all pairs, as one matrix product."""
    left, right, constant = _factors(some, others)
    return (left @ right.T).sub_(constant).clamp_(min=0).float()


def _factors(one: Tensor, other: Tensor) -> tuple[Tensor, Tensor, int]:
    """The divergence is (v1 + m1^2 - 2 m1 m2 + m2^2) / 2 v2, plus the same with 1 and 2 swapped, less d."""

    def sides(gaussians: Tensor) -> tuple[Tensor, Tensor]:
        means, variances = gaussians.double().chunk(2, dim=1)
        variances = variances + VARIANCE_FLOOR
        offset = (means.square() / variances).sum(1, keepdim=True)
        sample = torch.cat([variances + means.square(), -2 * means, torch.ones_like(offset)], dim=1)
        return sample, torch.cat([1 / variances, means / variances, offset], dim=1) / 2

    return torch.cat(sides(one), dim=1), torch.cat(sides(other)[::-1], dim=1), one.shape[1] // 2
