"""The part of a library that training makes and nothing changes."""

from dataclasses import dataclass
from typing import Any

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import MudsemError
from mudsem_torch.models import MODELS
from mudsem_torch.models.base import Model, Vectors


@dataclass(frozen=True, eq=False)
class Weights:
    settings: dict[str, Any]  # the arguments of `train` that give this model again
    vocabulary: Vocabulary
    model: Model

    @property
    def name(self) -> str:
        return self.settings["model"]

    def fold_in(self, catalogue: Catalogue) -> Vectors:
        """One vector a track, of zeros where the model knows nothing about it."""
        return self.model.transform(self.vocabulary.encode(catalogue))

    def require(self, query: str) -> None:
        if query not in self.model.answers:
            able = ", ".join(name for name, kind in MODELS.items() if query in kind.answers)
            raise MudsemError(f"model {self.name} cannot answer {query!r}. These models can: {able}")
