"""Forward and backward wrapper selection (Saari 2015, study I, section VI-B)."""

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.evaluation.selection.classifiers import Classifier


def stratified_folds(labels: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """(rows,) each class dealt evenly, at random."""
    order = random.permutation(len(labels))
    assigned = np.empty(len(labels), int)
    assigned[order[labels[order].argsort(kind="stable")]] = np.arange(len(labels)) % folds
    return assigned


def rank_features(
    kind: type[Classifier], features: Tensor, labels: Tensor, folds: np.ndarray, forward: bool
) -> tuple[list[int], np.ndarray]:
    """The features from best to worst, and the cross-validated accuracy of each number of the best.

    Each step adds, or drops, the feature that leaves the best accuracy; of equals, the first.
    """
    classes, sign = int(labels.max()) + 1, 1 if forward else -1
    masks = [torch.from_numpy(folds == fold).to(labels.device) for fold in np.unique(folds)]
    machines = [kind(features[~mask], labels[~mask], features[mask], classes) for mask in masks]
    current = [machine.parts.sum(0) * (not forward) for machine in machines]

    def accuracy(sums: list[Tensor]) -> Tensor:
        hits = [
            machine.predict(part) == labels[mask]
            for machine, part, mask in zip(machines, sums, masks, strict=True)
        ]
        return torch.stack([part.double().mean(1) for part in hits]).mean(0).round(decimals=10)

    candidates, order = list(range(features.shape[1])), []
    scores = [] if forward else [float(accuracy([total[None].clone() for total in current]))]
    while len(candidates) > (not forward):
        at = torch.tensor(candidates, device=labels.device)
        found = accuracy(
            [
                machine.parts.index_select(0, at).mul_(sign).add_(total)
                for machine, total in zip(machines, current, strict=True)
            ]
        )
        order.append(candidates.pop(int(found.argmax())))
        scores.append(float(found.max()))
        for machine, total in zip(machines, current, strict=True):
            total.add_(machine.parts[order[-1]], alpha=sign)
    return (order + candidates)[::sign], np.array(scores[::sign])
