"""The saved step from a catalogue's sound to counts of muswords."""

from collections.abc import Callable
from typing import Self

from torch import nn

from mudsem_torch.counts import Counts, beside, no_counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.errors import MudsemError
from mudsem_torch.models.part import Part
from mudsem_torch.muswords.hearing import Needs
from mudsem_torch.muswords.quantisers import DistanceMuswords, FeatureMuswords, MapMuswords, Quantiser

KINDS = ("distance", "vq", "rhythm", "distance_rhythm", "vq_rhythm", "features")


class Codebook(Part):
    """Each track with sound gets the same `total` count, so that a long track does not drown its tags."""

    def __init__(
        self, kind: str, total: float = 1.0, size: int | None = None, threshold: float = 0.6
    ) -> None:
        super().__init__()
        self.kind, self.total, self.size, self.threshold = kind, total, size, threshold
        sized = {"size": size} if size else {}
        makers: dict[str, Callable[[], Quantiser]] = {
            "distance": lambda: DistanceMuswords(threshold=threshold, **sized),
            "vq": lambda: MapMuswords("timbre", **sized),
            "rhythm": lambda: MapMuswords("rhythm", **sized),
            "features": lambda: FeatureMuswords(**sized),
        }
        self.parts = nn.ModuleList(makers[name]() for name in kind.split("_"))

    @property
    def quantisers(self) -> list[Quantiser]:
        return [part for part in self.parts if isinstance(part, Quantiser)]

    @property
    def width(self) -> int:
        return sum(quantiser.size for quantiser in self.quantisers)

    @property
    def needs(self) -> Needs:
        if self.kind == "features":
            return Needs(features=self.quantisers[0].names)
        return Needs(regions=[quantiser.measure for quantiser in self.quantisers])

    def fit(self, catalogue: Catalogue, seed: int) -> Self:
        for quantiser in self.quantisers:
            measures = catalogue.measures[quantiser.measure]
            if len(measures.values) < 2:
                raise MudsemError(
                    f"muswords need two or more training tracks with sound, not {measures.present.sum()}. "
                    "To train on the tags alone, set scale=0"
                )
            quantiser.fit(measures, seed)
        return self

    def encode(self, catalogue: Catalogue) -> Counts:
        """(tracks, width) on the CPU."""
        parts = []
        for quantiser in self.quantisers:
            if quantiser.measure not in catalogue.measures or not self.total:
                parts.append(no_counts(len(catalogue), quantiser.size))
                continue
            counts = quantiser.encode(catalogue.measures[quantiser.measure]).to("cpu")
            parts.append(
                counts.with_values(
                    counts.values * counts.spread(self.total / len(self.parts) / counts.row_sums())
                )
            )
        return beside(parts)
