import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

import mudsem_torch as ms
from benchmarks import public
from mudsem_torch.models.mds import classical_mds, non_metric_mds, procrustes
from mudsem_torch.mood.references import RUSSELL_SCHERER, read_reference
from mudsem_torch.mood.terms import Terms, built_in
from tests.oracles import catalogue_of

ANGLES = np.arange(16) * np.pi / 8
POINTS = np.c_[np.cos(ANGLES), np.sin(ANGLES)]
WORDS = [f"word{at}" for at in range(16)]
REFERENCE = {WORDS[at]: POINTS[at].tolist() for at in (0, 3, 8, 12)}


def planted(tracks=3000):
    random = np.random.default_rng(0)
    moods = random.normal(0, 0.6, (tracks, 2))
    odds = np.exp(3 * moods @ POINTS.T)
    return random.multinomial(8, odds / odds.sum(1, keepdims=True)), moods


def found_terms(tagged, **details):
    terms, catalogue = Terms().fit(built_in("moods")), catalogue_of(tagged, **details)
    return [
        {terms.names[at]: row[at] for at in np.flatnonzero(row)}
        for row in terms.count(catalogue).to_dense().numpy()
    ]


def test_terms_are_found_as_well_among_many_tags_and_titles():
    tags = ["SAD", "Laid-Back", "laid_back!", "ｓａｄ", "sád", "so, ANGRY", "not sad", "saddle", "s-ad"]
    few = {f"a{at}": {tag: 1} for at, tag in enumerate(tags)} | {"b": {"happy": 1, "sad": 2}}
    others = {f"c{at}": {f"tag {at}": 1, "happy": 1} for at in range(1500)}
    titles = {track: f"Track {track}" for track in others} | {"b": "HAPPY-go-lucky"}
    found = found_terms(few | others, title=titles)
    assert found[: len(few)] == found_terms(few, title={"b": titles["b"]})
    assert [len(terms) for terms in found[: len(few)]] == [1, 1, 1, 1, 1, 1, 0, 0, 1, 1]
    assert found[len(few) - 1 :] == [{"sad": 2}] + [{"happy": 1}] * 1500


def test_terms_match_whole_words_in_any_form():
    tags = {
        "Anger": 1,
        "so ANGRY!": 2,
        "sadness": 4,
        "saddle": 8,
        "Laid-Back jazz": 16,
        "not happy": 32,
        "loneliness": 64,
    }
    assert found_terms({"a": tags}) == [{"angry": 3, "sad": 4, "laid back": 16, "lonely": 64}]


def test_a_term_in_the_title_or_the_artists_name_is_dropped():
    tagged, names = (
        dict.fromkeys("abc", "happy, dark"),
        {"title": {"a": "Happy Days"}, "artist": {"b": "The Dark"}},
    )
    assert [list(row) for row in found_terms(tagged, **names)] == [["dark"], ["happy"], ["dark", "happy"]]


def test_mds_and_procrustes_against_scipy():
    random = np.random.default_rng(0)
    points, targets = random.normal(size=(20, 3)), random.normal(size=(8, 2))
    distances = squareform(pdist(points))
    np.testing.assert_allclose(pdist(classical_mds(distances, 3)), pdist(points))
    assert spearmanr(pdist(non_metric_mds(distances**3, 3)[0]), pdist(points))[0] > 0.99

    centred, padded = points - points[:8].mean(0), np.c_[targets - targets.mean(0), np.zeros(8)]
    turn, size = orthogonal_procrustes(centred[:8], padded)
    expected = (centred @ turn * size / np.square(centred[:8]).sum())[:, :2] + targets.mean(0)
    placed, misfit = procrustes(points, np.arange(8), targets)
    np.testing.assert_allclose(placed[:, :2], expected)
    assert misfit == pytest.approx(
        (np.square(placed[:8, :2] - targets).sum() + np.square(placed[:8, 2]).sum()) / np.square(padded).sum()
    )


@pytest.mark.parametrize("method", ["pmi", "svd_mds", "mds", "svd"])
def test_the_planted_plane_is_recovered(method, device):
    counts, moods = planted()
    act = ms.ACT(8, method=method).to(device).fit(counts, WORDS, REFERENCE)
    for axis in range(2):
        assert np.corrcoef(act.positions[:, axis].cpu(), POINTS[:, axis])[0, 1] > 0.95
        assert np.corrcoef(act.predict(counts)[:, axis].cpu(), moods[:, axis])[0, 1] > 0.85


def test_centre_of_mass_tension_and_term_weights_by_hand():
    counts = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]])
    act = ms.ACT(method="norms").fit(
        counts, ["happiness", "sad", "angry"], {"happy": (1, 0), "sad": (-1, -1), "angry": (0, 1)}
    )
    happy, sad = 3 * np.log(4 / 2), np.log(4 / 1)
    valence, arousal = (happy - sad) / (happy + sad), -sad / (happy + sad)
    found = act.predict(np.array([[3, 1, 0], [0, 0, 0]]), ["valence", "arousal", "tension", "sad"])
    assert found[0].tolist() == pytest.approx(
        [valence, arousal, (arousal - valence) / 2**0.5, -(valence + arousal) / 2**0.5]
    )
    assert found[1].isnan().all()


def test_too_few_anchors_lists_those_found_and_the_remedy():
    with pytest.raises(
        ms.MudsemError, match=r"Found: 'happy', 'sad'; not in the reference: 'epic'.*model\.reference"
    ):
        ms.train(catalogue_of(dict.fromkeys("abc", "happy, sad, epic")), "act")
    with pytest.raises(ms.MudsemError, match=r"no mood word.*model\.moods"):
        ms.train(catalogue_of(dict.fromkeys("abc", "rock")), "act")


def test_a_users_own_words_and_reference_on_a_rating_scale(tmp_path):
    (tmp_path / "norms.csv").write_text(
        "Word;Valence;Arousal\nfroh;9;5\ntraurig;1;3\nwütend;2;8,5\n", "cp1252"
    )
    (tmp_path / "moods.txt").write_text("froh, Freude\ntraurig\nwütend\nmunter\n", "utf-16")
    assert read_reference(tmp_path / "norms.csv")["traurig"] == [-1, -0.5]
    tagged = {
        f"{tags}{n}": tags
        for tags in ("Freude, munter", "traurig, wütend", "traurig", "froh")
        for n in range(3)
    }
    library = ms.train(
        catalogue_of(tagged), "act", reference=tmp_path / "norms.csv", moods=tmp_path / "moods.txt"
    )
    library.save(tmp_path)
    (tmp_path / "norms.csv").unlink()
    assert ms.load(tmp_path).mood(tags=["munter"])["valence"] > 0 > library.mood("traurig0")["valence"]


@pytest.mark.parametrize("seed", range(3))
def test_jamendos_words_fall_on_their_sides(real_data, seed):
    act = ms.train(public.jamendo(), "act", split={"seed": seed}).model.act
    at = dict(zip(act.terms, act.positions.tolist(), strict=True))
    assert not {"uplifting", "dark", "energetic", "meditative"} & act.anchors.keys()
    assert at["uplifting"][0] > at["dark"][0]
    assert at["energetic"][1] > at["meditative"][1]


def test_on_real_tags_the_plainest_words_have_the_right_signs(real_data):
    library = ms.train(public.lastfm(), "act")
    for word in ("happy", "sad", "angry", "calm"):
        found = library.mood(tags=[word])
        assert (
            np.sign([found["valence"], found["arousal"]]).tolist() == np.sign(RUSSELL_SCHERER[word]).tolist()
        )


def test_genres_and_negations_are_no_moods(demo):
    library = ms.train(demo, "act")
    for tag in ("dark ambient", "isn't happy", "not so happy"):
        assert library.mood(tags=[tag])["valence"] is None
    assert library.mood(tags=["never ending sadness"]) == library.mood(tags=["sad"])


def test_a_mapping_on_a_rating_scale_is_rescaled_as_a_table_is():
    assert read_reference({"happy": (9, 7), "sad": (1, 3)}) == {"happy": [1, 0.5], "sad": [-1, -0.5]}
