"""Features to z-scores (Saari 2015, study IV, section 3.3)."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.errors import MudsemError
from mudsem_torch.models.part import Part

CUT = 5  # standard deviations


class Standardiser(Part):
    """Z-scores cut at five. A missing value becomes the mean, and a constant feature is dropped.

    Args:
        prune: of features whose correlation distances are all below this, keep the first (study VI: 0.1).
    """

    facts = ("width",)
    width = 0
    kept: Tensor  # (d,) the columns that are used
    mean: Tensor
    spread: Tensor

    def __init__(self, prune: float = 0.0) -> None:
        super().__init__("kept", "mean", "spread")
        self.prune = prune

    def fit(self, features: Any) -> Self:
        features = self.as_tensor(features)
        self.width = features.shape[1]
        mean = features.nansum(0, dtype=torch.float64) / features.isfinite().sum(0)
        squares = torch.stack([(part - mean).square_().nansum(0) for part in features.split(8192)]).sum(0)
        spread = (squares / features.isfinite().sum(0)).sqrt()
        self.kept = (spread > 2e-7 * mean.abs()).nonzero().squeeze(1)  # more than float32's rounding
        if not len(self.kept):
            raise MudsemError(f"no feature varies among the {len(features):,} training rows")
        self.mean, self.spread = mean[self.kept].float(), spread[self.kept].float()
        if self.prune and len(self.kept) > 1:
            firsts = self._one_of_each_cluster(self.transform(features))
            self.kept, self.mean, self.spread = self.kept[firsts], self.mean[firsts], self.spread[firsts]
        return self

    def transform(self, features: Any) -> Tensor:
        features = self.as_tensor(features)
        if features.shape[1:] != (self.width,):
            wanted = f"takes {self.width} columns, not shape {tuple(features.shape)}"
            raise MudsemError(f"the model {wanted if self.width else 'has not been fitted'}")
        picked = features.index_select(1, self.kept)
        return picked.sub_(self.mean).div_(self.spread).nan_to_num_(0).clamp_(-CUT, CUT)

    def _one_of_each_cluster(self, scores: Tensor) -> list[int]:
        from scipy.cluster.hierarchy import fcluster, linkage

        distances = (1 - scores.T.double().corrcoef()).clamp_(min=0).cpu().numpy()
        tree = linkage(distances[np.triu_indices(len(distances), 1)], "complete")
        return sorted(np.unique(fcluster(tree, self.prune, "distance"), return_index=True)[1].tolist())
