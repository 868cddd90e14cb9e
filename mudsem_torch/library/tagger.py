"""Suggested tags (Levy 2012, section 5.1)."""

from functools import cached_property

import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import Vectors


class Tagger:
    def __init__(self, weights: Weights) -> None:
        self.vocabulary, self.model = weights.vocabulary, weights.model

    def scores(self, vectors: Vectors, own: Counts) -> Tensor:
        """(tracks, terms): how well each term would do as a tag. Zero for the tags that a track has."""
        return self.as_new_tags(self.model.predict(vectors), own)

    def as_new_tags(self, term_scores: Tensor, own: Counts) -> Tensor:
        own = own.to(term_scores.device)
        scores = term_scores * self._tag_share
        scores[own.row_ids(), own.columns] = 0
        return scores

    @cached_property
    def _tag_share(self) -> Tensor:
        return torch.tensor(self.vocabulary.tag_share, device=self.model.device)
