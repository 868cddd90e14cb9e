"""Generated counts with known aspects. Figures from them say nothing about real music."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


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
