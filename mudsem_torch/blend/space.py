"""The dense part: one space made of several aspect models and LSA."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from mudsem_torch.counts import Counts
from mudsem_torch.models.aspect import AspectModel
from mudsem_torch.models.lsa import LSA, leading_axes
from mudsem_torch.models.part import Part

SIZES = (
    0.16,
    0.25,
    0.4,
    1,
)  # of the aspect models, as shares of k: few aspects find genres, and many, styles
LSA_SIZE, LSA_WEIGHT = 0.24, 0.5


class Space(Part):
    """The models' unit vectors side by side, cut down to k dimensions, for quick queries."""

    axes: Tensor  # (all dimensions, k)
    to_words: Tensor  # (words, k) a linear stand-in for the mean of the models' P(w|t)

    def __init__(self, k: int, seed: int, max_passes: int) -> None:
        super().__init__("axes", "to_words")
        self.k, self.seed, self.max_passes = k, seed, max_passes
        self.parts = nn.ModuleList(
            AspectModel(max(round(share * k), min(k, 4)), (seed + 1000 * at) % 2**32, max_passes=max_passes)
            for at, share in enumerate(SIZES)
        )
        self.lsa = LSA(max(round(LSA_SIZE * k), min(k, 4)), seed, iterations=3)

    @property
    def models(self) -> list[Any]:
        return list(self.parts)

    def finish(self, weighted: Counts, raw: Counts) -> None:
        """Once the aspect models are fitted, learn the rest from some tracks."""
        self.lsa.fit(raw)
        aspects = [model.transform(weighted) for model in self.models]
        joined = self._joined(aspects, raw)
        self.axes = leading_axes(joined, self.k)
        vectors = normalize(joined @ self.axes)
        shares = torch.cat(
            [model.less_prior(part) for model, part in zip(self.models, aspects, strict=True)], dim=1
        )
        gram = (vectors.T @ vectors).double()
        gram.diagonal().add_(1e-4 * len(vectors) / self.k)
        to_aspects = torch.linalg.solve(gram, (vectors.T @ shares).double()).float()
        self.to_words = (
            torch.cat([model.components for model in self.models], dim=1) @ to_aspects.T / len(SIZES)
        )

    def transform(self, weighted: Counts, raw: Counts) -> Tensor:
        """(tracks, k) unit vectors. LSA takes the raw counts, which stress a track's strongest tags."""
        return normalize(self._joined([model.transform(weighted) for model in self.models], raw) @ self.axes)

    def _joined(self, aspects: list[Tensor], raw: Counts) -> Tensor:
        parts = [model.embed(part) for model, part in zip(self.models, aspects, strict=True)]
        return torch.cat(
            [*parts, normalize(self.lsa.transform(raw)) * (LSA_WEIGHT * len(parts)) ** 0.5], dim=1
        )
