"""Which few features tell the emotions apart, and how well (Saari 2015, study I)."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from mudsem_torch.errors import MudsemError, check_choice, check_integer, check_list, check_number
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.selection.classes import least_ambiguous
from mudsem_torch.evaluation.selection.classifiers import CLASSIFIERS, Classifier
from mudsem_torch.evaluation.selection.wrapper import rank_features, stratified_folds
from mudsem_torch.library import Library
from mudsem_torch.models.cross_indexing import cross_index
from mudsem_torch.models.mds import classical_mds
from mudsem_torch.models.scaling import Standardiser

MOST_VALUES = 1 << 28  # clips x clips x features


class Split(NamedTuple):
    """Selection on one half, and its test on the other."""

    order: np.ndarray  # the features, from best to worst
    inner: np.ndarray  # (sizes,) the accuracy that guided the selection
    predicted: np.ndarray  # (sizes, test clips)
    truth: np.ndarray


def selection(
    library: Library,
    classifiers: Sequence[str] = ("knn",),
    directions: Sequence[str] = ("backward",),
    classes: Sequence[str] | None = None,
    per_class: int | None = None,
    splits: int = 30,
    inner_folds: int = 4,
    size_cost: float = 1.0,
    seed: int = 0,
) -> Report:
    """Select features on stratified halves of the run's rated tracks, and estimate by cross-indexing.

    `inner_accuracy`, the best that the selection itself saw, is optimistic. The run's model plays no part.

    Args:
        classifiers, directions: any of "knn", "bayes" and "svm"; of "forward" and "backward".
        classes, per_class: see `least_ambiguous`. By default each scale is a class, as large as the smallest.
        size_cost: the percent of accuracy that one more feature must gain.
    """
    from mudsem_torch.plots.selection import plot_selection

    catalogue = library.index.catalogue
    if not {"features", "ratings"} <= catalogue.measures.keys():
        raise NotMeasurable(
            "this protocol needs a run with features and ratings, such as one of model=regressor"
        )
    features, ratings = catalogue.measures["features"], catalogue.measures["ratings"]
    if (
        len(classes := list(map(str, ratings.names if classes is None else check_list("classes", classes))))
        < 2
    ):
        raise MudsemError("classes need two or more scales of ratings")
    check_integer("splits", splits, 2)
    if not (classifiers and directions):
        raise MudsemError("give at least one classifier and one direction")
    per_class = None if per_class is None else check_integer("per_class", per_class, 1)
    rows, labels = least_ambiguous(
        ratings, features.present, classes, per_class, 2 * check_integer("inner_folds", inner_folds, 2)
    )
    if len(rows) ** 2 * len(features.names) > MOST_VALUES:
        raise MudsemError(
            f"{len(rows):,} clips with {len(features.names):,} features are too many. Lower per_class"
        )
    scaler = Standardiser().to(library.model.device).fit(features.means()[rows])  # to drop the constant ones
    values, names = (
        scaler.as_tensor(features.means()[rows])[:, scaler.kept],
        np.array(features.names)[scaler.kept.cpu().numpy()],
    )

    scores, tables, figures = {}, dict[str, pa.Table](), dict[str, Any]()
    for name, direction in product(
        check_list("classifiers", classifiers), check_list("directions", directions)
    ):
        kind, random = (
            CLASSIFIERS[check_choice("classifier", name, CLASSIFIERS)],
            np.random.default_rng(check_integer("seed", seed, 0)),
        )
        forward, system = (
            check_choice("direction", direction, ("forward", "backward")) == "forward",
            f"{name}_{direction}",
        )
        found = [_one_split(kind, values, labels, inner_folds, forward, random) for _ in range(splits)]
        tested, inner = (
            np.array([(each.predicted == each.truth).mean(1) for each in found]),
            np.array([each.inner for each in found]),
        )
        estimate = cross_index(tested, check_number("size_cost", size_cost, 0))
        scores[system] = {
            "accuracy": float(estimate.scores.mean()),
            "accuracy_spread": float(estimate.scores.std()),
            "features": float(estimate.sizes.mean()),
            "features_spread": float(estimate.sizes.std()),
            "inner_accuracy": float(inner.max(1).mean()),
            "accuracy_of_all_features": float(tested[:, -1].mean()),
        }
        size, confusion = round(estimate.sizes.mean()), np.zeros((len(classes), len(classes)))
        for each in found:
            np.add.at(confusion, (each.truth, each.predicted[size - 1]), 1 / splits)
        subsets = np.array([each.order[:size] for each in found])
        tables[f"{system}-subsets"] = pa.table(
            {
                "split": range(1, splits + 1),
                "accuracy": tested[:, size - 1],
                "features": [", ".join(names[subset]) for subset in subsets],
            }
        )
        tables[f"{system}-confusion"] = pa.table([classes, *confusion.T], names=["true class", *classes])
        places = classical_mds(
            subset_distances(subsets, scaler.transform(features.means()[rows]).cpu().numpy()), 2
        )
        title = f"{name}, {direction}" + " (generated data)" * catalogue.generated
        figures[system] = plot_selection(
            title,
            inner,
            tested,
            (estimate.sizes.mean(), estimate.scores.mean()),
            classes,
            confusion,
            places,
            tested[:, size - 1],
        )
    scores["chance"] = {"accuracy": 1 / len(classes)}
    sizes = {"clips": len(rows), "classes": len(classes), "features": len(names), "splits": splits}
    return Report("selection", "all", scores, sizes, catalogue.generated, tables, figures)


def subset_distances(subsets: np.ndarray, features: np.ndarray) -> np.ndarray:
    """One less the mean correlation of two subsets' features, paired off as well as they can be (Eq. 1)."""
    from scipy.optimize import linear_sum_assignment

    correlations = np.atleast_2d(np.corrcoef(features.T))
    blocks = [[correlations[np.ix_(one, other)] for other in subsets] for one in subsets]
    return np.array(
        [[1 - block[linear_sum_assignment(block, True)].mean() for block in row] for row in blocks]
    )


def _one_split(
    kind: type[Classifier],
    values: Tensor,
    labels: np.ndarray,
    folds: int,
    forward: bool,
    random: np.random.Generator,
) -> Split:
    fit = stratified_folds(labels, 2, random) == 0
    scaler = Standardiser().to(values.device).fit(values[fit])
    scores = torch.zeros_like(values).index_copy_(1, scaler.kept, scaler.transform(values)).double()
    known = torch.from_numpy(labels[fit]).to(values.device)
    order, inner = rank_features(
        kind, scores[fit], known, stratified_folds(labels[fit], folds, random), forward
    )
    machine = kind(scores[fit], known, scores[~fit], int(labels.max()) + 1)
    return Split(
        np.array(order), inner, machine.predict(machine.parts[order].cumsum(0)).cpu().numpy(), labels[~fit]
    )
