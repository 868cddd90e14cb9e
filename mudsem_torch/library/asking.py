"""The tracks that a query is about, indexed or new, with their vectors; and why some have none."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mudsem_torch.blend.model import Blend
from mudsem_torch.data.building import build_catalogue
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.measures import NumericRows
from mudsem_torch.data.tags_table import taggings_of
from mudsem_torch.data.text import tag_key
from mudsem_torch.errors import MudsemError, near_spellings, some
from mudsem_torch.library.index import Index, has_evidence
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import CountModel, Vectors
from mudsem_torch.muswords.hearing import listen

NEW_TRACK = ("tags", "audio", "features")

Tracks = Iterable[str] | Catalogue | None  # some indexed tracks, new ones, or all

log = logging.getLogger(__name__)


class Asked(NamedTuple):
    catalogue: Catalogue
    vectors: Vectors
    rows: np.ndarray | None  # in the index


def ask(weights: Weights, index: Index, tracks: Tracks, strict: bool, may_all_lack: bool = False) -> Asked:
    """Tracks with no evidence get a warning or, if `strict` or if they are new and all lack it, an error."""
    causes = []
    if isinstance(tracks, Catalogue):
        catalogue = listen(tracks, weights.needs, weights.model.device)
        asked = Asked(catalogue, weights.fold_in(catalogue), None)
        causes = unused(weights, catalogue)
    elif tracks is None:
        asked = Asked(index.catalogue, index.vectors, np.arange(len(index)))
    else:
        rows = np.array([index.catalogue.row_of(track) for track in many("tracks", tracks)], dtype=int)
        asked = Asked(index.catalogue.select(rows), index.vectors[rows], rows)

    lacking = asked.catalogue.tracks.filter((~has_evidence(asked.vectors)).cpu().numpy())
    if len(lacking) < len(asked.catalogue):
        for cause in causes:
            log.warning("%s", cause)
        causes = []
    if not len(lacking):
        return asked
    hopeless = (
        asked.rows is None and len(lacking) == len(asked.catalogue) and (bool(causes) or not may_all_lack)
    )
    if "audio_status" in lacking.column_names:
        causes += [
            f"its audio is {status}" for status in lacking["audio_status"].drop_null().unique().to_pylist()
        ]
    cause = "; ".join(causes) or f"no {weights.evidence} that the model knows"
    refuse(
        f"there is no evidence for track {some(lacking['track'].to_pylist())}: {cause}", strict or hopeless
    )
    return asked


def new_track(weights: Weights, tags: Any = (), audio: Any = None, features: Any = None) -> Catalogue:
    name, paths, rows = "new", {}, []
    if audio is not None:
        if not isinstance(audio, str | os.PathLike) or not (path := Path(audio).expanduser()).is_file():
            raise MudsemError(f"audio must be the path of a file, not {audio!r}")
        paths = {name: str(path.absolute())}
    if features is not None:
        if not weights.needs.features:
            raise MudsemError(_takes(weights, "features"))
        named = features.to_dict() if hasattr(features, "to_dict") else features
        names = list(map(str, named) if isinstance(named, Mapping) else weights.needs.features)
        try:
            values = np.array(
                list(named.values()) if isinstance(named, Mapping) else named, np.float32, ndmin=2
            )
        except (TypeError, ValueError):
            raise MudsemError("features must be numbers: a list of them, or a mapping from names") from None
        if values.shape[1:] != (len(names),) or np.isinf(values).any():
            raise MudsemError(
                f"the model takes {len(names)} finite features, not an array of shape {values.shape}"
            )
        rows = [NumericRows(names, [name], np.zeros(len(values), int), values)]
    return build_catalogue([taggings_of(name, tags)], {"path": paths}, {"features": rows})


def many(name: str, values: Iterable[str]) -> Iterable[str]:
    if isinstance(values, str):
        raise MudsemError(f"{name} must be a list of texts, not the one text {values!r}")
    return values


def with_spellings(unknown: list[str], known: list[str]) -> str:
    named = ", ".join(f"{word!r}{near_spellings(tag_key(word), known)}" for word in unknown[:5])
    return named + (f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else "")


def refuse(message: str, strict: bool) -> None:
    if strict:
        raise MudsemError(message)
    log.warning("%s", message)


def refuse_unmapped(catalogue: Catalogue, answered: np.ndarray, strict: bool) -> None:
    """Say why the tracks that have sound got no tags, from a model with no map from the one to the other."""
    left = catalogue.tracks["track"].filter(catalogue.heard() & ~np.isin(np.arange(len(catalogue)), answered))
    if len(left):
        cause = "too few training tracks had both tags and sound"
        refuse(
            f"there are no tags to suggest for {some(left.to_pylist())}: {cause}", strict or not len(answered)
        )


def unused(weights: Weights, catalogue: Catalogue) -> list[str]:
    """What the model ignores of some new tracks."""
    causes = []
    if isinstance(weights.model, CountModel | Blend) and (
        unknown := weights.vocabulary.unknown_tags(catalogue)
    ):
        causes.append(f"the model does not know {with_spellings(unknown, weights.vocabulary.terms)}")
    if catalogue.has_audio and not weights.needs:
        causes.append(_takes(weights, "audio"))
    if "features" in catalogue.measures and not weights.needs.features:
        causes.append(_takes(weights, "features"))
    return causes


def _takes(weights: Weights, given: str) -> str:
    trained = "on audio" if weights.needs else "with no sound"
    return f"the model was trained {trained}, so it cannot use {given}"
