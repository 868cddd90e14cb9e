"""An index with tracks added or removed. The weights, and every other track's vector, stay as they were."""

import logging
from typing import NamedTuple

import numpy as np
import torch

from mudsem_torch.counts import Counts, stack
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.merging import merge
from mudsem_torch.data.split import ADDED
from mudsem_torch.errors import MudsemError, some
from mudsem_torch.library.asking import unused
from mudsem_torch.library.index import Index, Postings, has_evidence
from mudsem_torch.library.weights import Weights
from mudsem_torch.muswords.hearing import Needs, listen

log = logging.getLogger(__name__)


class Added(NamedTuple):
    new: int
    changed: int
    unknown_tags: list[str]  # they are kept, and found by exact match, but say nothing to the model


def with_tracks(weights: Weights, index: Index, tracks: Catalogue) -> tuple[Index, Added]:
    old, needs = index.catalogue, weights.needs
    regions = [*needs.regions, *["gaussian"] * ("gaussian" in old.measures)]
    tracks = listen(tracks, Needs(regions, needs.features), weights.model.device)
    for cause in unused(weights, tracks):
        log.warning("%s", cause)
    catalogue, in_old, in_new = merge(old, tracks)
    touched = catalogue.select(np.flatnonzero(in_new >= 0)).compact()
    fresh = weights.fold_in(touched)
    if lacking := touched.tracks["track"].filter((~has_evidence(fresh)).cpu().numpy()).to_pylist():
        log.warning(
            "there is no evidence for track %s: no %s that the model knows", some(lacking), weights.evidence
        )

    if isinstance(fresh, Counts) or isinstance(index.vectors, Counts):
        assert isinstance(fresh, Counts) and isinstance(index.vectors, Counts)
        vectors: Counts | torch.Tensor = stack([index.vectors, fresh])
    else:
        vectors = torch.cat([index.vectors, fresh])
    vectors = vectors[np.where(in_new >= 0, len(old) + in_new, in_old)]
    parts = np.append(index.parts, np.int8(ADDED))[in_old]
    added = Added(
        len(catalogue) - len(old),
        len(old) + len(tracks) - len(catalogue),
        weights.vocabulary.unknown_tags(tracks),
    )
    return Index(
        catalogue, parts, vectors, Postings.of(catalogue, weights.vocabulary.kind), edited=True
    ), added


def without_tracks(weights: Weights, index: Index, rows: list[int]) -> Index:
    if not len(kept := np.delete(np.arange(len(index)), rows)):
        raise MudsemError("that would remove every track")
    catalogue = index.catalogue.select(kept).without_unused_tags()
    return Index(
        catalogue,
        index.parts[kept],
        index.vectors[kept],
        Postings.of(catalogue, weights.vocabulary.kind),
        edited=True,
    )
