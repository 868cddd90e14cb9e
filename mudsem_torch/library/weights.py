"""The part of a library that training makes and nothing changes."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mudsem_torch.blend.model import Blend
from mudsem_torch.counts import Counts, beside
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import MudsemError
from mudsem_torch.library.registry import MODELS, AnyModel
from mudsem_torch.models.base import Vectors
from mudsem_torch.muswords.codebook import Codebook
from mudsem_torch.muswords.hearing import Needs
from mudsem_torch.muswords.track_model import TrackModel

_OF_WORDS = ("search", "annotate", "aspects")


@dataclass(frozen=True, eq=False)
class Weights:
    settings: dict[str, Any]  # the arguments of `train` that give this model again
    vocabulary: Vocabulary
    model: AnyModel
    codebook: Codebook | None = None
    learnt_from: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # see `Catalogue.digests`

    @property
    def name(self) -> str:
        return self.settings["model"]

    @property
    def answers(self) -> list[str]:
        return [query for query in self.model.answers if len(self.vocabulary) or query not in _OF_WORDS]

    @property
    def needs(self) -> Needs:
        """What the model takes from a track's sound."""
        if isinstance(self.model, TrackModel):
            return self.model.needs
        return self.codebook.needs if self.codebook else Needs()

    @property
    def evidence(self) -> str:
        """What a track must have, for messages."""
        tags = self.model.reads if isinstance(self.model, TrackModel) else "tag"
        return " or ".join(filter(None, [tags, "sound" * bool(self.needs)])) or "tag"

    def encode(self, catalogue: Catalogue) -> Counts:
        """(tracks, terms and then muswords)"""
        return beside(
            [part.encode(catalogue) for part in (self.vocabulary, self.codebook) if part is not None]
        )

    def fold_in(self, catalogue: Catalogue) -> Vectors:
        """One vector a track, of zeros where the model knows nothing about it."""
        if isinstance(self.model, TrackModel):
            return self.model.transform(catalogue, self.vocabulary)
        return self.model.transform(self.encode(catalogue))

    def weighing_audio(self, weight: float) -> "Weights":
        """With the sound as this share of the evidence. Tensors are shared."""
        if isinstance(self.model, Blend) and self.needs:
            model = copy(self.model)
            model.audio_weight = weight
            return replace(self, model=model)
        if self.codebook is None:
            raise MudsemError(
                f"audio_weight needs a tag model trained with sound, and this {self.name} is not"
            )
        codebook = copy(self.codebook)
        codebook.total *= weight / max(1 - weight, 1e-4) / self.settings["scale"]
        return replace(self, codebook=codebook)

    def require(self, query: str) -> None:
        if query not in self.model.answers:
            able = ", ".join(name for name, kind in MODELS.items() if query in kind.answers)
            raise MudsemError(f"model {self.name} cannot answer {query!r}. These models can: {able}")
        if query not in self.answers:
            raise MudsemError(
                f"this run cannot answer {query!r}: it was trained with no tags. It can answer 'similar'"
            )
