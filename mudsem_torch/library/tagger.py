"""Suggested tags (Levy 2012, section 5.1)."""

from functools import cached_property

import torch
from torch import Tensor

from mudsem_torch.blend.model import Blend
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import Vectors


class Tagger:
    def __init__(self, weights: Weights) -> None:
        self.vocabulary, self.model = weights.vocabulary, weights.model

    def scores(self, vectors: Vectors, catalogue: Catalogue) -> Tensor:
        """(tracks, terms): how well each term would do as a tag. Zero for the tags that a track has."""
        own = self.vocabulary.own_labels(catalogue).to(self.model.device)
        if isinstance(self.model, Blend):
            assert isinstance(vectors, Tensor)
            return self.model.suggest(vectors, catalogue, self.vocabulary, own)
        scores = self.model.predict(vectors) * self._tag_share
        scores[own.row_ids(), own.columns] = 0
        return scores

    @cached_property
    def _tag_share(self) -> Tensor:
        return torch.tensor(self.vocabulary.tag_share, device=self.model.device)
