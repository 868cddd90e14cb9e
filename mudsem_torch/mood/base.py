"""What the models that answer "mood" share."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.muswords.track_model import TrackModel

FEWEST_TRACKS = 10  # to fit a regression to


class MoodModel(TrackModel):
    answers = ("mood",)
    facts: ClassVar[tuple[str, ...]] = ("scales",)
    scales: dict[str, str]  # each output column, and what its numbers mean

    def read_out(self, vectors: Any, terms: Sequence[str] = ()) -> Tensor:
        """(tracks, scales and then terms), with NaN where there is no evidence.

        A vector ends in a 1 if there is evidence, so that it differs from the zeros of none.
        """
        return torch.where(vectors[:, -1:] > 0, self._read(vectors[:, :-1], terms), torch.nan)

    def _read(self, values: Tensor, terms: Sequence[str]) -> Tensor:
        raise NotImplementedError


def marked(values: Tensor, evidence: Tensor) -> Tensor:
    """The vectors of `MoodModel.read_out`."""
    return torch.where(evidence[:, None], torch.nn.functional.pad(values, (0, 1), value=1), 0)


def rated(catalogue: Catalogue) -> np.ndarray:
    ratings = catalogue.measures.get("ratings")
    return np.zeros(len(catalogue), bool) if ratings is None else ratings.present


def rating_scale(ratings: Tensor) -> str:
    known = ratings[ratings.isfinite()]
    return f"the units of the training ratings, which ran from {known.min():.3g} to {known.max():.3g}"
