"""Three ways from rows of features to muswords. Each gives the (tracks, size) sums over a track's rows."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.counts import Counts, from_dense, stack
from mudsem_torch.data.measures import Measures
from mudsem_torch.models.gaussians import divergences
from mudsem_torch.models.part import Part
from mudsem_torch.models.scaling import Standardiser
from mudsem_torch.models.som import SelfOrganizingMap

SAMPLE = 100_000  # rows at most, to fit to
FROM_ONE_TRACK = 4  # muswords at most
SCORES_AT_ONCE = 1 << 20


class Quantiser(Part):
    """`size` is at most: a small catalogue has too few rows for it, and gets a smaller vocabulary."""

    facts = ("names",)
    measure: str
    names: list[str]
    size: int

    def fit(self, measures: Measures, seed: int) -> Self:
        rows = np.random.default_rng(seed).permutation(len(measures.values))[:SAMPLE]
        self.names = measures.names
        self._fit(self.as_tensor(measures.values[rows]), measures.owners[rows], seed)
        return self

    def encode(self, measures: Measures) -> Counts:
        return stack([from_dense(self._sparsify(sums)) for sums in self._sums(measures.columns(self.names))])

    def _sums(self, measures: Measures) -> Iterator[Tensor]:
        step = max(SCORES_AT_ONCE // self.size, 1)
        for first in range(0, max(len(measures), 1), step):
            offsets = measures.offsets[first : first + step + 1]
            sums = torch.zeros(len(offsets) - 1, self.size, device=self.device)
            for start in range(offsets[0], offsets[-1], step):
                stop = min(start + step, offsets[-1])
                scores = self._scores(self.as_tensor(measures.values[start:stop]))
                lengths = np.diff(offsets.clip(start, stop))
                one_each = len(lengths) == len(scores) and lengths.all()
                sums += (
                    scores
                    if one_each
                    else torch.segment_reduce(
                        scores, "sum", lengths=torch.from_numpy(lengths).to(self.device)
                    )
                )
            yield sums

    def _fit(self, rows: Tensor, owners: np.ndarray, seed: int) -> None:
        """`rows` come shuffled."""
        raise NotImplementedError

    def _scores(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def _sparsify(self, sums: Tensor) -> Tensor:
        return sums


class DistanceMuswords(Quantiser):
    """Sampled regions are the muswords, and a region scores 1 / (1 + KL) for each (Levy 2012, Eq. 3.3).

    Scores under `threshold` times the track's best are dropped. But a region that is itself a musword scores
    1, far above the rest, and would erase them. So the best is the best of other tracks' muswords: the fifth
    highest, since a track gives at most four, and higher scores are cut down to it. That needs no ids, so a
    copy of the audio, even re-encoded, gets the same muswords.
    """

    measure = "timbre"
    regions: Tensor  # (size, 40)

    def __init__(self, size: int = 1000, threshold: float = 0.6) -> None:
        super().__init__("regions")
        self.size, self.threshold = size, threshold

    def _fit(self, rows: Tensor, owners: np.ndarray, seed: int) -> None:
        order = np.argsort(owners, kind="stable")
        earlier_from_track = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
        self.regions = rows[np.sort(order[earlier_from_track < FROM_ONE_TRACK])[: self.size]]
        self.size = len(self.regions)

    def _scores(self, rows: Tensor) -> Tensor:
        return divergences(rows, self.regions).add_(1).reciprocal_()

    def _sparsify(self, sums: Tensor) -> Tensor:
        best = sums.topk(min(FROM_ONE_TRACK + 1, -(-self.size // 2))).values[:, -1:]
        return sums.minimum(best).mul_(sums >= self.threshold * best)


class MapMuswords(Quantiser):
    """Each standardised region counts once for its best unit on a map (Levy's VQ and rhythm muswords)."""

    def __init__(self, measure: str, size: int = 1000) -> None:
        super().__init__()
        self.measure, self.size = measure, size

    def _fit(self, rows: Tensor, owners: np.ndarray, seed: int) -> None:
        self.size = min(self.size, max(len(rows) // 8, 2))  # a unit that no two tracks share links nothing
        self.scaler = Standardiser().to(self.device).fit(rows)
        self.map = SelfOrganizingMap(self.size, seed).fit(self.scaler.transform(rows))

    def _scores(self, rows: Tensor) -> Tensor:
        best = self.map.predict(self.scaler.transform(rows))
        return rows.new_zeros(len(rows), self.size).scatter_(1, best[:, None], 1.0)


class FeatureMuswords(Quantiser):
    """For any features: sampled rows are the muswords, and a row counts for the nearest quarter."""

    measure = "features"
    anchors: Tensor  # (size, d) of unit length

    def __init__(self, size: int = 256) -> None:
        super().__init__("anchors")
        self.size = size

    def _fit(self, rows: Tensor, owners: np.ndarray, seed: int) -> None:
        self.scaler = Standardiser().to(self.device).fit(rows)
        self.anchors = on_sphere(self.scaler.transform(rows[: self.size]))
        self.size = len(self.anchors)

    def _scores(self, rows: Tensor) -> Tensor:
        return memberships(on_sphere(self.scaler.transform(rows)) @ self.anchors.T, self.size // 4)


def on_sphere(scores: Tensor) -> Tensor:
    """Z-scores as unit vectors. One constant is added first, or a single feature would keep only its sign."""
    return normalize(torch.nn.functional.pad(scores, (0, 1), value=1))


def memberships(closeness: Tensor, count: int) -> Tensor:
    """(rows, anchors) shares for about the `count` closest anchors, which fall to zero at the next one.

    The closest counts no more than the second, since it may be the row itself.
    """
    width = closeness.shape[1]
    if closeness.device.type == "cpu":  # NumPy's sort is vectorised
        ranked = torch.from_numpy(np.sort(closeness.numpy()))
    else:
        ranked = closeness.sort().values
    ceiling, floor = ranked[:, -min(2, -(-width // 2)), None], ranked[:, -min(max(count, 2) + 1, width), None]
    shares = (closeness.minimum(ceiling) - floor).clamp_(min=0)
    return normalize(shares.add_(closeness >= ceiling, alpha=1e-6), p=1)
