"""The part of a library that lists its tracks."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.models.base import Vectors


@dataclass(frozen=True, eq=False)
class Postings:
    """The tracks that have each term. All terms are here, so a word too rare for the model is still found."""

    terms: list[str]
    offsets: np.ndarray  # (terms + 1,)
    rows: np.ndarray  # ascending within each term
    strengths: np.ndarray  # beside the rows: the count over that of the track's strongest term

    @classmethod
    def of(cls, catalogue: Catalogue, kind: str) -> "Postings":
        lexicon = catalogue.lexicon(kind)
        by_track = catalogue.term_counts(kind)
        filled = np.flatnonzero(lengths := np.diff(by_track.indptr))
        strengths = np.maximum.reduceat(by_track.data, by_track.indptr[filled]).repeat(lengths[filled])
        np.divide(by_track.data, strengths, out=strengths)
        by_term = sparse.csr_array((strengths, by_track.indices, by_track.indptr), by_track.shape).tocsc()
        used = np.flatnonzero(np.diff(by_term.indptr))
        offsets = np.r_[by_term.indptr[used], by_term.nnz].astype(np.int64)
        rows = by_term.indices.astype(np.int32, copy=False)
        return cls([lexicon.terms[term] for term in used], offsets, rows, by_term.data)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    def having(self, terms: list[str]) -> np.ndarray:
        """The rows of the tracks that have all the terms."""
        if not terms or any(term not in self.numbers for term in terms):
            return self.rows[:0]
        numbers = [self.numbers[term] for term in terms]
        lists = sorted((self.rows[self.offsets[at] : self.offsets[at + 1]] for at in numbers), key=len)
        return reduce(lambda few, many: few[many.take(many.searchsorted(few), mode="clip") == few], lists)

    def strength(self, terms: list[str], rows: np.ndarray) -> np.ndarray:
        """The geometric mean of the terms' strengths, on tracks that have them all."""
        product = np.ones(len(rows), np.float32)
        for at in (self.numbers[term] for term in terms if len(rows)):
            listed = slice(self.offsets[at], self.offsets[at + 1])
            places = slice(None) if len(terms) == 1 else self.rows[listed].searchsorted(rows)
            product *= self.strengths[listed][places] ** (1 / len(terms))
        return product


@dataclass(frozen=True, eq=False)
class Index:
    """Every track: the held-out and the untagged ones too."""

    catalogue: Catalogue
    parts: np.ndarray  # (tracks,) each track's part of the split; see `split.PARTS`
    vectors: Vectors
    postings: Postings
    edited: bool = False  # since training, by adding or removing tracks

    def __len__(self) -> int:
        return len(self.catalogue)

    @cached_property
    def evidence(self) -> Tensor:
        return has_evidence(self.vectors)


def has_evidence(vectors: Vectors) -> Tensor:
    """(tracks,) false where the model knows nothing about a track."""
    return vectors.lengths() > 0 if isinstance(vectors, Counts) else vectors.norm(dim=1) > 0
