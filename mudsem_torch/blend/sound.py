"""The sound's part: its own directions, and a direct map into the space of the tags."""

from typing import Self

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.models.lsa import leading_axes
from mudsem_torch.models.part import Part
from mudsem_torch.models.radial import KernelRidge
from mudsem_torch.muswords.codebook import Codebook
from mudsem_torch.muswords.hearing import Needs
from mudsem_torch.muswords.quantisers import on_sphere
from mudsem_torch.muswords.track_model import Features, Heard

LANDMARKS = 512


class Sound(Part):
    """It takes features as they are, and any other kind of muswords as the roots of their shares."""

    centre: Tensor
    axes: Tensor  # (inputs, dimensions)
    source: Features | Codebook

    def __init__(self, dimensions: int, seed: int) -> None:
        super().__init__("centre", "axes")
        self.dimensions, self.seed = dimensions, seed

    @property
    def needs(self) -> Needs:
        return Needs(features=self.source.names) if isinstance(self.source, Features) else self.source.needs

    def fit(self, catalogue: Catalogue, codebook: Codebook) -> Self:
        if codebook.kind == "features":
            self.source = Features().to(self.device).fit(catalogue)
        else:
            self.source = codebook.to(self.device).fit(catalogue, self.seed)
        scores, present = self.read(catalogue)
        self.centre = scores[present].mean(0)
        self.axes = leading_axes(on_sphere(scores[present] - self.centre), self.dimensions)
        return self

    def fit_map(self, scores: Tensor, targets: Tensor) -> None:
        self.map = KernelRidge(self.seed, LANDMARKS).to(self.device).fit(scores, targets)

    def read(self, catalogue: Catalogue) -> Heard:
        if isinstance(self.source, Features):
            return self.source.transform(catalogue)
        shares = normalize(self.source.encode(catalogue).to(self.device).to_dense(), p=1)
        return Heard(shares.sqrt_() * np.sqrt(shares.shape[1]), shares.any(1))

    def directions(self, scores: Tensor) -> Tensor:
        """(tracks, dimensions) unit vectors."""
        return normalize(on_sphere(scores - self.centre) @ self.axes)
