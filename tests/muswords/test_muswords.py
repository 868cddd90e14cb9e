import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import mudsem_torch as ms
from benchmarks.generated import planted
from mudsem_torch.data.measures import Measures
from mudsem_torch.muswords import quantisers
from mudsem_torch.muswords.codebook import KINDS
from mudsem_torch.muswords.quantisers import DistanceMuswords, FeatureMuswords, MapMuswords
from tests.oracles import em_statistics, normalised
from tests.signals import noise, two_kinds, write

TAGS = pd.DataFrame(
    [
        (f"{kind}{number}", tag)
        for kind, tag in (("rumble", "deep"), ("hiss", "bright"))
        for number in range(4)
    ],
    columns=["track", "tag"],
)


@pytest.fixture(scope="module")
def music(tmp_path_factory):
    return two_kinds(tmp_path_factory.mktemp("music"))


def regions(tracks=60, each=3, jitter=0.0):
    values = np.random.default_rng(0).uniform(1, 6, (tracks * each, 40))
    values += np.random.default_rng(1).normal(0, jitter, values.shape)
    return Measures.of([f"c{at}" for at in range(40)], np.repeat(np.arange(tracks), each), values, tracks)


def test_a_track_that_gave_muswords_keeps_others_and_so_does_a_copy_of_it(device):
    quantiser = DistanceMuswords().to(device).fit(regions(), seed=0)
    own, copy = (quantiser.encode(regions(jitter=jitter)).to_dense() for jitter in (0, 0.02))
    assert quantiser.size == 180
    assert (own > 0).sum(1).min() > 10
    assert torch.cosine_similarity(own, copy).min() > 0.9


@pytest.mark.parametrize("make", [DistanceMuswords, FeatureMuswords, lambda: MapMuswords("timbre")])
def test_a_tracks_muswords_do_not_depend_on_its_batch(make, device, monkeypatch):
    quantiser = make().to(device).fit(regions(), seed=0)
    batch = quantiser.encode(regions()).to_dense()
    torch.testing.assert_close(quantiser.encode(regions().select(np.array([7]))).to_dense()[0], batch[7])
    monkeypatch.setattr(quantisers, "SCORES_AT_ONCE", 2 * quantiser.size)
    torch.testing.assert_close(quantiser.encode(regions()).to_dense(), batch)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_scale_is_the_ratio_of_the_mean_counts(demo, scale):
    library = ms.train(demo, "vector_space", scale=scale, split={"validation": 0, "test": 0})
    counts, words = library.weights.encode(demo).to_scipy(), len(library.weights.vocabulary)
    tags, sound = counts[:, :words].sum(1), counts[:, words:].sum(1)
    assert sound[sound > 0].mean() / tags[tags > 0].mean() == pytest.approx(scale, rel=1e-4)


def test_the_second_stage_is_algorithm_4_1(device):
    words, muswords = (
        planted(80, width, 3, 12, seed).counts.toarray() for seed, width in enumerate((30, 20))
    )
    words[:10] = 0
    joint = sparse.csr_array(np.c_[words, muswords])
    model, first = (
        ms.AspectModel.plain(3, max_passes=2).to(device).fit(counts, muswords=count)
        for counts, count in ((joint, 20), (words[10:], 0))
    )
    torch.testing.assert_close(model.word_given_aspect, first.word_given_aspect)
    aspects, sounds = first.transform(words[10:]).cpu().double().numpy(), np.full((20, 3), 1 / 20)
    for _ in range(2):
        sounds = normalised(em_statistics(muswords[10:], aspects, sounds)[1], 0)
    np.testing.assert_allclose(model.components[30:].cpu(), sounds * muswords.sum() / joint.sum(), atol=1e-5)
    one_stage = ms.AspectModel.plain(3, max_passes=2, stages=1).to(device).fit(joint, muswords=20)
    assert not torch.allclose(one_stage.word_given_aspect, first.word_given_aspect, atol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        *({"muswords": kind} for kind in KINDS if "rhythm" not in kind),
        {"model": "aspect"},
        {"model": "aspect", "muswords": "distance"},
        {"model": "aspect", "stages": 1},
        {"model": "lsa", "k": 2},
        {"model": "nmf", "k": 2},
    ],
)
def test_untagged_and_new_tracks_are_found_and_tagged_by_their_sound(music, tmp_path, settings, device):
    ms.train(ms.read_catalogue(tags=TAGS, audio=music), **{"k": 4} | settings, device=device).save(tmp_path)
    library = ms.load(tmp_path, device)
    assert {hit.track for hit in library.search("deep", top=6)[4:]} == {"rumble4", "rumble5"}
    assert library.annotate("hiss5")[0].tag == "bright"
    new = write(tmp_path / "new.flac", noise(3, (110, 220), seed=77))
    assert library.annotate(audio=new)[0].tag == "deep"
    assert all(hit.track.startswith("rumble") for hit in library.similar(audio=new, top=3))


@pytest.mark.parametrize("kind", KINDS)
def test_audio_alone_and_the_same_audio_under_a_new_name(music, tmp_path, kind):
    library = ms.train(ms.read_catalogue(audio=music), "vector_space", muswords=kind)
    (tmp_path / "copy.wav").write_bytes((music / "hiss2.wav").read_bytes())
    scores = {hit.track: hit.score for hit in library.similar(audio=tmp_path / "copy.wav", top=12)}
    assert scores["hiss2"] == pytest.approx(1, abs=1e-5)
    with pytest.raises(ms.MudsemError, match="trained with no tags"):
        library.search("deep")


def test_new_features_by_name_or_in_order(demo):
    library, features = ms.train(demo, k=20, scale=1), demo.measures["features"]
    row = int(np.flatnonzero(features.present & ~demo.tagged())[0])
    values, track = features.means()[row], demo.tracks["track"][row].as_py()
    shuffled = dict(reversed(list(zip(map(str.upper, features.names), values, strict=True))))
    for given in (values, shuffled):
        assert dict(library.annotate(features=given)) == pytest.approx(
            dict(library.annotate(track)), rel=1e-4
        )
    with pytest.raises(ms.MudsemError, match="takes 24 finite features"):
        library.annotate(features=[1, 2])
    with pytest.raises(ms.MudsemError, match="no column 'sound_1'"):
        library.annotate(features={"other": 1})


def test_sound_that_a_model_cannot_use_is_refused_with_the_cause(demo, demo_library, music):
    for library, message in (
        (demo_library, "trained with no sound"),
        (ms.train(demo, "lsa", k=5), "cannot be taken from audio"),
    ):
        with pytest.raises(ms.MudsemError, match=message):
            library.similar(audio=music / "hiss0.wav")
    with pytest.raises(ms.MudsemError, match=r"needs data\.audio"):
        ms.train(demo, muswords="vq")
    with pytest.raises(ms.MudsemError, match="muswords need sound"):
        ms.train(ms.read_catalogue(tags=TAGS), scale=1)


def test_real_music_from_its_sound(real_data):
    folder = real_data / "emotify"
    sources = {"audio": folder / "audio", "tracks": folder / "tracks.csv"}
    scores = ms.evaluate(ms.train(ms.read_catalogue(**sources), "vector_space"), "retrieval").scores
    assert scores["vector_space"]["genre_map"] >= scores["one_gaussian"]["genre_map"] > 0.38
    library, options = (
        ms.train(ms.read_catalogue(tags=folder / "tags.csv", **sources)),
        {"min_words": 1, "threshold": 0.5},
    )
    reports = [ms.evaluate(library, "search", seed=seed, thin=False, **options).scores for seed in range(10)]
    ours, chance = (
        np.mean([scores[system]["untagged_r_precision_thresholded"] for scores in reports])
        for system in ("blend_likelihood", "popularity")
    )
    assert ours > chance + 0.08


def test_tracks_that_a_table_of_our_descriptors_lacks_are_measured(music):
    table = ms.extract(music, 66)
    library = ms.train(ms.read_catalogue(features=table[:5], audio=music), "som")
    np.testing.assert_array_equal(
        library.index.catalogue.measures["features"].values, np.column_stack(table.columns[2:])
    )
    assert all(library.similar(track)[0].track[:4] == track[:4] for track in table["track"].to_pylist())
