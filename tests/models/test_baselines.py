import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.special import kl_div
from sklearn import decomposition

import mudsem_torch as ms
from benchmarks.generated import planted

COUNTS = planted(400, 120, 5, 30).counts
DENSE = COUNTS.toarray().astype(np.float64)
TFIDF = DENSE * np.log(401 / np.maximum((DENSE > 0).sum(0), 1))
TFIDF /= np.linalg.norm(TFIDF, axis=1, keepdims=True)


def test_vector_space_by_hand():
    model = ms.VectorSpace().fit(np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0]]))
    weights = np.array([2 * np.log(4 / 3), 3 * np.log(4), 0])
    np.testing.assert_allclose(
        model.transform(np.array([[2, 3, 5]])).to_dense()[0], weights / np.linalg.norm(weights), rtol=1e-6
    )


def test_a_training_track_folds_in_to_its_row_of_the_exact_svd():
    model = ms.LSA(5).fit(COUNTS)
    left, singular, _ = np.linalg.svd(TFIDF, full_matrices=False)
    ours, exact = model.transform(COUNTS).numpy(), left[:, :5] * singular[:5]
    np.testing.assert_allclose(model.singular_values, singular[:5], rtol=1e-4)
    np.testing.assert_allclose(ours * np.sign((ours * exact).sum(0)), exact, atol=1e-3)


@pytest.mark.parametrize(
    ("loss", "their_name", "measure"),
    [("frobenius", "frobenius", lambda a, b: (a - b) ** 2), ("kl", "kullback-leibler", kl_div)],
)
def test_nmf_fits_as_well_as_scikit_learn(loss, their_name, measure):
    model = ms.NMF(5, loss=loss).fit(COUNTS)
    peer = decomposition.NMF(
        5, solver="mu", beta_loss=their_name, init="nndsvda", max_iter=1000, random_state=0
    )
    theirs = peer.fit_transform(TFIDF) @ peer.components_
    ours = model.predict(model.transform(COUNTS)).numpy()
    assert measure(TFIDF, ours).sum() < 1.01 * measure(TFIDF, theirs + 1e-12).sum()


def test_nmf_folds_in_to_the_non_negative_least_squares_solution():
    model = ms.NMF(5).fit(COUNTS)
    exact = [nnls(model.components.double().numpy(), row)[0] for row in TFIDF[:20]]
    np.testing.assert_allclose(model.transform(COUNTS[:20]), exact, atol=5e-3)
