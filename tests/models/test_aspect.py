import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

import mudsem_torch as ms
from benchmarks.generated import halves, planted
from mudsem_torch.counts import as_counts
from mudsem_torch.models.base import Halves

DATA = planted(3000, 500, 10, 40)
TRAINING, (SEEN, HIDDEN) = DATA.counts[:2400], halves(DATA.counts[2400:])


def history(model, validation=None):
    fitting, scores = model.start_fit(TRAINING, validation), []
    while not fitting.done:
        scores.append(fitting.step())
    fitting.finish()
    return {name: np.array([score[name] for score in scores]) for name in scores[0]}


@pytest.mark.parametrize("seed", range(3))
def test_planted_aspects_are_recovered(seed, device):
    found = ms.AspectModel(10, seed).to(device).fit(DATA.counts).word_given_aspect.cpu().numpy()
    np.testing.assert_allclose(found.sum(0), 1, rtol=1e-5)
    overlap = np.sqrt(found).T @ np.sqrt(DATA.word_given_aspect)
    assert overlap[linear_sum_assignment(-overlap)].min() > 0.95


def test_held_out_perplexity_is_best_near_the_planted_k():
    scores = {k: ms.AspectModel(k).fit(TRAINING).perplexity(SEEN, HIDDEN) for k in (2, 5, 10, 40, 160)}
    assert min(scores, key=scores.get) == 10


def test_perplexity_follows_its_definition():
    model = ms.AspectModel(10).fit(TRAINING)
    vectors, hidden = model.transform(SEEN).double().numpy(), HIDDEN.toarray()
    np.testing.assert_allclose(vectors.sum(1), SEEN.sum(1) > 0, rtol=1e-5)
    known = vectors.any(1)
    logs = np.log(vectors[known] @ model.word_given_aspect.double().numpy().T)
    assert model.perplexity(SEEN, HIDDEN) == pytest.approx(
        np.exp(-np.average(logs, weights=hidden[known])), rel=1e-5
    )


def test_an_unseen_word_leaves_perplexity_finite():
    model = ms.AspectModel.plain(2).fit(np.array([[1, 1, 0], [1, 2, 0]]))
    assert 1 < model.perplexity(np.array([[1, 0, 1]]), np.array([[0, 1, 1]])) < np.inf


def test_plain_em_never_lowers_the_training_likelihood():
    likelihood = history(ms.AspectModel.plain(10, max_passes=40, tolerance=0))["train/log_likelihood"]
    assert len(likelihood) == 40
    assert np.diff(likelihood).min() > -1e-6


def test_early_stopping_keeps_the_best_pass():
    model = ms.AspectModel.plain(150, patience=5, fold_in_steps=5, word_prior=1e-4)
    trained = np.asarray(TRAINING.sum(0) > 0)
    hidden = as_counts(HIDDEN.multiply(trained))
    scores = history(model, Halves(SEEN, hidden))["validation/log_likelihood"]
    assert scores.argmax() < len(scores) - 1 < 199
    assert np.log(model.perplexity(SEEN, hidden)) == pytest.approx(-scores.max(), rel=1e-5)


def test_tempering_helps_a_model_that_overfits():
    plain, tempered = (
        ms.AspectModel.plain(150, cooling=cooling).fit(TRAINING[:400]) for cooling in (1, 0.85)
    )
    assert tempered.fitted_beta < plain.fitted_beta == 1
    assert tempered.perplexity(SEEN, HIDDEN) < plain.perplexity(SEEN, HIDDEN)


def test_the_unit_of_the_counts_does_not_matter():
    votes, shares = (ms.AspectModel(10).fit(TRAINING * scale) for scale in (1, 1 / 64))
    torch.testing.assert_close(votes.transform(SEEN), shares.transform(SEEN / 64))


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 2.5}, {"k": True}, {"beta": 2}, {"start": "warm"}])
def test_bad_options_are_named(options):
    with pytest.raises(ms.MudsemError, match=f"^{next(iter(options))} must be"):
        ms.AspectModel(**options)
