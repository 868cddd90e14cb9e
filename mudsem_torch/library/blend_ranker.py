"""The blend's scores of every indexed track, which draw on the index's tags as well as its vectors."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mudsem_torch.blend.model import Blend, Factors
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.library.ranker import Ranker
from mudsem_torch.models.base import Vectors

LINKS_WEIGHT = 0.7  # against the space, for a word that the linear model has
OWN_WORD = 0.1  # added for a word that the track has, in a query of which it lacks others


class BlendRanker(Ranker):
    model: Blend

    def similarity(self, vectors: Vectors, catalogue: Catalogue) -> Tensor:
        assert isinstance(vectors, Tensor)
        model, width = self.model, vectors.shape[1] - len(Factors._fields)
        weight = model.tags_weight if len(self.vocabulary) else 0
        scores = self._products(
            torch.nn.functional.pad(vectors[:, :width] * (1 - weight), (0, len(Factors._fields))), None
        )
        if weight and catalogue.counts.nnz:
            shared = self._shared_terms(catalogue.compact()).mul_(
                Factors(*vectors[:, width:].T).tags[:, None] * weight
            )
            scores.addcmul_(shared, self._factors.tags)
        return scores.clamp_(max=1)

    def _shared_terms(self, catalogue: Catalogue) -> Tensor:
        """(tracks, indexed tracks) the dot products of their tf-idf, through the postings."""
        postings, terms = self.index.postings, catalogue.lexicon(self.vocabulary.kind).terms
        known = [at for at, term in enumerate(terms) if term in postings.numbers]
        asked = self.model.tfidf(catalogue, self.vocabulary)
        asked = asked.with_values(
            asked.values * self.model.term_weights(terms, self.vocabulary)[asked.columns]
        )
        lists = self._by_term[[postings.numbers[terms[at]] for at in known]]
        np.sqrt(lists.data, out=lists.data)
        weights = asked.to_scipy()[:, known]
        products = (lists.T @ weights.toarray()[0])[None] if len(asked) == 1 else (weights @ lists).toarray()
        return torch.from_numpy(products).to(self.model.device)

    def _word_scores(self, words: Tensor, rows: Tensor | None = None) -> Tensor:
        model, to_words, postings = self.model, self.model.space.to_words[words], self.index.postings
        scores = self._products(
            torch.nn.functional.pad(to_words, (0, self._dense_vectors.shape[1] - to_words.shape[1])), rows
        )
        at = None if rows is None else rows.cpu().numpy()
        space, links, linked_share, openness = self._scales if at is None else self._scales[:, at]
        inputs = self._inputs if at is None else self._inputs[at]
        offsets, holders, found = (
            self._holding.indptr,
            self._holding.indices,
            scores.clamp_(min=0).cpu().numpy(),
        )
        for row, word in zip(found, words.tolist(), strict=True):
            row *= space
            if len(tags := holders[offsets[word] : offsets[word + 1]]):
                row *= 1 - LINKS_WEIGHT * linked_share
                row += LINKS_WEIGHT * links * (inputs @ self._links[:, tags].sum(1)).clip(0)
            row += 1e-5
            row *= openness
            having = postings.having([self.vocabulary.terms[word]])
            row[having if at is None else np.isin(at, having, kind="table")] += OWN_WORD
        return torch.from_numpy(found).to(model.device)

    @cached_property
    def _factors(self) -> Factors:
        return Factors(*self._dense_vectors[:, -len(Factors._fields) :].T.contiguous())

    @cached_property
    def _scales(self) -> np.ndarray:
        """(4, tracks) three of the factors, and the share that the linear model can stand in for."""
        space, links, _, openness = (factor.cpu().numpy() for factor in self._factors)
        return np.stack([space, links, links * self._inputs.sum(1), openness])

    @cached_property
    def _inputs(self) -> sparse.csr_array:
        return self.model.links.inputs(self.index.catalogue).to_scipy()

    @cached_property
    def _links(self) -> np.ndarray:
        return self.model.links.weights.cpu().numpy()

    @cached_property
    def _holding(self) -> sparse.csr_array:
        return self.model.links.holding(self.vocabulary, whole=False).to_scipy()

    @cached_property
    def _by_term(self) -> sparse.csr_array:
        postings = self.index.postings
        offsets = postings.offsets.astype(np.int32) if len(postings.rows) < 2**31 else postings.offsets
        return sparse.csr_array(
            (postings.strengths, postings.rows, offsets), (len(postings.terms), len(self.index))
        )
