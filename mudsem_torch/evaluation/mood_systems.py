"""The systems that the mood protocol compares: the model, the model with a part changed, and peers."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import rank_within_rows
from mudsem_torch.errors import MudsemError
from mudsem_torch.evaluation.mood_baselines import baselines
from mudsem_torch.library.weights import Weights
from mudsem_torch.mood.base import MoodModel, rated
from mudsem_torch.mood.by_genre import GenreMood
from mudsem_torch.mood.from_sound import LayerMood
from mudsem_torch.mood.from_tags import Reading, TagMood
from mudsem_torch.pipeline import Job, Settings

ANALYSES = ("baselines", "thinning", "weights")
KEPT_TERMS = (1, 2, 4, 8)
PEERS: dict[str, dict[str, Any]] = {"ridge": {"method": "ridge"}, "pls_2": {"method": "pls", "components": 2}}
IN_RATING_UNITS = ("regressor", *PEERS)


def refit(settings: dict[str, Any], training: Catalogue, device: torch.device) -> Weights:
    """Fit to all of `training`, without the notes of a run."""
    log = logging.getLogger("mudsem_torch")
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        job = Job(training, Settings.of(**settings | {"split": {"validation": 0, "test": 0}}), device)
        job.start(device).run()
    finally:
        log.setLevel(level)
    return job.weights


def systems(
    weights: Weights,
    training: Catalogue,
    parts: list[Catalogue],
    columns: dict[str, str],
    analyses: list[str],
    random: np.random.Generator,
) -> Iterator[tuple[str, list[Tensor]]]:
    """Each system's (tracks, columns) predictions for the test tracks, and any training ones."""
    model = weights.model
    assert isinstance(model, MoodModel)
    terms = [scale for scale in columns.values() if scale not in model.scales]
    picks = [[*model.scales, *terms].index(scale) for scale in columns.values()]

    def of(vectors: Any) -> Tensor:
        return model.read_out(vectors, terms)[:, picks]

    yield weights.name, [of(weights.fold_in(part)) for part in parts]
    if isinstance(model, TagMood):
        readings = list(map(model.read, parts))
        for name, place in _variants(model, analyses, random).items():
            yield name, [of(place(reading)) for reading in readings]
        if "baselines" in analyses:
            known = list(map(model.scale_for, columns))
            usable = torch.tensor([scale is not None for scale in known], device=model.device)
            found = baselines(
                model.act, model.read(training), readings, [scale or "valence" for scale in known]
            )
            yield from ((name, [values.where(usable, torch.nan) for values in both]) for name, both in found)
    if weights.needs and len(parts) > 1 and rated(training).any():
        training = training.select(np.flatnonzero(rated(training)))
        ratings = training.measures["ratings"].columns(list(columns), "ratings")
        training = replace(training, measures={**training.measures, "ratings": ratings})
        for name, options in PEERS.items():
            try:
                peer = refit({"model": "regressor", **options}, training, model.device)
            except MudsemError:  # too few tracks have both sound and ratings
                return
            assert isinstance(peer.model, MoodModel)
            yield name, [peer.model.read_out(peer.fold_in(part)) for part in parts]


def _variants(
    model: TagMood, analyses: list[str], random: np.random.Generator
) -> dict[str, Callable[[Reading], Tensor]]:
    def deaf(reading: Reading) -> Reading:
        return reading._replace(heard=torch.zeros_like(reading.heard))

    def thinned(kept: int) -> Callable[[Reading], Tensor]:
        return lambda reading: model.place(deaf(reading)._replace(moods=thin(reading.moods, kept, random)))

    def from_sound(reading: Reading) -> Tensor:
        return model.place(reading._replace(moods=thin(reading.moods, 0, random)))

    def shuffled(reading: Reading) -> Tensor:
        return from_sound(reading._replace(genres=reading.genres[random.permutation(len(reading.genres))]))

    variants: dict[str, Callable[[Reading], Tensor]] = {}
    if isinstance(model, LayerMood):
        variants |= {"from_tags": lambda reading: model.place(deaf(reading)), "from_sound": from_sound}
        if isinstance(model, GenreMood):
            variants["shuffled_genres"] = shuffled
        if "weights" in analyses:
            variants |= {
                f"audio_weight_{tenths / 10}": partial(model.place, audio_weight=tenths / 10)
                for tenths in range(11)
            }
    if "thinning" in analyses:
        variants |= {f"keeping_{kept}_terms": thinned(kept) for kept in KEPT_TERMS}
    return variants


def thin(counts: Counts, kept: int, random: np.random.Generator) -> Counts:
    """Keep so many terms of each track, drawn in proportion to their counts, as its first taggers would."""
    drawn = counts.to_scipy().copy()
    drawn.data /= random.exponential(size=drawn.nnz)
    return counts.keep(
        torch.from_numpy(rank_within_rows(drawn, random, by_count=True) < kept).to(counts.device)
    )
