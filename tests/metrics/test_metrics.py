import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn import metrics

from mudsem_torch.metrics import labels, ranking


def test_levys_table_2_5():
    hits = np.array([[1, 0, 1, 0, 0, 1, 0, 1, 0, 0, 0]], bool)
    assert ranking.precision_at(hits, 5) == pytest.approx([2 / 5])
    assert ranking.r_precision(hits) == pytest.approx([1 / 2])
    assert ranking.average_precision(hits) == pytest.approx([2 / 3])


@given(arrays(np.float32, (3, 20), elements=st.floats(width=32, allow_nan=False)))
def test_rank_order_is_a_stable_sort(scores):
    np.testing.assert_array_equal(ranking.rank_order(scores), np.argsort(-scores, axis=1, kind="stable"))


def test_ranking_metrics_equal_scikit_learn():
    random = np.random.default_rng(0)
    scores, relevant = random.normal(size=(8, 60)), random.random((8, 60)) < 0.2
    hits = ranking.ranked_hits(scores, relevant)
    expected = list(map(metrics.average_precision_score, relevant, scores))
    np.testing.assert_allclose(ranking.average_precision(hits), expected)
    assert ranking.ndcg(hits[:, :10], relevant.sum(1)).mean() == pytest.approx(
        metrics.ndcg_score(relevant, scores, k=10)
    )


def test_areas_equal_scikit_learn_with_ties():
    random = np.random.default_rng(0)
    positive = random.random(200) < 0.3
    scores = random.integers(5, size=200) + positive
    expected = metrics.roc_auc_score(positive, scores), metrics.average_precision_score(positive, scores)
    assert labels.areas_under_curves(scores, positive) == pytest.approx(expected)


def test_each_label_counts_once():
    assert ranking.mean_per_label(np.array([1, 1, 1, 0]), np.array([5, 5, 5, 2])) == 0.5


def test_per_word_by_hand():
    output, truth = sparse.csr_array([[1, 1], [1, 0], [1, 0]]), sparse.csr_array([[1, 1], [0, 1], [0, 0]])
    np.testing.assert_allclose(labels.per_word(output, truth), [[1 / 3, 1], [1, 1 / 2]])


@pytest.mark.parametrize(("pair", "expected"), [([0, 1], 1), ([0, 2], -1), ([0, 3], 0), ([0, 4], None)])
def test_coherence_by_hand(pair, expected):
    occurs = sparse.csr_array([[1, 1, 0, 1, 0], [1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 1, 0, 0]])
    assert labels.coherence(np.array([pair]), occurs) == expected
