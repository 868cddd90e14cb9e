"""Predicted mood against listeners' ratings (Saari 2015, studies II to VI)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import PARTS, TRAIN, artist_folds, artist_groups
from mudsem_torch.errors import check_choice, check_flag, check_integer, check_list, some
from mudsem_torch.evaluation.mood_systems import ANALYSES, IN_RATING_UNITS, refit, systems
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.trial import require, to_numpy
from mudsem_torch.library import Library, load
from mudsem_torch.library.weights import Weights
from mudsem_torch.metrics.agreement import pearson, r_squared, spearman
from mudsem_torch.mood.base import MoodModel, rated
from mudsem_torch.mood.from_tags import TagMood
from mudsem_torch.muswords.hearing import listen

FEWEST_SCORED = 5  # tracks
METRICS = ("spearman", "pearson", "r_squared", "signed_r_squared", "coverage")


def mood(
    library: Library,
    split: str = "all",
    folds: int = 5,
    repeats: int = 2,
    by_artist: bool = True,
    analyses: Sequence[str] = (),
    corpus: str | None = None,
    max_tracks: int = 20_000,
    seed: int = 0,
) -> Report:
    """Score each system on the rated tracks that it has evidence for, which are the share `coverage` of them.

    `r_squared` is the usual one, once a line fitted on the training tracks has put predictions in the
    ratings' units. `signed_r_squared` is Saari's: the squared correlation, with its sign.

    Args:
        split: "all" fits everything again in repeated folds; "test" and "validation" use the run's own model.
        analyses: any of "baselines", "thinning" (of the tags) and "weights" (of sound against tags).
        corpus: another run, whose tracks and ratings are to be scored with this run's model.
    """
    require(library, "mood")
    analyses = [check_choice("analyses", name, ANALYSES) for name in check_list("analyses", analyses)]
    catalogue, weights = library.index.catalogue, library.weights
    if corpus is not None:
        catalogue, split = listen(load(corpus).index.catalogue, weights.needs, library.model.device), "corpus"
    if rated(catalogue).sum() < FEWEST_SCORED:
        raise NotMeasurable("this protocol needs listeners' ratings: train with data.ratings")
    columns = _match_scales(weights, catalogue.measures["ratings"].names)
    random = np.random.default_rng(check_integer("seed", seed, 0))

    def sample(mask: np.ndarray) -> Catalogue:
        return catalogue.select(
            np.sort(random.permutation(np.flatnonzero(mask & rated(catalogue)))[:max_tracks])
        )

    def trials() -> Iterator[tuple[Weights, Catalogue, Catalogue]]:
        if corpus is not None:
            yield weights, library.index.catalogue, sample(rated(catalogue))
        elif check_choice("split", split, ("all", "test", "validation")) != "all":
            parts = library.index.parts
            yield (
                weights,
                catalogue.select(np.flatnonzero(parts == TRAIN)),
                sample(parts == PARTS.index(split)),
            )
        else:
            groups = (
                artist_groups(catalogue) if check_flag("by_artist", by_artist) else np.arange(len(catalogue))
            )
            for _ in range(check_integer("repeats", repeats, 1)):
                assigned = artist_folds(groups, rated(catalogue), check_integer("folds", folds, 2), random)
                for left_out in (assigned == fold for fold in range(folds)):
                    training = catalogue.select(np.flatnonzero(~left_out))
                    yield refit(weights.settings, training, library.model.device), training, sample(left_out)

    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    sizes = []
    for fitted, training, test in trials():
        sizes.append(len(test))
        for system, scores in _score(fitted, training, test, columns, analyses, random, corpus is None):
            for name, score in scores.items():
                found[system][name].append(score)
    if not found[weights.name]:
        raise NotMeasurable(f"under {FEWEST_SCORED} of the held-out tracks have both ratings and evidence")
    means = {
        system: {name: float(np.mean(values)) for name, values in scores.items()}
        for system, scores in found.items()
        if scores
    }
    return Report(
        "mood",
        split,
        means,
        {"folds": len(sizes), "tracks a fold": round(np.mean(sizes))},
        catalogue.generated,
    )


def _match_scales(weights: Weights, names: list[str]) -> dict[str, str]:
    """For each column of the ratings that the model can predict, the scale or the term that does."""
    model = weights.model
    assert isinstance(model, MoodModel)
    scale_for = model.scale_for if isinstance(model, TagMood) else lambda name: None
    columns = {name: scale for name in names if (scale := name if name in model.scales else scale_for(name))}
    if not columns:
        raise NotMeasurable(
            f"no column of the ratings ({some(names)}) names one of the model's scales or terms"
        )
    return columns


def _score(
    weights: Weights,
    training: Catalogue,
    test: Catalogue,
    columns: dict[str, str],
    analyses: list[str],
    random: np.random.Generator,
    same_ratings: bool,
) -> Iterator[tuple[str, dict[str, float]]]:
    """Some rated training tracks are predicted too, to fit the line to the ratings' units."""
    model = weights.model
    assert isinstance(model, MoodModel)
    known = [*model.scales, *(model.act.placed if isinstance(model, TagMood) else ())]
    columns = {name: scale for name, scale in columns.items() if scale in known}
    if len(test) < FEWEST_SCORED or not columns:
        return
    parts = [test] + [training.select(np.flatnonzero(rated(training))[:5000])] * same_ratings
    truths = [
        part.measures["ratings"].means()[:, [part.measures["ratings"].names.index(name) for name in columns]]
        for part in parts
    ]
    for system, predictions in systems(weights, training, parts, columns, analyses, random):
        scores: dict[str, float] = {}
        for at, name in enumerate(columns):
            pairs = [
                _known(to_numpy(predicted)[:, at], truth[:, at])
                for predicted, truth in zip(predictions, truths, strict=True)
            ]
            predicted, true = pairs[0]
            if len(true) < FEWEST_SCORED or np.ptp(true) == 0:
                continue
            correlation = pearson(predicted, true)
            found = {"spearman": spearman(predicted, true), "pearson": correlation}
            found |= {
                "signed_r_squared": correlation * abs(correlation),
                "coverage": len(true) / np.isfinite(truths[0][:, at]).sum(),
            }
            if system in IN_RATING_UNITS:
                found["r_squared"] = r_squared(predicted, true)
            elif same_ratings and len(pairs[1][0]) >= FEWEST_SCORED:
                own, theirs = pairs[1]
                slope = pearson(own, theirs) * theirs.std() / (own.std() or 1)
                found["r_squared"] = r_squared(theirs.mean() + slope * (predicted - own.mean()), true)
            scores |= {f"{name}/{metric}": score for metric, score in found.items()}
        over_scales = {
            metric: [score for key, score in scores.items() if key.endswith(f"/{metric}")]
            for metric in METRICS
        }
        yield (
            system,
            {metric: float(np.mean(values)) for metric, values in over_scales.items() if values} | scores,
        )


def _known(predicted: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    both = np.isfinite(predicted) & np.isfinite(true)
    return predicted[both].astype(float), true[both].astype(float)
