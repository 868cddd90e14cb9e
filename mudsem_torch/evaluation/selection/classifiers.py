"""Three classifiers that rest on a sum over features, so that every subset of a step is one batch."""

from itertools import combinations

import numpy as np
import torch
from torch import Tensor

NEIGHBOURS = 10


class Classifier:
    """Made for some training rows and some rows to classify, all standardised."""

    parts: Tensor  # (features, ...) a subset's statistic is the sum of its features' parts

    def __init__(self, training: Tensor, labels: Tensor, asked: Tensor, classes: int) -> None:
        self.labels, self.classes = labels, classes
        self.parts = self._parts(training.T.contiguous(), asked.T.contiguous())

    def predict(self, sums: Tensor) -> Tensor:
        """(subsets, asked) from (subsets, ...) sums, which it may overwrite. Ties go to the first class."""
        raise NotImplementedError

    def _parts(self, training: Tensor, asked: Tensor) -> Tensor:
        raise NotImplementedError


class NearestNeighbours(Classifier):
    """The vote of the ten nearest."""

    def _parts(self, training: Tensor, asked: Tensor) -> Tensor:
        return (asked[:, :, None] - training[:, None]).square_()

    def predict(self, sums: Tensor) -> Tensor:
        count = min(NEIGHBOURS, sums.shape[2])
        if sums.is_cuda:
            nearest = self.labels[sums.topk(count, largest=False).indices]
        else:  # with each row's class in its distance's last bits, NumPy's vectorised partition does it all
            keys, mask = sums.numpy().view(np.int64), (1 << self.classes.bit_length()) - 1
            keys &= ~mask
            keys |= self.labels.numpy()
            keys.partition(count - 1)
            nearest = torch.from_numpy(keys[..., :count] & mask)
        votes = nearest.new_zeros(*nearest.shape[:2], self.classes)
        return votes.scatter_add_(2, nearest, torch.ones_like(nearest)).argmax(2)


class KernelBayes(Classifier):
    """Naive Bayes with a Gaussian of width 1 / sqrt(n) on a class's n rows (John and Langley 1995)."""

    def _parts(self, training: Tensor, asked: Tensor) -> Tensor:
        densities = []
        for members in (training[:, self.labels == label] for label in range(self.classes)):
            size = members.shape[1]
            densities.append(
                ((asked[:, :, None] - members[:, None]).square() * (-size / 2)).logsumexp(2)
                - np.log(size) / 2
            )
        return torch.stack(densities, dim=2)

    def predict(self, sums: Tensor) -> Tensor:
        return (sums + torch.bincount(self.labels, minlength=self.classes).log()).argmax(2)


class PairwiseSVM(Classifier):
    """The vote of a linear SVM for each pair of classes, with cost 1 and squared hinge loss."""

    def _parts(self, training: Tensor, asked: Tensor) -> Tensor:
        return torch.cat([training, asked], dim=1)[:, :, None] * training[:, None]

    def predict(self, sums: Tensor) -> Tensor:
        known = len(self.labels)
        votes = sums.new_zeros(len(sums), sums.shape[1] - known, self.classes)
        for one, other in combinations(range(self.classes), 2):
            rows = ((self.labels == one) | (self.labels == other)).nonzero().squeeze(1)
            kernel, signs = sums[:, :, rows] + 1, (self.labels[rows] == one).to(sums) * 2 - 1
            wins = (kernel[:, known:] @ _dual_weights(kernel[:, rows], signs))[..., 0] > 0
            votes[..., one] += wins
            votes[..., other] += ~wins
        return votes.argmax(2)


def _dual_weights(kernels: Tensor, signs: Tensor) -> Tensor:
    """Newton's method: ridge regression on the rows that lie inside the margin, until those stay the same."""
    weights, inside = kernels.new_zeros(*kernels.shape[:2], 1), torch.ones_like(kernels[..., :1])
    open_ = torch.arange(len(kernels), device=kernels.device)
    for _ in range(20):
        system = kernels * inside * inside.mT
        system.diagonal(dim1=1, dim2=2).add_(0.5)
        weights[open_] = solved = torch.cholesky_solve(signs[:, None] * inside, torch.linalg.cholesky(system))
        now = ((kernels @ solved) * signs[:, None] < 1).to(kernels)
        if not (changed := (now != inside).any(1)[:, 0]).any():
            break
        open_, kernels, inside = open_[changed], kernels[changed], now[changed]
    return weights


CLASSIFIERS: dict[str, type[Classifier]] = {
    "knn": NearestNeighbours,
    "bayes": KernelBayes,
    "svm": PairwiseSVM,
}
