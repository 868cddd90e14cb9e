"""The mood models and the tagger as libraries, and the mood protocol."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import mudsem_torch as ms
from mudsem_torch.counts import as_counts
from mudsem_torch.data.measures import Measures
from mudsem_torch.metrics.agreement import spearman
from mudsem_torch.metrics.clusters import mirkin
from mudsem_torch.mood.genres import CLUSTERINGS, GenreClusters
from mudsem_torch.mood.references import RUSSELL_SCHERER

WORDS = ["happy", "excited", "tense", "angry", "miserable", "sad", "sleepy", "calm"]
SCENES = [["rock", "punk"], ["jazz", "swing"]]


def planted(genres_differ, tracks=1200):
    """Two genres, in which the sound shows the mood in the same way or in opposite ways."""
    random, ids = np.random.default_rng(0), [f"t{number:04}" for number in range(tracks)]
    moods, scenes = random.normal(0, 0.5, (tracks, 2)), np.arange(tracks) % 2
    odds = np.exp(4 * moods @ np.array([RUSSELL_SCHERER[word] for word in WORDS]).T)
    votes = random.multinomial(6, odds / odds.sum(1, keepdims=True))
    rows = [(ids[track], WORDS[word], votes[track, word]) for track, word in np.argwhere(votes)]
    rows += [(track, tag, 1) for track, scene in zip(ids, scenes, strict=True) for tag in SCENES[scene]]
    signs = np.where(genres_differ & (scenes == 1), -1, 1)[:, None]
    sound = np.c_[moods * signs, scenes, np.zeros((tracks, 3))] + random.normal(0, 0.15, (tracks, 6))
    return ms.read_catalogue(
        tags=pd.DataFrame(rows, columns=["track", "tag", "count"]),
        features=pd.DataFrame(sound, columns=list("abcdef")).assign(track=ids),
        ratings=pd.DataFrame(5 + 3 * moods, columns=["Valence", "arousal_mean"]).assign(track=ids),
    )


def scores(catalogue, model, device="cpu", **settings):
    return ms.evaluate(ms.train(catalogue, model, device=device, **settings), "mood", split="test").scores


@pytest.mark.parametrize(
    "settings", [{}, {"regressor": "svr"}, {"dimensions": 1}, {"dimensions": 10}, {"second_stage": False}]
)
def test_slp_finds_planted_moods_from_sound_and_better_with_tags(settings, device):
    found = scores(planted(False), "slp", device, **settings)
    assert found["slp"]["r_squared"] >= found["from_sound"]["r_squared"] > 0.8


@pytest.mark.parametrize("settings", [{"variant": "wg"}, {"variant": "act_wg"}, {"genres_from": "audio"}])
def test_adapting_to_genre_helps_exactly_when_genres_differ(settings, device):
    for differ in (False, True):
        general, adaptive = (
            scores(planted(differ), "slp"),
            scores(planted(differ), "genre_slp", device, genres=2, **settings),
        )
        gain = adaptive["from_sound"]["pearson"] - general["from_sound"]["pearson"]
        assert gain > 0.6 if differ else abs(gain) < 0.02
        assert (adaptive["shuffled_genres"]["pearson"] < 0.3) == differ


def test_genres_as_inputs(demo):
    genre, both = (
        scores(demo, "genre_slp", variant=variant)["from_sound"]["pearson"] for variant in ("g", "ga")
    )
    assert 0.15 < genre < both - 0.2


def test_a_small_genre_uses_the_general_model_and_says_so(caplog):
    caplog.set_level(logging.INFO)
    catalogue = planted(True, 150)
    adaptive, general = (
        ms.train(catalogue, model, **more).mood_many()
        for model, more in (("genre_slp", {"genres": 2}), ("slp", {}))
    )
    assert caplog.text.count("uses the general model") == 2
    np.testing.assert_allclose(adaptive["valence"], general["valence"], atol=1e-4)


@pytest.mark.parametrize("method", CLUSTERINGS)
def test_genre_clusters_are_found(method):
    random = np.random.default_rng(0)
    counts = (
        random.random((600, 12)) < np.where(np.arange(600)[:, None] % 3 == np.arange(12) % 3, 0.6, 0.02)
    ) * 1.0
    clusters = GenreClusters(3, method).fit(as_counts(counts), list("abcdefghijkl"))
    assert adjusted_rand_score(clusters.shares.argmax(1), np.arange(12) % 3) == 1


def test_genre_weights_mirkin_and_spearman_by_hand():
    counts = as_counts(np.array([[3, 4, 0], [4, 3, 0], [0, 0, 2.0]]))
    weights = (
        GenreClusters(2).fit(counts, list("abc")).transform(as_counts(np.array([[5, 0, 2.0], [0, 0, 0]])))
    )
    np.testing.assert_allclose(
        weights, [[1 / 3, 2 / 3], [0, 0]], atol=1e-6
    )  # (5 / 5) / 2 against (2 / 2) / 1
    assert mirkin(np.array([0, 0, 0, 1]), np.array([5, 5, 2, 2])) == 2 * 3
    tied = np.array([1, 2, 2, 5, 3.0]), np.array([2, 1, 4, 4, 9.0])
    assert spearman(*tied) == pytest.approx(stats.spearmanr(*tied)[0])


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("slp", {}),
        ("genre_slp", {"genres": 2}),
        ("tagger", {}),
        *(("regressor", {"method": name}) for name in ("kernel_ridge", "ridge", "pls", "svr")),
    ],
)
def test_a_constant_feature_changes_nothing_and_nor_does_saving(model, settings, tmp_path, device):
    catalogue = planted(True, 400)
    own = catalogue.measures["features"]
    padded = Measures(["constant", *own.names], own.offsets, np.insert(own.values, 0, 0.1, axis=1))
    ms.train(
        replace(catalogue, measures={**catalogue.measures, "features": padded}),
        model,
        device=device,
        **settings,
    ).save(tmp_path)
    plain, loaded = ms.train(catalogue, model, device=device, **settings), ms.load(tmp_path, device)
    ask = "annotate" if model == "tagger" else "mood"
    expected = dict(getattr(plain, ask)(features=own.values[0]))
    assert dict(getattr(loaded, ask)(features=[9, *own.values[0]])) == pytest.approx(expected, abs=1e-4)


def test_no_evidence_gives_empty_values_and_the_scales_are_stored(demo, tmp_path):
    ms.train(demo, "act").save(tmp_path)
    library = ms.load(tmp_path)
    assert library.mood(tags=["rock"], terms=["anger"]) == dict.fromkeys(
        ["valence", "arousal", "tension", "anger"]
    )
    assert library.mood_many()["valence"].null_count == (~library.index.evidence).sum() > 600
    assert "from -1 to 1" in library.scales["valence"]
    with pytest.raises(ms.MudsemError, match=r"no mood term 'angrey' .did you mean 'angry'"):
        library.mood("demo-0001", terms=["angrey"])
    with pytest.raises(ms.MudsemError, match="These models can: act, slp, genre_slp, regressor"):
        ms.train(demo, "vector_space").mood("demo-0001")


def test_the_second_stage_answers_in_the_ratings_units():
    library = ms.train(catalogue := planted(False), "slp")
    assert list(library.scales) == ["valence", "arousal", "tension", "arousal_mean"]
    found = np.column_stack(library.mood_many().select(["valence", "arousal_mean"]).columns)
    assert np.abs(found - catalogue.measures["ratings"].values).mean() < 0.4


def test_the_regressor_takes_ratings_with_gaps_and_is_at_chance_on_noise():
    catalogue, random = planted(False, 300), np.random.default_rng(1)
    own = catalogue.measures["ratings"]
    values = np.c_[np.where(random.random(300) < 0.5, own.values[:, 0], np.nan), random.normal(size=300)]
    ratings = Measures(["real", "noise"], own.offsets, values.astype(np.float32))
    library = ms.train(replace(catalogue, measures={**catalogue.measures, "ratings": ratings}), "regressor")
    found = ms.evaluate(library, "mood").scores["regressor"]
    assert found["real/r_squared"] > 0.8 > 0.03 > found["noise/r_squared"]


def test_the_protocols_baselines_and_curves(device):
    library = ms.train(planted(False, 500), "slp", device=device)
    found = ms.evaluate(
        library, "mood", folds=2, repeats=1, analyses=["baselines", "thinning", "weights"]
    ).scores
    of = {system: values["spearman"] for system, values in found.items()}
    assert of["keeping_1_terms"] < of["keeping_4_terms"] <= of["from_tags"] + 0.01
    assert (of["audio_weight_0.0"], of["audio_weight_1.0"]) == pytest.approx(
        (of["from_tags"], of["from_sound"])
    )
    assert of["from_tags"] > max(of[name] for name in ("raw_weights", "svd", "nmf", "plsa")) > 0.4
    assert of["from_sound"] > max(of["bl1"], of["svm_orig"]) > 0.5
    assert min(of["bl2"], of["svm_act"]) > 0.8


def test_a_model_is_applied_to_another_corpus(demo, tmp_path):
    ms.train(planted(False), "act").save(tmp_path)
    report = ms.evaluate(ms.train(demo, "act"), "mood", corpus=str(tmp_path))
    assert (report.split, report.main > 0.8) == ("corpus", True)


def test_the_tagger_tags_and_finds_untagged_tracks(demo, device):
    library = ms.train(demo, "tagger", device=device)
    for protocol, metric in (("search", "untagged_r_precision"), ("annotation", "untagged_ndcg_at_10")):
        found = ms.evaluate(library, protocol, split="test").scores
        assert next(iter(found.values()))[metric] > 1.4 * found["popularity"][metric]


@pytest.mark.parametrize(
    ("model", "missing", "message"),
    [
        ("slp", "features", r"data\.audio"),
        ("tagger", "features", r"data\.audio"),
        ("regressor", "ratings", r"data\.ratings"),
        ("regressor", "features", r"data\.audio"),
    ],
)
def test_missing_data_is_named(model, missing, message):
    catalogue = planted(False, 100)
    with pytest.raises(ms.MudsemError, match=message):
        ms.train(
            replace(
                catalogue,
                measures={name: part for name, part in catalogue.measures.items() if name != missing},
            ),
            model,
        )


def test_a_model_of_genres_alone_has_no_answer_without_one():
    library = ms.train(planted(True, 300), "genre_slp", variant="g", genres_from="tags", genres=2)
    assert library.mood(features=np.ones(6))["valence"] is None
    assert library.mood(tags=["jazz"])["valence"] == pytest.approx(5, abs=0.5)


def test_slp_refuses_other_columns():
    features = np.random.default_rng(0).normal(size=(50, 5))
    with pytest.raises(ms.MudsemError, match="takes 5 columns"):
        ms.SLP().fit(features, features[:, :2]).predict(np.c_[features, features])
