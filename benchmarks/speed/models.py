"""The other models, and the metrics, beside scikit-learn's, on generated data."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import decomposition, kernel_approximation, linear_model, manifold, metrics, svm
from sklearn.feature_extraction.text import TfidfTransformer

import mudsem_torch as ms
from benchmarks.generated import planted
from benchmarks.speed import Row, seconds
from mudsem_torch.metrics import ranking
from mudsem_torch.models.mds import non_metric_mds
from mudsem_torch.models.radial import KernelRidge
from mudsem_torch.models.svm import LinearSVM


def beside_scikit_learn() -> Iterator[Row]:
    warnings.filterwarnings("ignore", module="sklearn")
    for tracks, words, k in ((2000, 1000, 10), (30_000, 10_000, 100), (10_000, 5000, 1000)):
        yield from _of_counts(sparse.csr_matrix(planted(tracks, words, 100, 40, seed=k).counts), k)
    for rows in (500, 10_000):
        yield from _of_features(rows)
    for points in (50, 300):
        yield _scaling(points)
    yield _average_precision()


def _compare(work: str, ours: Callable[[], float], theirs: Callable[[], float], quality: str) -> Row:
    """Each returns its quality. Quick work is warmed up and repeated."""
    times, scores = [], []
    for run in (ours, theirs):
        first = seconds(lambda run=run: scores.append(run()))
        times.append(first if first > 3 else seconds(run, 3))
    return Row(work, times[0], "scikit-learn", times[1], f"{quality} {scores[0]:.4g} against {scores[1]:.4g}")


def _of_counts(counts: sparse.csr_matrix, k: int) -> Iterator[Row]:
    """Both factor our tf-idf rows. The peer's time includes its own weighting."""
    rows, size = (
        ms.VectorSpace().fit(counts).transform(counts).to_scipy(),
        f"{counts.shape[0]:,} tracks, k={k}",
    )

    def weighted() -> sparse.csr_array:
        TfidfTransformer().fit_transform(counts)
        return rows

    def nmf() -> float:
        fitting = ms.NMF(k).start_fit(counts)
        while not fitting.done:
            loss = fitting.step()["train/loss"]
        return loss

    yield _compare(
        f"LSA, {size}",
        lambda: float(ms.LSA(k).fit(counts).singular_values.square().sum()),
        lambda: np.square(decomposition.TruncatedSVD(k).fit(weighted()).singular_values_).sum(),
        "energy",
    )
    if k <= 100:
        yield _compare(
            f"NMF, {size}",
            nmf,
            lambda: decomposition.NMF(k).fit(weighted()).reconstruction_err_ ** 2 / 2,
            "loss",
        )


def _of_features(count: int) -> Iterator[Row]:
    """Fit to `count` rows of 128 features, and score on as many others."""
    random = np.random.default_rng(count)
    features = random.standard_normal((2 * count, 128), np.float32)
    targets = np.tanh(features @ random.normal(size=(128, 50)) / 8) + random.normal(0, 0.5, (2 * count, 50))
    (seen, new), (known, truth) = (np.split(part.astype(np.float32), 2) for part in (features, targets))

    def their_svms() -> float:
        machines = (svm.LinearSVC(C=0.001, class_weight="balanced").fit(seen, label > 1) for label in known.T)
        return np.mean(
            [
                metrics.roc_auc_score(label > 1, each.decision_function(new))
                for each, label in zip(machines, truth.T, strict=True)
            ]
        )

    def their_ridge() -> float:
        lift = kernel_approximation.Nystroem(gamma=0.5 / 128, n_components=min(count, 1500)).fit(seen)
        ridge = linear_model.RidgeCV(np.logspace(-3, 2, 11)).fit(lift.transform(seen), known[:, :3])
        return metrics.r2_score(truth[:, :3], ridge.predict(lift.transform(new)))

    def our_ridge() -> float:
        ridge = KernelRidge().fit(torch.from_numpy(seen), torch.from_numpy(known[:, :3]))
        return metrics.r2_score(truth[:, :3], ridge.predict(torch.from_numpy(new)))

    yield _compare(
        f"SVMs for 50 tags, {count:,} tracks",
        lambda: metrics.roc_auc_score(truth > 1, LinearSVM(0.001).fit(seen, known > 1).predict(new)),
        their_svms,
        "ROC-AUC",
    )
    yield _compare(f"Kernel ridge, {count:,} tracks", our_ridge, their_ridge, "R²")


def _scaling(count: int) -> Row:
    distances = cdist(*[np.random.default_rng(count).normal(size=(count, 8)) / np.arange(1, 9) ** 0.5] * 2)
    return _compare(
        f"Non-metric MDS, {count} words",
        lambda: non_metric_mds(distances, 3)[1],
        lambda: manifold.smacof(distances, metric=False, n_components=3, n_init=1, random_state=0)[1],
        "stress",
    )


def _average_precision() -> Row:
    random = np.random.default_rng(0)
    relevant = random.random((500, 20_000)) < 0.05
    scores = random.standard_normal(relevant.shape, np.float32) + relevant
    return _compare(
        "mAP, 500 queries in 20,000 tracks",
        lambda: ranking.average_precision(ranking.ranked_hits(scores, relevant)).mean(),
        lambda: metrics.average_precision_score(relevant, scores, average="samples"),
        "mAP",
    )
