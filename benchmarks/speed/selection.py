"""Backward selection beside scikit-learn's, on generated features."""

from collections.abc import Iterator

import numpy as np
import torch
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.speed import Row, seconds
from mudsem_torch.evaluation.selection.classifiers import NearestNeighbours
from mudsem_torch.evaluation.selection.wrapper import rank_features, stratified_folds


def backward() -> Iterator[Row]:
    """10-NN and four folds, from 66 features down to four. With 128 clips, equal scores are equal floats."""
    random, labels = np.random.default_rng(0), np.arange(128) % 4
    features = random.normal(size=(128, 66)) + 0.4 * random.normal(size=(4, 66))[labels]
    folds, found = stratified_folds(labels, 4, random), []

    def ours() -> None:
        found.append(
            rank_features(
                NearestNeighbours, torch.from_numpy(features), torch.from_numpy(labels), folds, False
            )[0]
        )

    peer = SequentialFeatureSelector(
        KNeighborsClassifier(10), n_features_to_select=4, direction="backward", cv=PredefinedSplit(folds)
    )
    ours()
    time, theirs = seconds(ours, 5), seconds(lambda: peer.fit(features, labels))
    same = sorted(found[0][:4]) == peer.get_support(True).tolist()
    yield Row(
        "Backward selection",
        time,
        "scikit-learn",
        theirs,
        "the same subset" if same else "another subset",
        must=30,
        aim=100,
    )
