import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import norm
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import mudsem_torch as ms
from mudsem_torch.data.measures import Measures
from mudsem_torch.evaluation.selection import subset_distances
from mudsem_torch.evaluation.selection.classes import least_ambiguous
from mudsem_torch.evaluation.selection.classifiers import CLASSIFIERS, KernelBayes
from mudsem_torch.evaluation.selection.wrapper import rank_features, stratified_folds


def clips(classes, signal, rows=96, width=20):
    random, labels = np.random.default_rng(0), np.arange(rows) % classes
    features = random.normal(size=(rows, width))
    features[:, [3, 7]] += signal * np.c_[labels % 2, labels // 2]
    return features, labels


def run(signal, rows=160):
    (features, labels), ids = clips(4, signal, rows), [f"c{at}" for at in range(rows)]
    catalogue = ms.read_catalogue(
        features=pd.DataFrame(features).add_prefix("f").assign(track=ids),
        ratings=pd.DataFrame(1 + 4 * np.eye(4)[labels], columns=list("abcd")).assign(track=ids),
    )
    return ms.train(catalogue, "regressor", method="ridge")


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(
    ("name", "classes", "peer"), [("knn", 4, KNeighborsClassifier(10)), ("svm", 2, LinearSVC(tol=1e-8))]
)
def test_the_subsets_and_their_scores_are_scikit_learns(name, classes, peer, direction, device):
    features, labels = clips(classes, 1.0, rows=64, width=8)
    folds = stratified_folds(labels, 4, np.random.default_rng(0))
    tensors = (torch.tensor(part, device=device) for part in (features, labels))
    order, scores = rank_features(CLASSIFIERS[name], *tensors, folds, direction == "forward")
    theirs = SequentialFeatureSelector(
        peer, n_features_to_select=3, direction=direction, cv=PredefinedSplit(folds)
    )
    assert sorted(order[:3]) == theirs.fit(features, labels).get_support(True).tolist()
    expected = [
        cross_val_score(peer, features[:, order[:size]], labels, cv=PredefinedSplit(folds)).mean()
        for size in range(1, 9)
    ]
    np.testing.assert_allclose(scores, expected)


def test_kernel_bayes_follows_the_equation():
    features, labels = clips(3, 1.0, rows=70, width=8)
    known, asked = features[:40], features[40:]
    posteriors = [
        np.log(norm.pdf(asked[:, None], members, len(members) ** -0.5).mean(1)).sum(1) + np.log(len(members))
        for members in (known[labels[:40] == label] for label in range(3))
    ]
    machine = KernelBayes(*map(torch.tensor, (known, labels[:40], asked)), 3)
    assert machine.predict(machine.parts.sum(0)[None])[0].tolist() == np.argmax(posteriors, 0).tolist()


def test_on_noise_the_estimate_is_at_chance_and_the_inner_score_is_not():
    scores = ms.evaluate(run(0), "selection", classifiers=["knn", "bayes"], splits=12).scores
    for system in ("knn_backward", "bayes_backward"):
        assert scores[system]["accuracy"] == pytest.approx(0.25, abs=0.05)
        assert scores[system]["inner_accuracy"] > 0.38


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_planted_features_are_found(name):
    report = ms.evaluate(run(4), "selection", classifiers=[name], directions=["forward"], splits=4)
    assert (report.main > 0.85, report.scores[f"{name}_forward"]["features"] < 4) == (True, True)
    subsets = report.tables[f"{name}_forward-subsets"]["features"].to_pylist()
    assert all({"f3", "f7"} <= set(names.split(", ")) for names in subsets)


def test_classes_keep_the_least_ambiguous_clips():
    values = np.array([[6, 1, 3], [1, 4, 1], [5, 5, 4], [1, 1, 7], [2, 1, 3]], np.float32)
    ratings = Measures(["anger", "fear", "happy"], np.arange(6), values)
    np.testing.assert_equal(
        least_ambiguous(ratings, np.ones(5, bool), ["Anger+fear", "happy"], None, 1),
        ([1, 0, 3, 4], [0, 0, 1, 1]),
    )


def test_subsets_of_copies_are_no_distance_apart():
    one, other = np.array([[1, -1, 1, -1], [1, 1, -1, -1.0]])
    distances = subset_distances(np.array([[0, 1], [2, 3], [0, 3]]), np.c_[one, other, other, one])
    np.testing.assert_allclose(distances[0], [0, 0, 0.5], atol=1e-12)


def test_a_class_with_too_few_clips_is_named():
    with pytest.raises(ms.MudsemError, match=r"class 'c' has 7 clips .* 4 folds need 8"):
        ms.evaluate(run(1, rows=30), "selection")
