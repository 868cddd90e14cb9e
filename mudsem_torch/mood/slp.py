"""Semantic layer projection (Saari 2015, study IV, section 3.4)."""

from typing import Any, Self

from torch import Tensor

from mudsem_torch.errors import MudsemError, check_choice
from mudsem_torch.models.linear import LinearSVR
from mudsem_torch.models.part import Part
from mudsem_torch.models.pls import PLS
from mudsem_torch.models.scaling import Standardiser


class SLP(Part):
    """A map from audio features to the positions that ACT gives the same tracks from their tags.

    Args:
        regressor: "pls", with each dimension's components chosen by cross-indexing, or "svr", which is linear
            and first prunes correlated features (study VI).
    """

    def __init__(self, regressor: str = "pls", seed: int = 0) -> None:
        super().__init__()
        self.regressor, self.seed = check_choice("regressor", regressor, ("pls", "svr")), seed
        self.scaler = Standardiser(prune=0.1 if regressor == "svr" else 0)
        self.map = LinearSVR() if regressor == "svr" else PLS(seed=seed)

    def fit(self, features: Any, positions: Any) -> Self:
        """Fit to (tracks, features) and (tracks, dimensions). Tracks whose position is NaN are left out."""
        features, positions = self.as_tensor(features), self.as_tensor(positions)
        if features.ndim != 2 or positions.ndim != 2 or len(features) != len(positions):
            raise MudsemError("features and positions must be matrices with one row a track")
        known = positions.isfinite().all(1)
        self.map.fit(self.scaler.fit(features[known]).transform(features[known]), positions[known])
        return self

    def predict(self, features: Any) -> Tensor:
        """(tracks, dimensions)"""
        return self.map.predict(self.scaler.transform(features))
