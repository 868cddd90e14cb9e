import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import mudsem_torch as ms
from mudsem_torch.counts import as_counts
from mudsem_torch.library.ranker import dot_products
from mudsem_torch.library.top import top_scores
from tests.oracles import catalogue_of, contents, two_scenes

SCENES = two_scenes()


def fit(model="aspect", **settings):
    return ms.train(SCENES, model, **{"k": 2, "min_tracks": 2, "device": "cpu"} | settings)


@pytest.fixture(params=["aspect", "lsa", "nmf", "vector_space"])
def library(request, device):
    return fit(request.param, device=device)


def ids(hits):
    return [hit.track for hit in hits]


@given(st.integers(1, 3000), st.integers(1, 30), st.integers(1, 50))
def test_top_scores_equal_a_stable_sort(width, top, levels):
    scores = np.random.default_rng(width).integers(levels, size=(3, width)).astype(np.float32)
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :top]
    np.testing.assert_array_equal(top_scores(torch.from_numpy(scores), top)[1], expected)


def test_every_id_is_indexed_and_those_without_evidence_are_marked(library):
    tracks = library.tracks.to_pydict()
    assert tracks["track"] == list(contents(SCENES))
    assert [track for track, known in zip(tracks["track"], tracks["evidence"], strict=True) if not known] == [
        "rare",
        "silent",
    ]


def test_exact_matches_come_first(library):
    hits = library.search("Piano  SAXOPHONE", top=12)
    assert sorted(ids(hits[:6])) == ["j00", "j02", "j04", "j06", "j08", "j10"]
    assert sorted(ids(hits[6:])) == ["j01", "j03", "j05", "j07", "j09", "j11"]
    assert hits[5].score >= 1 > hits[6].score


def test_meaning_finds_tracks_that_lack_the_word():
    assert sorted(ids(fit().search("piano", top=12)[9:])) == ["j01", "j05", "j09"]


def test_a_word_too_rare_for_the_model_finds_its_track_and_no_other(library):
    assert ids(library.search("zither")) == ["rare"]


def test_unknown_words_are_named_with_near_spellings(library, caplog):
    assert library.search("pianno jazz") == library.search("jazz")
    assert "'pianno' (did you mean 'piano'?)" in caplog.text
    for query, message in [("pianno", "did you mean 'piano'"), ("the", "no word"), ("", "no word")]:
        with pytest.raises(ms.MudsemError, match=message):
            library.search(query)


def test_a_track_without_evidence_is_nobodys_neighbour(library):
    neighbours = library.similar_many(top=100).to_pydict()
    assert set(neighbours["track"]) == set(neighbours["query"]) == set(contents(SCENES)) - {"rare", "silent"}
    assert all(map(str.__ne__, neighbours["query"], neighbours["track"]))
    with pytest.raises(ms.MudsemError, match="no evidence for track 'silent'"):
        library.similar("silent")


def test_similar_tracks_and_the_artist_filter(library):
    assert {track[0] for track in ids(library.similar("j00", top=11))} == {"j"}
    assert sorted(ids(library.similar("j00", top=9, other_artists=True))) == [
        f"j{n:02}" for n in range(3, 12)
    ]


@pytest.mark.parametrize("model", ["aspect", "lsa", "nmf"])
def test_suggestions_are_whole_tags_that_the_track_lacks(model, device):
    library = fit(model, device=device)
    assert library.annotate(track="j01", top=1)[0].tag == "piano"
    suggested = [label.tag for label in library.annotate(tags={"Piano": 3}, top=99)]
    assert set(suggested[:3]) == {"jazz", "cool jazz", "saxophone"}
    assert not {"piano", "cool", "death"} & set(suggested)
    with pytest.raises(ms.MudsemError, match=r"no evidence.*'pianno' .did you mean 'piano'"):
        library.annotate(tags=["pianno"])


def test_scores_follow_the_equations(demo_library):
    library, terms = demo_library, demo_library.weights.vocabulary.numbers
    vectors = library.index.vectors.double().numpy()[library.index.evidence]
    words = vectors @ library.model.word_given_aspect.double().numpy().T
    sad, piano = words[:, terms["sad"]], words[:, terms["piano"]]
    query = np.zeros((1, len(terms)))
    query[0, [terms["sad"], terms["piano"]]] = 1e6
    folded = library.model.transform(query).double().numpy()[0]
    expected = {
        "likelihood": np.sqrt(sad * piano),
        "words": (sad + piano) / np.sqrt(2) / np.linalg.norm(words, axis=1),
        "latent": vectors @ folded / np.linalg.norm(vectors, axis=1) / np.linalg.norm(folded),
    }
    counts = library.index.catalogue.term_counts("both").toarray()[library.index.evidence.numpy()]
    own = [counts[:, library.index.catalogue.lexicon("both").terms.index(word)] for word in ("sad", "piano")]
    strength = np.sqrt(own[0] * own[1]) / counts.max(1)
    for method, scores in expected.items():
        best = np.sort(np.where(strength > 0, 1 + np.sqrt(scores * strength), scores))[::-1][:300]
        np.testing.assert_allclose(
            [hit.score for hit in library.search("sad piano", 300, method=method)], best, rtol=1e-4
        )
    vectors -= vectors.min(1, keepdims=True) * (1 - 4 / 30)
    vectors /= vectors.sum(1, keepdims=True)
    cosines = np.sort(np.sqrt(vectors) @ np.sqrt(vectors[0]))[::-1]
    first = library.tracks.filter(library.tracks["evidence"])["track"][0].as_py()
    np.testing.assert_allclose([hit.score for hit in library.similar(first)], cosines[1:11], rtol=1e-5)


def test_a_batch_gives_the_single_answers(demo_library, monkeypatch):
    monkeypatch.setattr("mudsem_torch.library.top.SCORES_AT_ONCE", 12_000)
    queries = ["sad piano", "qqqq", "metal", "hip hop 90s", "dub"]
    batch = demo_library.search_many(queries, top=5).to_pandas()
    assert list(batch["query"].unique()) == [query for query in queries if query != "qqqq"]
    for query, hits in batch.groupby("query"):
        assert list(hits["track"]) == ids(demo_library.search(query, top=5))
    for track, hits in demo_library.similar_many(list(batch["track"][:5])).to_pandas().groupby("query"):
        assert list(hits["track"]) == ids(demo_library.similar(track))


def test_an_indexed_track_gets_what_a_new_one_with_its_tags_gets(demo_library):
    track = demo_library.search("jazz")[0].track
    indexed = demo_library.annotate(track)
    new = demo_library.annotate(tags=contents(demo_library.index.catalogue)[track])
    assert dict(new) == pytest.approx(dict(indexed), rel=1e-4)


def test_aspects_list_the_likeliest_terms():
    library = fit()
    assert {terms[0] for terms in library.top_terms().values()} == {"jazz", "metal"}
    totals = library.aspects(top=99).to_pandas().groupby("aspect")["probability"].sum()
    np.testing.assert_allclose(totals, [1, 1], rtol=1e-5)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (
            lambda: fit("vector_space").annotate("j00"),
            "cannot answer 'annotate'. These models can: lsa, nmf, aspect",
        ),
        (lambda: fit().similar("j99"), "there is no track 'j99'"),
        (lambda: fit().similar(7), "ids are text"),
        (lambda: fit().search("jazz", top=0), "top must be"),
        (lambda: fit("lsa").search("jazz", method="likelihood"), "method must be one of words, latent"),
        (lambda: fit().annotate(tags={"jazz": -1}), "counts of 0 or more"),
        (lambda: ms.train(catalogue_of({"a": "x"})).similar("a", other_artists=True), "names no artists"),
    ],
)
def test_bad_questions_are_named(ask, message):
    with pytest.raises(ms.MudsemError, match=message):
        ask()


def test_one_light_tag_suggests_its_own_kind_and_not_the_commonest(demo):
    library = ms.train(demo.with_tags(demo.tags, demo.counts * 100), "aspect", scale=0)
    assert library.annotate(tags=["bebop"])[0].tag == "jazz"


def test_lsa_of_full_rank_suggests_more_than_rounding_noise():
    (best, *_) = ms.train(two_scenes(), "lsa", k=100).annotate("j00")
    assert (best.tag, best.score > 0.01) == ("jazz", True)


def test_among_exact_matches_the_stronger_tag_comes_first():
    tagged = {f"t{votes}": {"sad": votes, "calm": 10 - votes, "dark": 9} for votes in (3, 1, 8, 5)}
    assert [hit.track for hit in ms.train(catalogue_of(tagged), k=1).search("sad")] == [
        "t8",
        "t5",
        "t3",
        "t1",
    ]


def test_one_vector_against_many_is_shared_out_rightly():
    few, many = torch.rand(1, 5), torch.rand(10_007, 5)
    np.testing.assert_allclose(dot_products(few, many), few.numpy() @ many.numpy().T, rtol=1e-5)


@pytest.mark.parametrize("density", [0, 0.01, 0.9])
def test_sparse_products_equal_dense_ones(density, device):
    random = np.random.default_rng(0)
    few, many = (random.random((rows, 300)) * (random.random((rows, 300)) < density) for rows in (20, 50))
    found = dot_products(as_counts(few).to(device), as_counts(many).to(device))
    np.testing.assert_allclose(found.cpu(), few @ many.T, rtol=1e-5)
