"""Scores of every indexed track, for words (Levy 2012, section 5.2) or for another track."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.text import Query, parse_query
from mudsem_torch.errors import check_choice
from mudsem_torch.library.index import Index
from mudsem_torch.library.top import Best, batches, best_positive
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import CountModel, Vectors

CERTAIN = 1e6  # the count of a query's words: they are meant, so no prior should dilute them


class Ranker:
    def __init__(self, weights: Weights, index: Index) -> None:
        self.vocabulary, self.model, self.index = weights.vocabulary, weights.model, index
        self.width = len(weights.vocabulary) + (weights.codebook.width if weights.codebook else 0)

    @cached_property
    def known_terms(self) -> set[str]:
        return {*self.index.postings.terms, *self.vocabulary.terms}

    def parse(self, text: str) -> Query:
        return parse_query(text, self.known_terms, self.vocabulary.kind)

    def search(
        self, queries: Sequence[Query], method: str | None = None, without: Sequence[Query] = ()
    ) -> Tensor:
        """(queries, tracks): the model's score from 0 to 1.

        A track that has every query word scores 1 more than the geometric mean of that and of how strongly it
        has them.

        The methods are "likelihood", P(q|t) for each word of the query; "latent", the cosine between the
        track and the folded-in query; and "words", the cosine between the query and the predicted words.
        """
        scores = self._model_scores(queries, method)
        unwanted = [
            torch.tensor(self.index.postings.having(query.required), device=scores.device)
            for query in without
        ]
        for query, having in zip(without, unwanted, strict=True):
            likely = self._model_scores([query], method)[0]
            if len(having):
                scores *= 1 - 0.9 * (likely / likely[having].median().clamp(min=1e-30)).clamp_(max=1)
        for row, query in zip(scores, queries, strict=True):
            matches = self.index.postings.having(query.required)
            at = torch.tensor(matches, device=row.device)
            row[at] = self._as_matches(row[at], query, matches)
        for having in unwanted:
            scores[:, having] = 0
        return scores

    def best_matches(self, query: Query, top: int, method: str | None) -> Best | None:
        """The answer of `search`, if enough tracks have every word: then no other need be scored."""
        matches = self.index.postings.having(query.required)
        if (method or self.model.search_methods[0]) != "likelihood" or not top <= len(matches) <= len(
            self.index
        ) // 3:
            return None
        words, rows = (
            self._encode([query]).columns.long(),
            torch.tensor(matches, device=self.model.device).long(),
        )
        if "likelihood" not in self.model.search_methods or not len(words):
            return None
        scores = self._word_scores(words, rows).log_().mean(0).exp_().clamp_(max=1 - 1e-6)
        best = best_positive(self._as_matches(scores, query, matches)[None], top)
        return best._replace(items=matches[best.items])

    def _as_matches(self, scores: Tensor, query: Query, matches: np.ndarray) -> Tensor:
        strengths = torch.from_numpy(self.index.postings.strength(query.required, matches)).to(scores.device)
        return 1 + (scores.clamp(min=1e-6) * strengths).sqrt()

    def relevance(self, query: Query, method: str | None) -> Tensor:
        """(tracks,) for any of the query's words, where `search` is for all."""
        words = [Query([term], [], []) for term in query.required + query.phrases]
        return normalize(self.search(words, method), p=torch.inf).sum(0)

    def _model_scores(self, queries: Sequence[Query], method: str | None) -> Tensor:
        method = check_choice("method", method or self.model.search_methods[0], self.model.search_methods)
        scorer = {"likelihood": self._likelihood, "latent": self._latent, "words": self._words}[method]
        return scorer(self._encode(queries)).clamp_(0, 1 - 1e-6)

    def similarity(self, vectors: Vectors, catalogue: Catalogue) -> Tensor:
        """(some tracks, indexed tracks), at most 1; zero where either has no evidence."""
        return dot_products(self.model.embed(vectors), self.embeddings).clamp_(max=1)

    @cached_property
    def embeddings(self) -> Vectors:
        return self.model.embed(self.index.vectors)

    def _encode(self, queries: Sequence[Query]) -> Counts:
        numbers = self.vocabulary.numbers
        rows = [
            [numbers[term] for term in query.required + query.phrases if term in numbers] for query in queries
        ]
        columns = np.array([number for row in rows for number in row], dtype=np.int32)
        entries = np.full(len(columns), CERTAIN, np.float32), columns, np.cumsum([0, *map(len, rows)])
        return as_counts(sparse.csr_array(entries, (len(rows), self.width))).to(self.model.device)

    def _likelihood(self, queries: Counts) -> Tensor:
        """The geometric mean of P(w|t) over each query's words."""
        lengths = queries.lengths()
        if bool((lengths == 1).all()):
            return self._word_scores(queries.columns.long())
        words, columns = queries.columns.unique(return_inverse=True)
        means = Counts(queries.offsets, columns.int(), queries.spread(1 / lengths), len(words)).to_dense()
        logs = means.new_zeros(len(queries), len(self.index))
        for run in batches(len(words), len(self.index)):
            logs.addmm_(means[:, run], self._word_scores(words[run].long()).clamp_(min=1e-30).log_())
        return logs.exp_().mul_(lengths[:, None] > 0).mul_(self.index.evidence)

    def _word_scores(self, words: Tensor, rows: Tensor | None = None) -> Tensor:
        """(words, tracks) P(w|t), for all tracks or for those at some rows."""
        return self._products(self._components[words], rows)

    def _products(self, few: Tensor, rows: Tensor | None) -> Tensor:
        vectors = self._dense_vectors
        return dot_products(few, vectors if rows is None else vectors.index_select(0, rows))

    def _latent(self, queries: Counts) -> Tensor:
        assert isinstance(self.model, CountModel)
        folded = self.model.transform(queries)
        if isinstance(folded, Counts):
            return dot_products(folded, self.embeddings)
        return (normalize(folded) @ self._dense_vectors.T).div_(self._latent_norms)

    def _words(self, queries: Counts) -> Tensor:
        units = queries.with_values(queries.spread(queries.lengths().float().rsqrt()))
        return ((units @ self._components) @ self._dense_vectors.T).div_(self._word_norms)

    @cached_property
    def _components(self) -> Tensor:
        return self.model.word_components()

    @property
    def _dense_vectors(self) -> Tensor:
        assert isinstance(self.index.vectors, Tensor)
        return self.index.vectors

    @cached_property
    def _latent_norms(self) -> Tensor:
        return self._dense_vectors.norm(dim=1).clamp_(min=1e-30)

    @cached_property
    def _word_norms(self) -> Tensor:
        """The length of each track's predicted words, without making them."""
        gram = self._components.T @ self._components
        squares = [((part @ gram) * part).sum(1) for part in self._dense_vectors.split(1 << 16)]
        return torch.cat(squares).clamp_(min=1e-30).sqrt_()


def dot_products(few: Vectors, many: Vectors) -> Tensor:
    """(few, many) for dense or sparse vectors."""
    if isinstance(few, Counts) and isinstance(many, Counts):
        return _sparse_products(few, many)
    assert isinstance(few, Tensor) and isinstance(many, Tensor)
    if len(few) != 1 or len(many) < 10_000 or many.is_cuda:
        return few @ many.T
    parts = torch.get_num_threads()  # torch gives a single vector just one thread, but shares a batch out
    even = len(many) // parts * parts
    products = torch.bmm(few.expand(parts, 1, -1), many[:even].unflatten(0, (parts, -1)).mT)
    return torch.cat([products.view(1, -1), few @ many[even:].T], dim=1)


def _sparse_products(few: Counts, many: Counts) -> Tensor:
    """Where that saves room, only the columns that the few use are made dense, and one more, of zeros."""
    if few.width * len(few) >= 2 * many.nnz:
        used = few.columns.unique()
        places = used.new_full((few.width,), len(used))
        places[used] = torch.arange(len(used), dtype=used.dtype, device=used.device)
        few, many = (
            Counts(part.offsets, places.index_select(0, part.columns), part.values, len(used) + 1)
            for part in (few, many)
        )
    return (many @ few.transposed().to_dense()).T.contiguous()
