"""PLS beside ikpls and scikit-learn, on generated features of the size of Saari's."""

from collections.abc import Iterator

import numpy as np
from sklearn.cross_decomposition import PLSRegression

import mudsem_torch as ms
from benchmarks.speed import Row, seconds

COMPONENTS, SPLITS = 30, 100


def all_splits() -> Iterator[Row]:
    """9662 x 128, one target: the test error of every number of components on 100 halves."""
    halves = np.random.default_rng(1).random((SPLITS, 9662)) < 0.5
    yield from _compare("PLS, Saari's 50 x 2 folds", np.stack([halves, ~halves], 1)[:50].reshape(SPLITS, -1))
    yield from _compare("PLS, 100 unrelated halves", halves)


def _compare(work: str, training: np.ndarray) -> Iterator[Row]:
    from ikpls.numpy import PLS as KernelPLS

    random = np.random.default_rng(0)
    features = random.normal(size=(9662, 40)) @ random.normal(size=(40, 128)) + random.normal(
        size=(9662, 128)
    )
    target = features @ random.normal(size=(128, 1)) + 30 * random.normal(size=(9662, 1))

    def ours() -> np.ndarray:
        return ms.PLS(max_components=COMPONENTS).cross_validate(features, target, training)[..., 0].numpy()

    def ikpls(rows: np.ndarray) -> np.ndarray:
        model = KernelPLS(algorithm=2)
        model.fit(features[rows], target[rows], COMPONENTS)
        weights = model.B[..., 0].T  # one product for all counts, which is quicker than its own predict
        predicted = (features[~rows] - model.X_mean) / model.X_std @ weights * model.Y_std + model.Y_mean
        return np.square(predicted - target[~rows]).mean(0)

    def scikit_learn(rows: np.ndarray) -> np.ndarray:
        """One fit, with the smaller counts read off its scores."""
        model = PLSRegression(COMPONENTS).fit(features[rows], target[rows])
        steps = model.transform(features[~rows]) * model.y_loadings_ * target[rows].std(ddof=1)
        return np.square(steps.cumsum(1) + target[rows].mean() - target[~rows]).mean(0)

    errors, time = ours(), seconds(ours, 41)
    for name, peer, must, aim in (("ikpls", ikpls, 2, 5), ("scikit-learn", scikit_learn, 50, 150)):
        gap = np.abs(peer(training[0]) / errors[0] - 1).max()
        theirs = seconds(lambda peer=peer: [peer(rows) for rows in training], 3)
        yield Row(work, time, name, theirs, f"errors differ by {gap:.0e} of their size", must=must, aim=aim)
