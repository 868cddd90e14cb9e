"""The affective circumplex transformation (Saari 2015, study II, sections 3 and 4)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.errors import MudsemError, check_choice, check_integer, near_spellings, some
from mudsem_torch.models.mds import classical_mds, non_metric_mds, principal_points, procrustes
from mudsem_torch.models.part import Part
from mudsem_torch.models.tfidf import inverse_frequency
from mudsem_torch.mood.references import Reference, read_reference
from mudsem_torch.mood.terms import Terms, built_in

AXES = {"valence": (1, 0), "arousal": (0, 1), "tension": (-(0.5**0.5), 0.5**0.5)}
METHODS = ("pmi", "svd_mds", "svd", "mds", "norms")
FEWEST_ANCHORS = 3


class TooFewAnchors(MudsemError):
    """The terms cannot be placed on the circumplex."""


class ACT(Part):
    """Mood terms, placed by how they go together, in a space whose first axes are valence and arousal.

    Args:
        k: the rank of the SVD.
        dimensions: of the space.
        method: how the terms are laid out, before Procrustes analysis fits the layout to the reference.
            "svd_mds" is Saari's: non-metric MDS of their cosines in a rank k SVD of tf-idf. "svd" and "mds"
            take just one of those steps, and "norms" takes the reference itself. "pmi" compares the terms by
            their pointwise mutual information with all others, which is steadier when tags are sparse,
            and then bends the layout towards the reference.
    """

    facts = ("terms", "anchors", "stress", "misfit")
    terms: list[str]
    anchors: dict[str, list[float]]  # the terms that the reference has, with their places in it
    stress: float  # of the MDS
    misfit: float  # of the anchors
    positions: Tensor  # (terms, dimensions)
    idf: Tensor  # (terms,) zero for a term that could not be placed

    def __init__(self, k: int = 16, *, dimensions: int = 3, method: str = "pmi") -> None:
        super().__init__("positions", "idf")
        self.k = check_integer("k", k, 2)
        self.dimensions = check_integer("dimensions", dimensions, 2, 100)
        self.method = check_choice("method", method, METHODS)

    def fit(self, counts: Any, terms: Sequence[str], reference: Any = "russell") -> Self:
        """Fit to (tracks, terms) counts. `reference` is as for `read_reference`."""
        counts, self.terms = as_counts(counts).to(self.device), list(terms)
        if counts.width != len(self.terms):
            raise MudsemError(f"there are {len(self.terms):,} terms for {counts.width:,} columns")
        known = _places(self.terms, read_reference(reference))
        linked = counts[(counts.lengths() > (self.method != "norms")).nonzero().squeeze(1)]
        placed = np.flatnonzero(linked.rows_per_column().cpu().numpy())
        placed = placed[np.isin(placed, list(known))] if self.method == "norms" else placed
        self.anchors = {self.terms[term]: known[term][:2] for term in placed.tolist() if term in known}
        self._check_anchors(placed)

        idf, self.stress, self.misfit = inverse_frequency(counts), 0.0, 0.0
        if self.method == "norms":
            points = np.array(
                [[*known[term], *[0] * self.dimensions][: self.dimensions] for term in placed.tolist()]
            )
        else:
            layout, cosines = self._lay_out(counts if self.method == "pmi" else linked, idf, placed)
            anchors = np.flatnonzero(np.isin(placed, list(known)))
            targets = np.array(list(self.anchors.values()))
            points, self.misfit = procrustes(layout, anchors, targets)
            if self.method == "pmi":
                uses = counts.rows_per_column().cpu().numpy()[placed]
                points[:, :2] += _pull(cosines, anchors, uses[anchors], targets - points[anchors, :2])
        self.positions, self.idf = idf.new_zeros(len(idf), self.dimensions), torch.zeros_like(idf)
        self.positions[placed], self.idf[placed] = self.as_tensor(points), idf[placed]
        return self

    def transform(self, counts: Any) -> Tensor:
        """(tracks, dimensions) the centre of mass of the tf-idf of each track (Eq. 2); NaN with none."""
        counts = as_counts(counts).to(self.device)
        if counts.width != len(self.idf):
            raise MudsemError(
                f"the model was fitted to {len(self.idf):,} terms, but was given {counts.width:,}"
            )
        sums = counts @ (torch.nn.functional.pad(self.positions, (0, 1), value=1) * self.idf[:, None])
        return sums[:, :-1] / sums[:, -1:]

    def predict(self, counts: Any, scales: Sequence[str] = tuple(AXES)) -> Tensor:
        """(tracks, scales) for any of valence, arousal, tension and the terms."""
        return self.transform(counts) @ self.directions(scales)

    def directions(self, scales: Sequence[str]) -> Tensor:
        """(dimensions, scales) unit vectors: along an axis, or towards a term (Eq. 5)."""
        columns = []
        for name in scales:
            if name in AXES:
                columns.append(self.positions.new_tensor([*AXES[name], *[0] * (self.dimensions - 2)]))
            elif name in self.placed:
                columns.append(normalize(self.positions[self.terms.index(name)], dim=0))
            else:
                hint = near_spellings(name, self.placed) or f". It has {some(self.placed, 30)}"
                raise MudsemError(f"the model has no mood term {name!r}{hint}")
        return torch.stack(columns, dim=1)

    @property
    def placed(self) -> list[str]:
        return [term for term, weight in zip(self.terms, self.idf.tolist(), strict=True) if weight > 0]

    @property
    def scales(self) -> list[str]:
        """All that `predict` takes."""
        return [*AXES, *self.placed]

    def _lay_out(self, counts: Counts, idf: Tensor, placed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The terms' points and their cosines. The SVD comes from the terms' small Gram matrix."""
        values = (
            torch.ones_like(counts.values) if self.method == "pmi" else counts.values * idf[counts.columns]
        )
        matrix = counts.with_values(values).to_scipy()[:, placed].astype(np.float64)
        gram = (matrix.T @ matrix).toarray()
        if self.method == "pmi":
            profiles = np.log((gram + 1) / (np.outer(gram.sum(1), gram.sum(0)) / gram.sum() + 1))
            gram = (profiles - profiles.mean(0)) @ (profiles - profiles.mean(0)).T
        rank = {"svd": self.dimensions, "mds": len(placed)}.get(self.method, self.k)
        vectors = principal_points(gram, rank)
        units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
        cosines = (units @ units.T).clip(max=1)
        if self.method == "pmi":
            vectors = classical_mds(np.sqrt(1 - cosines), self.dimensions)
        elif self.method != "svd":
            vectors, self.stress = non_metric_mds(1 - cosines, self.dimensions)
        return vectors, cosines

    def _check_anchors(self, placed: np.ndarray) -> None:
        points = np.array(list(self.anchors.values()))
        if len(points) < FEWEST_ANCHORS or np.linalg.matrix_rank(points - points[0], tol=0.05) < 2:
            others = [self.terms[term] for term in placed if self.terms[term] not in self.anchors]
            raise TooFewAnchors(
                f"too few anchor words: the circumplex needs {FEWEST_ANCHORS} mood terms, not in a line, "
                "that the reference has and that share tracks with other terms. "
                f"Found: {some(self.anchors) or 'none'}; not in the reference: {some(others, 10) or 'none'}. "
                "Give a table of word, valence and arousal as model.reference, "
                "or your own mood words as model.moods"
            )


def _pull(cosines: np.ndarray, anchors: np.ndarray, uses: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Move the anchors most of the way to the reference, and their neighbours along, by kernel regression.

    A rigid fit can leave "sad" on the positive side, since listeners use it beside "mellow". An anchor on few
    tracks has an uncertain place, and pulls less.
    """
    kernel = np.exp((cosines[:, anchors] - 1) / 0.3)
    return kernel @ np.linalg.solve(kernel[anchors] + np.diag(0.3 + 6 / uses), misses)


def _places(terms: list[str], reference: Reference) -> dict[int, list[float]]:
    """The reference's point for each term that it has: as that very word, or else in another form."""
    forms, by_word = (
        Terms().fit(built_in("moods")),
        {word.casefold(): point for word, point in reference.items()},
    )
    by_form = {
        forms.number(word): point
        for word, point in reversed(by_word.items())
        if forms.number(word) is not None
    }
    found = {
        at: by_word.get(term.casefold(), by_form.get(forms.number(term))) for at, term in enumerate(terms)
    }
    return {at: list(map(float, point)) for at, point in found.items() if point is not None}
