"""Generated counts with known aspects. Figures from them say nothing about real music."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

import mudsem_torch as ms
from mudsem_torch.data.catalogue import Taggings, build_catalogue


class Planted(NamedTuple):
    counts: sparse.csr_array  # (tracks, words)
    word_given_aspect: np.ndarray  # (words, k)


def planted(tracks: int, words: int, k: int, draws: float, seed: int = 0) -> Planted:
    """Each track mixes three aspects and draws about `draws` words. Word frequencies follow Zipf's law."""
    random = np.random.default_rng(seed)
    aspects = random.gamma(0.05, size=(k, words)) / np.arange(10, words + 10)
    aspects /= aspects.sum(1, keepdims=True)
    lengths = np.maximum(random.lognormal(np.log(draws) - 0.18, 0.6, tracks).astype(int), 1)
    rows = np.repeat(np.arange(tracks, dtype=np.int32), lengths)
    slots = np.searchsorted([0.6, 0.85], random.random(len(rows), dtype=np.float32))
    chosen = random.integers(k, size=(tracks, 3), dtype=np.int16)[rows, slots]
    columns = np.empty(len(rows), np.int32)
    by_aspect = np.split(np.argsort(chosen, kind="stable"), np.bincount(chosen, minlength=k).cumsum()[:-1])
    for aspect, places in zip(aspects, by_aspect, strict=True):
        columns[places] = random.choice(words, len(places), p=aspect)
    counts = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (tracks, words))
    return Planted(counts, aspects.T)


def halves(counts: sparse.csr_array, seed: int = 0) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Deal each draw to a seen or a hidden half."""
    hidden = counts.copy()
    hidden.data = np.random.default_rng(seed).binomial(counts.data.astype(int), 0.5).astype(np.float32)
    hidden.eliminate_zeros()
    return counts - hidden, hidden


def perplexity(vectors: np.ndarray, word_given_aspect: np.ndarray, hidden: sparse.csr_array) -> float:
    """One scorer for every system's folded-in tracks."""
    vectors = vectors / np.maximum(vectors.sum(1, keepdims=True), 1e-30)
    rows, columns = hidden.nonzero()
    predicted = np.einsum("nk,nk->n", vectors[rows], word_given_aspect[columns], dtype=np.float64)
    return float(np.exp(-np.average(np.log(np.maximum(predicted, 1e-30)), weights=hidden.data)))


def planted_catalogue(tracks: int, tags: int, draws: float = 20) -> ms.Catalogue:
    """With a hundred aspects. The tags are "tag0" and so on, from the commonest down."""
    counts = planted(tracks, tags, 100, draws).counts.tocoo()
    ids, names = [f"t{number:07}" for number in range(tracks)], [f"tag{number}" for number in range(tags)]
    return replace(
        build_catalogue([Taggings(ids, names, counts.row, counts.col, counts.data)]), generated=True
    )
