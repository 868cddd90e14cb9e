import numpy as np
import pytest
import torch

from mudsem_torch.counts import as_counts
from mudsem_torch.models import em, shards
from mudsem_torch.workspace import ALONE, Workspace
from tests.oracles import awkward_counts, distributions, em_statistics, normalised

DENSE, K = awkward_counts(), 5


def tensor(values, device):
    return torch.tensor(values, dtype=torch.float32, device=device)


def laid_out(device, workspace=ALONE, keys=None):
    counts = as_counts(DENSE)
    return shards.Shards(counts, lambda rows: counts[rows].to(device), K, device, workspace, keys)


@pytest.mark.parametrize(("shard", "stream"), [(1000, False), (6, False), (6, True)])
@pytest.mark.parametrize(("beta", "prior"), [(1, 0), (0.8, 0), (1, 2)])
def test_three_passes_equal_dense_em(monkeypatch, device, beta, prior, shard, stream):
    monkeypatch.setattr(shards, "shard_size", lambda *_, **__: shard)
    tracks, words = distributions((len(DENSE), K), 1, seed=1), distributions((DENSE.shape[1], K), 0, seed=2)
    ours, our_words = laid_out(device, Workspace(stream)), tensor(words, device)
    our_tracks = ours.aspects.copy_(tensor(tracks, device))
    for _ in range(3):
        expected, likelihood = em.em_pass(ours, our_words, prior, beta)
        our_words = em.m_step(expected, prior / 10)
        assert float(likelihood) == pytest.approx((DENSE * np.log(tracks @ words.T)).sum(), rel=1e-5)
        by_track, by_word = em_statistics(DENSE, tracks, words, beta)
        tracks, words = normalised(by_track + prior / K, 1), normalised(by_word + prior / 10, 0)
    np.testing.assert_allclose(our_tracks.cpu(), tracks, rtol=1e-4)
    np.testing.assert_allclose(our_words.cpu(), words, rtol=1e-4)


def test_folding_in_equals_dense_em(device):
    words, tracks = distributions((DENSE.shape[1], K), 0, seed=2), np.full((len(DENSE), K), 1 / K)
    for _ in range(4):
        tracks = normalised(em_statistics(DENSE, tracks, words)[0] + 1.5 / K, 1)
    ours = em.fold_in(as_counts(DENSE).to(device), tensor(words, device), prior=1.5, steps=4)
    np.testing.assert_allclose(ours.cpu(), tracks, rtol=1e-4)


def test_cross_fitting_explains_each_half_by_the_other_however_it_is_sharded(monkeypatch):
    generator, halves = torch.Generator().manual_seed(0), []
    keys = shards.random_keys(DENSE.shape, generator, torch.device("cpu"))
    for size in (1000, 12):
        monkeypatch.setattr(shards, "shard_size", lambda *_, size=size, **__: size)
        firsts = []
        for shard in laid_out(torch.device("cpu"), keys=keys):
            one, other = shard.by_track.to_dense().unflatten(0, (-1, 2)).unbind(1)
            assert torch.equal(shard.by_word.to_dense().T, torch.stack([other, one], 1).flatten(0, 1))
            assert not (one * other).any()
            np.testing.assert_array_equal(one + other, DENSE[shard.tracks])
            firsts.append(one)
        halves.append(torch.cat(firsts))
    assert torch.equal(*halves)
    assert halves[0].count_nonzero() / np.count_nonzero(DENSE) == pytest.approx(0.5, abs=0.05)
