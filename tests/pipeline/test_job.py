import numpy as np
import pytest
import torch

import mudsem_torch as ms
from mudsem_torch.pipeline import Job, Settings
from tests.oracles import catalogue_of


def test_no_artist_is_in_two_parts(demo_library):
    tracks = demo_library.tracks.to_pandas()
    assert tracks.groupby("artist")["split"].nunique().max() == 1
    shares = tracks[tracks["evidence"]]["split"].value_counts(normalize=True)
    assert dict(shares) == pytest.approx({"train": 0.8, "validation": 0.1, "test": 0.1}, abs=0.01)


def test_the_test_tracks_tags_do_not_touch_the_model(demo, demo_library):
    counts = demo.counts.copy()
    counts.data[np.repeat(demo_library.index.parts == 2, np.diff(counts.indptr))] = 77
    other = ms.train(demo.with_tags(demo.tags, counts), "aspect", k=30, scale=0, device="cpu")
    assert torch.equal(other.model.components, demo_library.model.components)
    assert not torch.equal(other.index.vectors, demo_library.index.vectors)


def test_holding_out_costs_no_track_its_evidence():
    tagged = {f"t{number}": "rock, pop" if number % 2 else f"only{number}" for number in range(400)}
    library = ms.train(catalogue_of(tagged), "lsa", k=3, min_tracks=1)
    assert library.index.evidence.all()
    assert set(library.tracks["split"].to_pylist()) == {"train", "validation", "test"}


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("words", {"cool": 9, "jazz": 25}),
        ("tags", {"cool jazz": 9, "jazz": 16}),
        ("both", {"cool": 9, "cool jazz": 9, "jazz": 25}),
    ],
)
@pytest.mark.parametrize(("weighting", "weigh"), [("raw", float), ("sqrt", np.sqrt), ("log", np.log1p)])
def test_counts_add_up_over_the_tags_that_hold_a_term(terms, expected, weighting, weigh):
    catalogue = catalogue_of({"a": {"cool jazz": 9, "jazz": 16}})
    vocabulary = Job(catalogue, Settings(terms=terms, weighting=weighting)).vocabulary
    found = dict(zip(vocabulary.terms, vocabulary.encode(catalogue).values.tolist(), strict=True))
    assert found == pytest.approx({term: weigh(count) for term, count in expected.items()})


def test_the_well_tagged_subset_trains_and_the_rest_is_indexed():
    library = ms.train(catalogue_of({"a": "rock, loud, fast", "b": "rock, slow"}), "lsa", min_words=3)
    assert library.weights.vocabulary.terms == ["fast", "loud", "rock"]
    assert library.index.evidence.all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "plsa"}, "model must be one of"),
        ({"model": "vector_space", "k": 0}, "k must be a whole number of at least 1"),
        ({"max_pases": 3}, "did you mean 'max_passes'"),
        ({"split": {"tst": 0}}, "did you mean 'test'"),
        ({"min_tracks": 10**6}, "Lower min_tracks"),
        ({"device": "cuda:99"}, "there is no device"),
    ],
)
def test_bad_settings_are_named(demo, settings, message):
    with pytest.raises(ms.MudsemError, match=message):
        ms.train(demo, **settings)
