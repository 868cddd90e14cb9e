"""The linear part: each common tag regressed on all the others (EASE, Steck 2019)."""

from bisect import bisect_left
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.text import tag_key, terms_of
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.models.part import Part

POWER = 0.15  # of the counts: nearly all that matters is whether a tag is there
PENALTY, DROPOUT = 2, 1.5  # in units of the mean track's, and of each tag's, sum of squares


class Links(Part):
    """The penalty grows with each tag's use, as if inputs were dropped at random (Steck 2020)."""

    facts = ("keys",)
    keys: list[str]  # of the tags, ascending
    weights: Tensor  # (from, to) with a zero diagonal

    def __init__(self, max_tags: int) -> None:
        super().__init__("weights")
        self.max_tags = max_tags

    def fit(self, catalogue: Catalogue, fewest_tracks: int) -> Self:
        uses = np.bincount(catalogue.counts.indices, minlength=len(catalogue.tags))
        chosen = np.argsort(-uses, kind="stable")[: min(self.max_tags, max((uses >= fewest_tracks).sum(), 1))]
        self.keys = sorted(tag_key(catalogue.tags[tag]) for tag in chosen)
        inputs = self.inputs(catalogue).to_scipy()
        gram = self.as_tensor((inputs.T @ inputs).toarray())
        gram.diagonal().mul_(1 + DROPOUT).add_(PENALTY * float(inputs.data @ inputs.data) / len(catalogue))
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
        self.weights = (inverse / -inverse.diagonal()).fill_diagonal_(0).contiguous()
        return self

    def inputs(self, catalogue: Catalogue) -> Counts:
        """(tracks, our tags) on the CPU."""
        counts = as_counts(catalogue.counts)
        columns = torch.from_numpy(self._columns(catalogue)).index_select(0, counts.columns)
        ours = Counts(counts.offsets, columns, counts.values, len(self.keys)).keep(columns >= 0)
        return ours.with_values(ours.values**POWER)

    def holding(self, vocabulary: Vocabulary, whole: bool) -> Counts:
        """(terms, our tags) ones where a tag holds a term or, if `whole`, is that term."""
        pairs = [
            (vocabulary.numbers[term], tag)
            for tag, key in enumerate(self.keys)
            for term in ([key] if whole else terms_of(key, vocabulary.kind))
            if term in vocabulary.numbers
        ]
        places = tuple(np.array(pairs, int).reshape(-1, 2).T)
        return as_counts(sparse.csr_array((np.ones(len(pairs)), places), (len(vocabulary), len(self.keys))))

    def _columns(self, catalogue: Catalogue) -> np.ndarray:
        """Our number for each tag, or -1. Tags ascend by key, so among very many ours are looked up."""
        if len(tags := catalogue.tags) < 20 * len(self.keys):
            return np.array([self._numbers.get(key, -1) for key in catalogue.keys], np.int32)
        columns = np.full(len(tags), -1, np.int32)
        for number, key in enumerate(self.keys):
            if (at := bisect_left(tags, key, key=tag_key)) < len(tags) and tag_key(tags[at]) == key:
                columns[at] = number
        return columns

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}
