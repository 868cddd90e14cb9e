import numpy as np
import pytest
import torch
from scipy import sparse

import mudsem_torch as ms
from mudsem_torch.counts import as_counts
from mudsem_torch.evaluation import trial
from mudsem_torch.evaluation.annotation import score_suggestions
from mudsem_torch.evaluation.retrieval import score_neighbours
from mudsem_torch.evaluation.sparse_tags import integration
from tests.oracles import catalogue_of, two_scenes


@pytest.fixture(scope="module")
def noise():
    """Tags with no structure, and ids in order of artist: anything above chance is a leak."""
    random = np.random.default_rng(0)
    tagged = {
        f"t{number:04}": {f"w{tag}": 1 for tag in random.choice(200, 16, False)} for number in range(1500)
    }
    artists = {track: f"a{number // 10}" for number, track in enumerate(tagged)}
    return ms.train(catalogue_of(tagged, artist=artists), "lsa", k=150, device="cpu")


def test_retrieval_by_hand():
    places = np.array([0, 1, 3, 2.2, 9])
    genres, artists = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 2, 3])
    scores = score_neighbours(lambda run: -abs(places[run, None] - places), genres, artists, 5)
    first_genre = [(1 + 2 / 3) / 2, (1 + 2 / 3) / 2, (1 / 2 + 2 / 3) / 2]
    assert scores["genre_map"] == pytest.approx((np.mean(first_genre) + np.mean([1 / 4, 1 / 2])) / 2)
    assert scores["genre_nearest_neighbour"] == pytest.approx(1 / 3)
    assert scores["genre_filtered_nearest_neighbour"] == 0
    assert scores["artist_map"] == 1


def test_suggestions_by_hand():
    own, truth = (
        as_counts(np.array([[1, 0, 0, 0], [0, 0, 0, 1]])),
        sparse.csr_array([[0, 0, 1, 0], [1, 0, 1, 0]]),
    )
    scores = score_suggestions(
        lambda _: torch.tensor([[4.0, 3, 2, 1], [4, 3, 1, 2]]), own, truth, top=2, seed=0
    )
    second = 1 / np.log2(3)
    assert scores["ndcg_at_2"] == pytest.approx((second + 1 / (1 + second)) / 2)
    assert (scores["word_precision"], scores["word_recall"], scores["word_recall_bound"]) == (1, 0.75, 1)


@pytest.mark.parametrize("split", ["all", "test"])
def test_nothing_is_learnt_from_noise(noise, split):
    search = ms.evaluate(noise, "search", split=split).scores
    # Masking keeps 40% of the words, and 8% of the other tracks have a given word.
    assert search["lsa_words"]["r_precision"] == pytest.approx(0.4 + 0.6 * 0.08, abs=0.05)
    assert ms.evaluate(noise, "annotation", split=split).scores["lsa"]["roc_auc"] == pytest.approx(
        0.5, abs=0.04
    )


def test_the_order_of_the_ids_gives_no_free_hits(noise):
    assert all(scores["artist_map"] < 0.02 for scores in ms.evaluate(noise, "retrieval").scores.values())


def test_masking_tracks_that_were_trained_on_fits_again(demo_library, monkeypatch):
    fitted = []

    def train(catalogue, **settings):
        fitted.append((np.diff(catalogue.counts.indptr), settings["k"]))
        return ms.train(catalogue, **settings)

    monkeypatch.setattr(trial, "train", train)
    ms.evaluate(demo_library, "search", split="test")
    assert not fitted
    ms.evaluate(demo_library, "search", untagged=0)
    ((lengths, k),) = fitted
    shares = [np.mean(lengths == kept) for kept in (1, 2, 3, 5, 10)] + [np.mean(lengths >= 15)]
    assert (shares, k) == (pytest.approx([0.2, 0.15, 0.15, 0.15, 0.15, 0.2], abs=0.03), 30)


@pytest.mark.parametrize("protocol", ["search", "retrieval", "annotation", "perplexity"])
def test_the_aspect_model_beats_popularity_on_the_demo(demo, protocol, device):
    report = ms.evaluate(ms.train(demo, "aspect", k=30, device=device), protocol)
    peer = next(iter(report.scores["popularity"].values()))
    assert report.generated
    assert (peer / report.main if protocol == "perplexity" else report.main / peer) > 1.3


def test_a_protocol_that_does_not_apply_says_why():
    with pytest.raises(ms.MudsemError, match="tags and a genre or artist"):
        ms.evaluate(ms.train(catalogue_of({"a": "x", "b": "x"})), "retrieval")
    with pytest.raises(ms.MudsemError, match="the test split has 0"):
        ms.evaluate(ms.train(two_scenes()), "annotation", split="test")
    with pytest.raises(ms.MudsemError, match="cannot answer 'annotate'"):
        ms.evaluate(ms.train(two_scenes(), "vector_space"), "annotation")


def test_search_beats_tfidf_on_real_tags(real_data):
    catalogue = ms.read_catalogue("lastfm", root=real_data / "lastfm_msd" / "lastfm_subset.tar.gz")
    report = ms.evaluate(ms.train(catalogue, "aspect", k=100), "search")
    assert report.main > 1.05 * report.scores["tfidf"]["r_precision"]


def test_integration_by_hand():
    scores = np.array([[1, 0.9, 0.8, 0], [0.9, 1, 0, 0], [0.8, 0, 1, 0.5], [0, 0, 0.5, 1]], np.float32)
    found = integration(lambda run: scores[run].copy(), np.array([False, False, False, True]))
    assert found == pytest.approx({"masked_near_unmasked": 1 / 9, "unmasked_near_masked": 1 / 3})


def test_sound_brings_untagged_tracks_among_the_others(demo):
    scores = ms.evaluate(ms.train(demo, "aspect", k=20), "sparse_tags", kept=[0, 5], max_tracks=600).scores
    assert scores["tfidf"]["unmasked_near_masked_keeping_0"] == 0
    assert scores["aspect"]["unmasked_near_masked_keeping_0"] > 0.05
    assert scores["aspect"]["genre_map_keeping_5"] > scores["aspect"]["genre_map_keeping_0"]
