"""`model=som`: a map of the catalogue's tracks."""

import inspect
from typing import Any

import numpy as np
from torch.nn.functional import normalize

from mudsem_torch.counts import Counts, from_dense, stack
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.models.base import Fitting
from mudsem_torch.models.lsa import LSA
from mudsem_torch.models.som import SelfOrganizingMap
from mudsem_torch.muswords.quantisers import memberships, on_sphere
from mudsem_torch.muswords.track_model import Features, Heard, TrackModel
from mudsem_torch.workspace import ALONE, Workspace

TAG_RANK = 40  # as for Levy's map of emotion words
NEAREST_UNITS, NEAREST_TRACKS = 64, 16


class TrackMap(TrackModel):
    """A self-organising map of the tracks' sound or, if the catalogue has none, of their tags under LSA.

    A track's vector is its share in each of its nearest units, so similar tracks cover the same part of the
    map. The arguments are those of `SelfOrganizingMap`.
    """

    answers = ("similar",)
    facts = ("reach",)
    reach: int  # a track's nearest units: enough to hold some other tracks
    __signature__ = inspect.signature(SelfOrganizingMap)

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self.map = SelfOrganizingMap(**options)

    @property
    def options(self) -> dict[str, Any]:
        return self.map.options

    def learns_from(self, catalogue: Catalogue) -> np.ndarray:
        return catalogue.heard() if catalogue.has_sound else catalogue.tagged()

    def start_fit(
        self, catalogue: Catalogue, vocabulary: Vocabulary, workspace: Workspace = ALONE
    ) -> Fitting:
        if catalogue.has_sound:
            self.features = Features().to(self.device).fit(catalogue)
        else:
            self.tags = LSA(TAG_RANK, self.map.seed).to(self.device).fit(vocabulary.encode(catalogue))
        workspace.align(self)
        points, present = self.points(catalogue, vocabulary)
        self.reach = min(
            max(NEAREST_UNITS, NEAREST_TRACKS * self.map.k // int(present.sum())), self.map.k // 2
        )
        return self.map.start_fit(points[present], workspace)

    def points(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Heard:
        """The unit vectors that the map is of."""
        if hasattr(self, "features"):
            scores, present = self.features.transform(catalogue)
            return Heard(on_sphere(scores), present)
        vectors = self.tags.transform(vocabulary.encode(catalogue))
        return Heard(normalize(vectors), vectors.any(1))

    def transform(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Counts:
        units, count = normalize(self.map.units), self.reach
        chunks = zip(*(part.split(1024) for part in self.points(catalogue, vocabulary)), strict=True)
        return stack(
            [
                from_dense(normalize(memberships(points @ units.T, count)) * present[:, None])
                for points, present in chunks
            ]
        )

    def embed(self, vectors: Any) -> Counts:
        return vectors
