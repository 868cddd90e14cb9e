import io

import numpy as np
import pyarrow as pa
import pytest
import torch
from sklearn.linear_model import Ridge

import mudsem_torch as ms
from benchmarks import public
from mudsem_torch.blend.links import DROPOUT, PENALTY, POWER, Links
from mudsem_torch.pipeline import Job, Settings
from tests.oracles import catalogue_of, two_scenes


@pytest.fixture(scope="module")
def blend(demo):
    return ms.train(demo, k=30, device="cpu")


def tracks(hits):
    return [hit.track for hit in hits]


def test_the_links_are_each_tags_ridge_regression_on_the_others(demo, device):
    links = Links(12).to(device).fit(demo, 1)
    inputs = demo.counts[:, [demo.keys.index(key) for key in links.keys]].toarray().astype(float) ** POWER
    scales = np.sqrt(PENALTY * np.square(inputs).sum(1).mean() + DROPOUT * np.square(inputs).sum(0))
    others = inputs / scales * (np.arange(12) != 3)
    expected = Ridge(1, fit_intercept=False).fit(others, inputs[:, 3]).coef_ / scales
    np.testing.assert_allclose(links.weights[:, 3].cpu(), expected, atol=1e-4)


def test_similarity_is_the_two_cosines_with_rare_tags_too():
    tagged = {f"t{at}": {"rock": 9, f"style{at % 3}": 4} for at in range(9)}
    tagged |= {"a": {"rock": 4, "rare": 1}, "b": {"style0": 1, "rare": 4}}
    library = ms.train(catalogue_of(tagged), k=2, min_tracks=3, terms="tags")
    rock, style, rare = np.log(12 / np.array([10, 4, 3])) ** 2  # a rare tag counts as the rarest known one
    one, other = np.array([2 * rock, 0, rare]), np.array([0, style, 2 * rare])
    a, b = library.model.embed(library.index.vectors[:2])
    expected = 0.55 * float(a @ b) + 0.45 * one @ other / np.linalg.norm(one) / np.linalg.norm(other)
    assert {hit.track: hit.score for hit in library.similar("a", 20)}["b"] == pytest.approx(
        expected, rel=1e-4
    )


def test_a_track_is_the_same_alone_and_in_the_index_and_batches_equal_singles(demo, device):
    library = ms.train(demo, k=30, device=device)
    for row in (0, 9, 3000):
        alone = library.weights.fold_in(demo.select(np.array([row])))
        torch.testing.assert_close(alone[0], library.index.vectors[row], atol=1e-4, rtol=1e-3)
    ids, queries = ["demo-0001", "demo-0010", "demo-3001"], ["sad piano", "dub", "hip hop 90s"]
    for many, one, asked in (
        (library.similar_many, library.similar, ids),
        (library.search_many, library.search, queries),
    ):
        singles = [hit.score for each in asked for hit in one(each)]
        np.testing.assert_allclose(many(asked)["score"], singles, rtol=1e-4)
    np.testing.assert_allclose(
        library.annotate_many(ids)["score"], [s for each in ids for _, s in library.annotate(each)], rtol=1e-3
    )


@pytest.mark.parametrize("passes", [1, 9, 15])
def test_a_fit_that_is_saved_and_restored_ends_as_an_unbroken_one(demo, blend, passes):
    first, second = (Job(demo, Settings(k=30)) for _ in range(2))
    broken, stored = first.start(torch.device("cpu")), io.BytesIO()
    for _ in range(passes):
        broken.step()
    torch.save(broken.state_dict(), stored)
    resumed = second.start(torch.device("cpu"))
    resumed.load_state_dict(torch.load(io.BytesIO(stored.getvalue()), weights_only=True))
    resumed.run()
    assert torch.equal(second.library().index.vectors, blend.index.vectors)


def test_artists_and_genres_never_reach_the_model(demo):
    nameless = ms.Catalogue(
        demo.tracks.set_column(3, "genre", demo.tracks["title"]).set_column(
            1, "artist", demo.tracks["title"]
        ),
        demo.tags,
        demo.counts,
    )
    one, other = (
        ms.train(each, k=8, scale=0, split={"validation": 0, "test": 0}) for each in (demo, nameless)
    )
    assert torch.equal(one.index.vectors, other.index.vectors)


@pytest.mark.parametrize("model", ["blend", "aspect", "vector_space"])
def test_search_as_people_type_it(demo, model):
    library = ms.train(demo, model, k=30)
    assert library.search("  MUSICA Popular ") == library.search("música popular") != []
    assert library.search("hip-hop") == library.search("Hip Hop")
    tagged = set(tracks(hit for hit in library.search("guitar", 6000) if hit.score >= 1))
    plain, without = (set(tracks(library.search("blues", 100, without=words))) for words in ((), "guitar"))
    assert plain & tagged
    assert len(without) == 100
    assert not without & tagged


def test_without_also_puts_back_what_is_likely_to_have_the_word():
    library = ms.train(two_scenes(), k=2)
    assert tracks(library.search("piano guitar", 30, without="growls"))[0][0] == "j"
    assert tracks(library.search("piano guitar", 30, without="saxophone"))[0][0] == "m"


@pytest.mark.parametrize("model", ["blend", "aspect", "lsa", "vector_space"])
def test_explain_names_the_tags_that_made_a_hit(model):
    library = ms.train(
        catalogue_of(
            {f"j{at}": "bebop, jazz, live" for at in range(5)}
            | {f"m{at}": "metal, doom, live" for at in range(5)}
            | {"x": "bebop, doom"}
        ),
        model,
        k=2,
    )
    reasons = {hit.track: hit.why for hit in library.search("jazz", 20, explain=True)}
    assert reasons["j0"].startswith("tags: jazz")
    if model != "vector_space":
        assert reasons["x"].startswith("tags: bebop")
        assert "jazz" in reasons["x"].partition("aspect")[2]
    assert {hit.track: hit.why for hit in library.similar("m0", 20, explain=True)}["x"].startswith(
        "tags: doom"
    )


@pytest.mark.parametrize("model", ["blend", "aspect"])
def test_the_audio_weight_runs_from_tags_alone_to_sound_alone(demo, model):
    library, untagged = (
        ms.train(demo, model, k=30),
        set(demo.tracks["track"].filter(~demo.tagged()).to_pylist()),
    )
    before = library.similar("demo-0001", 500)
    assert not untagged & set(tracks(library.similar("demo-0001", 500, audio_weight=0)))
    by_sound = library.similar(features=demo.measures["features"].means()[0], top=20, audio_weight=1)
    assert len(set(tracks(by_sound)) & set(tracks(library.similar("demo-0001", 20, audio_weight=1)))) > 15
    assert library.similar("demo-0001", 500) == before
    assert any(
        hit.why.startswith("its sound")
        for hit in library.search("bebop", 1500, explain=True)
        if hit.track in untagged
    )


def test_the_audio_weight_needs_sound(demo_library):
    with pytest.raises(ms.MudsemError, match="trained with sound"):
        demo_library.search("sad", audio_weight=0.5)


def test_it_beats_the_simple_peers_on_real_tags(real_data):
    library = ms.train(public.lastfm())
    search, similar, suggested = (
        ms.evaluate(library, name).scores for name in ("search", "retrieval", "annotation")
    )
    assert search["blend_likelihood"]["r_precision"] > 1.27 * search["tfidf"]["r_precision"]
    assert (similar["blend"]["genre_map"] > 0.65, similar["blend"]["artist_map"] > 0.5) == (True, True)
    assert suggested["blend"]["ndcg_at_10"] > suggested["tfidf"]["ndcg_at_10"]


@pytest.mark.parametrize("model", ["blend", "aspect"])
def test_scoring_just_the_exact_matches_gives_the_same_answer(demo, model, device):
    library = ms.train(demo, model, k=30, device=device)
    for query in ("piano", "sad piano", "delta blues"):
        assert library.ranker.best_matches(library.ranker.parse(query), 10, None)
        quick, whole = library.search_many([query]), library.search_many([query, query])[:10]
        assert quick["track"] == whole["track"]
        np.testing.assert_allclose(quick["score"], whole["score"], rtol=1e-5)


def test_a_minus_avoids_a_word_and_an_unknown_one_does_no_harm(blend):
    assert blend.search("jazz -piano") == blend.search("jazz", without="piano") != blend.search("jazz")
    assert blend.search_many(["dub", "jazz -piano"])["track"].to_pylist()[10:] == tracks(
        blend.search("jazz -piano")
    )
    assert blend.search("jazz", without=["zzzz"]) == blend.search("jazz")


def test_exported_terms_score_exported_tracks(blend):
    found, terms = (
        blend.export(what).to_pandas().set_index(what[:-1]).dropna() for what in ("tracks", "terms")
    )
    genres = blend.tracks.to_pandas().set_index("track")["genre"]
    assert set(genres[(found @ terms.loc["jazz"]).nlargest(20).index]) == {"jazz"}


def test_with_sound_alone_a_few_tracks_still_have_neighbours():
    features = pa.table({"track": list("abcde")} | {str(at): np.eye(5)[at] for at in range(5)})
    assert len(ms.train(ms.read_catalogue(features=features)).similar("a")) == 4


def test_sound_that_was_never_paired_with_tags_is_named_as_the_cause(caplog):
    sound = np.random.default_rng(0).normal(size=(3, 6))
    features = pa.table({"track": list("abcdef"), "x": sound[0], "y": sound[1], "z": sound[2]})
    tags = pa.table({"track": list("aabc"), "tag": ["rock", "loud", "rock", "jazz"]})
    library = ms.train(ms.read_catalogue(tags=tags, features=features), k=2)
    assert "so sound will not be searched" in caplog.text
    for asked in ({"track": "f"}, {"features": [1, 2, 3]}):
        with pytest.raises(ms.MudsemError, match="too few training tracks had both tags and sound"):
            library.annotate(**asked)
