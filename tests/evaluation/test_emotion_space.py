import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import KernelPCA

import mudsem_torch as ms
from mudsem_torch.evaluation.emotion_space import genre_profiles, nearest_word_precision
from mudsem_torch.metrics.clusters import hopkins
from mudsem_torch.models.correspondence import correspondence
from mudsem_torch.models.mds import classical_mds
from tests.oracles import catalogue_of, two_scenes


def test_correspondence_analysis_is_weighted_pca_of_the_profiles():
    table = np.random.default_rng(0).poisson(3, (30, 6)) + 1.0
    for found, own in zip(correspondence(table), (table, table.T), strict=True):
        profiles = own / own.sum(1, keepdims=True) / np.sqrt(own.sum(0) / own.sum())
        axes = np.linalg.eigh(np.cov(profiles.T, aweights=own.sum(1)))[1][:, :-3:-1]
        np.testing.assert_allclose(
            np.abs(found), np.abs((profiles - np.average(profiles, 0, own.sum(1))) @ axes), atol=1e-9
        )


def test_classical_mds_is_kernel_pca_of_the_squared_distances():
    distances = squareform(pdist(np.random.default_rng(0).normal(size=(25, 6)), "cosine"))
    expected = KernelPCA(3, kernel="precomputed").fit_transform(-(distances**2) / 2)
    np.testing.assert_allclose(np.abs(classical_mds(distances, 3)), np.abs(expected), atol=1e-9)


def test_hopkins_tells_clusters_from_an_even_spread():
    random = np.random.default_rng(0)
    assert hopkins(random.normal(size=(2000, 3)), random) == pytest.approx(0.5, abs=0.02)
    assert (
        hopkins(random.normal(size=(8, 3)).repeat(250, 0) + random.normal(0, 0.02, (2000, 3)), random) > 0.95
    )


def test_precision_and_profiles_by_hand():
    tagged = np.array([[0, 1, 0], [1, 0, 0], [0, 1, 0]], bool)
    np.testing.assert_equal(
        nearest_word_precision(np.c_[[0.0, 1, 9]], np.c_[[0.0, 10, 50]], tagged), [0.5, 1, np.nan]
    )
    catalogue = catalogue_of(dict.fromkeys("abc", "x"), genre={"a": "jazz", "b": "jazz", "c": "rock"})
    rows = genre_profiles(catalogue, sparse.csr_array([[1, 0], [0, 1], [0, 3]]), ["calm", "loud"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [
        ("jazz", 1, "calm", 1, 1),
        ("jazz", 1, "loud", 0.25, 1),
        ("rock", 0, "loud", 0.75, 3),
    ]


def test_the_demos_planted_plane_shows(demo_library):
    report = ms.evaluate(demo_library, "emotion_space", max_tracks=600)
    at = {row.pop("word"): np.array(list(row.values())) for row in report.tables["words"].to_pylist()}
    assert np.linalg.norm(at["sad"] - at["gloomy"]) < np.linalg.norm(at["sad"] - at["happy"]) / 2
    assert report.scores["emotion_words"]["genre_map"] < report.scores["all_words"]["genre_map"]
    assert all(
        axes.get_xlabel() and axes.get_ylabel() for figure in report.figures.values() for axes in figure.axes
    )


def test_too_few_emotion_words_are_named():
    with pytest.raises(ms.MudsemError, match=r"needs 5 emotion words .* none.*protocol\.words"):
        ms.evaluate(ms.train(two_scenes(), "lsa"), "emotion_space")
