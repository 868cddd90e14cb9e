"""Starting a training from an earlier run's aspects, with whatever vocabulary the data has now."""

from typing import Any

import numpy as np
import torch

from mudsem_torch.blend.model import Blend
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import MudsemError
from mudsem_torch.library import Library
from mudsem_torch.models.aspect import AspectModel
from mudsem_torch.pipeline.settings import Settings


def check_fit(earlier: Library, settings: Settings) -> int:
    """Return the earlier model's k, if it can start one with these settings."""
    model = earlier.model
    if not isinstance(model, AspectModel | Blend) or not len(earlier.weights.vocabulary):
        raise MudsemError("start_from takes a run of model aspect or blend that was trained with tags")
    if (settings.model, settings.k or model.k) != (earlier.weights.name, model.k):
        raise MudsemError(f"to start from that run, set model={earlier.weights.name} k={model.k}")
    return model.k


def trained_on(earlier: Library, catalogue: Catalogue) -> np.ndarray:
    """(tracks,) true for those that the earlier model learnt from, which cannot now be held out."""
    return np.isin(catalogue.digests(), earlier.weights.learnt_from)


def hand_over(earlier: Library, model: Any, vocabulary: Vocabulary) -> None:
    """Give each aspect model its forerunner's P(w|z), with zeros for the new terms."""
    rows = [earlier.weights.vocabulary.numbers.get(term, -1) for term in vocabulary.terms]
    if max(rows, default=-1) < 0:
        raise MudsemError("the earlier run knows none of these terms")
    old, new = (
        part.space.models if isinstance(part, Blend) else [part] for part in list[Any]([earlier.model, model])
    )
    for forerunner, successor in zip(old, new, strict=True):
        successor.warm_start = torch.nn.functional.pad(forerunner.word_given_aspect, (0, 0, 0, 1))[rows]
