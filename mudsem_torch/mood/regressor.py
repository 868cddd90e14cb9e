"""`model=regressor`: features straight to listeners' ratings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import MudsemError, check_choice, check_integer
from mudsem_torch.models.base import Fitting, OneStep
from mudsem_torch.models.linear import Ridge
from mudsem_torch.models.pls import PLS
from mudsem_torch.models.radial import KernelRidge, RadialSVR
from mudsem_torch.mood.base import FEWEST_TRACKS, MoodModel, marked, rated, rating_scale
from mudsem_torch.muswords.track_model import Features


class Regressor(MoodModel):
    """One column for each scale of the ratings.

    Args:
        method: "kernel_ridge" (RBF), "ridge", "pls", or "svr" (RBF, on the features that ReliefF keeps).
        components: of PLS; None chooses them by cross-indexing.
    """

    def __init__(self, seed: int = 0, *, method: str = "kernel_ridge", components: int | None = None) -> None:
        super().__init__()
        self.seed = check_integer("seed", seed, 0, 2**32)
        self.method = check_choice("method", method, ("kernel_ridge", "ridge", "pls", "svr"))
        self.components = None if components is None else check_integer("components", components, 1)

    def learns_from(self, catalogue: Catalogue) -> np.ndarray:
        return rated(catalogue) & catalogue.heard()

    def start_fit(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Fitting:
        if not rated(catalogue).any():
            raise MudsemError("model regressor needs data.ratings. To learn mood from tags, use model=slp")
        return OneStep(
            self, lambda: self._solve(catalogue.select(np.flatnonzero(self.learns_from(catalogue))))
        )

    def transform(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Tensor:
        scores, present = self.features.transform(catalogue)
        maps: Any = self.maps
        return marked(torch.cat([part.predict(scores) for part in maps], dim=1), present)

    def _solve(self, catalogue: Catalogue) -> dict[str, float]:
        """Scales are fitted together, unless some tracks lack some of them."""
        self.features = Features().to(self.device).fit(catalogue)
        scores, names = self.features.transform(catalogue).scores, catalogue.measures["ratings"].names
        ratings = self.as_tensor(catalogue.measures["ratings"].means())
        for name, count in zip(names, ratings.isfinite().sum(0).tolist(), strict=True):
            if count < FEWEST_TRACKS:
                raise MudsemError(
                    f"{name!r} is rated for {count} training tracks with sound; it needs {FEWEST_TRACKS}"
                )
        self.scales = dict(zip(names, map(rating_scale, ratings.T), strict=True))
        self.maps = nn.ModuleList()
        for targets in ratings.split(
            1 if self.method == "svr" or ratings.isnan().any() else len(names), dim=1
        ):
            known = targets[:, 0].isfinite()
            self.maps.append(self._new_map().to(self.device).fit(scores[known], targets[known]))
        return {}

    def _new_map(self) -> PLS | Ridge | KernelRidge | RadialSVR:
        if self.method == "pls":
            return PLS(self.components, seed=self.seed)
        if self.method == "ridge":
            return Ridge()
        return RadialSVR(self.seed) if self.method == "svr" else KernelRidge(self.seed)

    def _read(self, values: Tensor, terms: Sequence[str]) -> Tensor:
        if terms:
            raise MudsemError(
                "model regressor knows only the scales that it was trained on. For terms, use model=slp"
            )
        return values
