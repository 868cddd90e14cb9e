"""The tags of the nearest training tracks. The reference set is capped, and frozen at training."""

from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.models.part import Part
from mudsem_torch.models.tfidf import inverse_frequency, unit_rows

REFERENCE_TRACKS, NEAREST = 5000, 50
MANY = 64  # tracks at once
POWER = 0.15  # of the counts
_PARTS = ("offsets", "columns", "values")


class Neighbours(Part):
    idf: Tensor  # (terms,)

    def __init__(self) -> None:
        super().__init__("idf", *(f"{matrix}_{part}" for matrix in ("by_term", "labels") for part in _PARTS))

    def fit(self, terms: Counts, labels: Counts) -> Self:
        """From some shuffled tracks' raw counts of terms, and the labels to suggest."""
        terms, labels = terms[:REFERENCE_TRACKS].to(self.device), labels[:REFERENCE_TRACKS].to(self.device)
        self.idf = inverse_frequency(terms)
        for name, matrix in (
            ("by_term", self._units(terms).transposed()),
            ("labels", labels.with_values(labels.values.sign())),
        ):
            for part in _PARTS:
                setattr(self, f"{name}_{part}", getattr(matrix, part).clone())
        return self

    def predict(self, terms: Counts) -> Tensor:
        """(tracks, terms) the neighbours' labels, weighted by the squares of their cosines."""
        by_term, labels = self._matrices
        units = self._units(terms.to(self.device))
        if len(units) < MANY:
            cosines = (units.to_scipy() @ by_term).toarray()
        else:  # common terms make the product dense anyway
            cosines = (self._by_track @ units.to("cpu").transposed().to_dense()).T.contiguous().numpy()
        nearest, places = (
            part.numpy()
            for part in torch.from_numpy(cosines).topk(min(NEAREST, cosines.shape[1]), sorted=False)
        )
        weights = sparse.csr_array(
            (np.square(nearest).ravel(), places.ravel(), np.arange(len(places) + 1) * places.shape[1]),
            cosines.shape,
        )
        return torch.from_numpy((weights @ labels).toarray()).to(self.device)

    def _units(self, terms: Counts) -> Counts:
        return unit_rows(terms.with_values(terms.values**POWER), self.idf)

    @cached_property
    def _by_track(self) -> Counts:
        return as_counts(self._matrices[0].T)

    @cached_property
    def _matrices(self) -> list[sparse.csr_array]:
        widths = {"by_term": len(self.get_buffer("labels_offsets")) - 1, "labels": len(self.idf)}
        return [
            Counts(**{part: self.get_buffer(f"{name}_{part}") for part in _PARTS}, width=width).to_scipy()
            for name, width in widths.items()
        ]
