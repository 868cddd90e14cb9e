"""The base of the models that read a catalogue for themselves, and not as one matrix of counts."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import MudsemError
from mudsem_torch.models.base import Fitting, Model, Vectors
from mudsem_torch.models.part import Part
from mudsem_torch.models.scaling import Standardiser
from mudsem_torch.muswords.hearing import Needs


class Heard(NamedTuple):
    scores: Tensor  # (tracks, d) z-scores; zeros where a track has no features
    present: Tensor  # (tracks,)


class Features(Part):
    """A catalogue's features by name, standardised. A track with several rows gets their mean."""

    facts = ("names",)
    names: list[str]

    def __init__(self, prune: float = 0.0) -> None:
        super().__init__()
        self.prune, self.scaler = prune, Standardiser(prune)

    def fit(self, catalogue: Catalogue) -> Self:
        measures = catalogue.measures.get("features")
        if measures is None or measures.present.sum() < 2:
            raise MudsemError(
                "this model needs sound for two or more training tracks: give data.audio or data.features"
            )
        self.names = measures.names
        self.scaler.fit(measures.means()[measures.present])
        return self

    def transform(self, catalogue: Catalogue) -> Heard:
        if "features" not in catalogue.measures:
            nothing = torch.zeros(len(catalogue), len(self.scaler.kept), device=self.device)
            return Heard(nothing, nothing.any(1))
        measures = catalogue.measures["features"].columns(self.names)
        return Heard(
            self.scaler.transform(measures.means()), torch.from_numpy(measures.present).to(self.device)
        )


class TrackModel(Model):
    listens: ClassVar[bool] = True  # whether it uses the sound, where there is any
    reads: ClassVar[str] = ""  # the kind of tag that it uses too, for messages
    features: Features

    @property
    def needs(self) -> Needs:
        return Needs(features=self.features.names if hasattr(self, "features") else ())

    def learns_from(self, catalogue: Catalogue) -> np.ndarray:
        """(tracks,) true for those that would be of use in training, and so also in testing."""
        raise NotImplementedError

    def start_fit(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Fitting:
        raise NotImplementedError

    def transform(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Vectors:
        """One vector a track, of zeros where there is no evidence."""
        raise NotImplementedError
