"""Generated counts with known aspects. Figures from them say nothing about real music."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy import sparse

import mudsem_torch as ms
from mudsem_torch.data.building import Taggings, build_catalogue
from mudsem_torch.data.demo import GENRES, MOODS


class Planted(NamedTuple):
    counts: sparse.csr_array  # (tracks, words)
    word_given_aspect: np.ndarray  # (words, k)
    strongest: np.ndarray  # (tracks,) each one's main aspect


def planted(tracks: int, words: int, k: int, draws: float, seed: int = 0) -> Planted:
    """Each track mixes three aspects and draws about `draws` words. Word frequencies follow Zipf's law."""
    random = np.random.default_rng(seed)
    aspects = random.gamma(0.05, size=(k, words)) / np.arange(10, words + 10)
    aspects /= aspects.sum(1, keepdims=True)
    lengths = np.maximum(random.lognormal(np.log(draws) - 0.18, 0.6, tracks).astype(int), 1)
    rows = np.repeat(np.arange(tracks, dtype=np.int32), lengths)
    slots = np.searchsorted([0.6, 0.85], random.random(len(rows), dtype=np.float32))
    mixed = random.integers(k, size=(tracks, 3), dtype=np.int16)
    chosen = mixed[rows, slots]
    columns = np.empty(len(rows), np.int32)
    by_aspect = np.split(np.argsort(chosen, kind="stable"), np.bincount(chosen, minlength=k).cumsum()[:-1])
    for aspect, places in zip(aspects, by_aspect, strict=True):
        columns[places] = random.choice(words, len(places), p=aspect)
    counts = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (tracks, words))
    return Planted(counts, aspects.T, mixed[:, 0])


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


def write_tables(folder: Path, tracks: int, tags: int, draws: float = 60) -> None:
    """tags.csv, tracks.csv, features.parquet and ratings.csv, with ids like the Million Song Dataset's.

    Sixty draws make about 50 rows a track. Genres, artists, features and ratings follow its main aspect.
    """
    random, (counts, _, main) = np.random.default_rng(1), planted(tracks, tags, 100, draws)
    ids = pa.array([f"TR{number:016X}" for number in random.integers(2**63, size=tracks).tolist()])
    names = [f"Tag{number}" for number in range(tags)]
    names[20 : 20 + 4 * len(MOODS) : 4] = MOODS
    names[21 : 21 + 4 * len(GENRES) : 4] = GENRES
    entries, plain = counts.tocoo(), pyarrow.csv.WriteOptions(quoting_style="none")
    rows = {
        "track": pa.DictionaryArray.from_arrays(entries.row, ids),
        "tag": pa.DictionaryArray.from_arrays(entries.col, names),
        "count": entries.data.astype(np.int16) * random.integers(1, 20, entries.nnz, np.int16),
    }
    folder.mkdir(parents=True, exist_ok=True)
    pyarrow.csv.write_csv(pa.table(rows), folder / "tags.csv", plain)
    details = {
        "artist": [f"Artist {at}" for at in (main + 100 * random.integers(-(-tracks // 2000), size=tracks))],
        "title": [f"Track {number}" for number in range(tracks)],
        "genre": pa.array(list(GENRES)).take(main % len(GENRES)),
    }
    pyarrow.csv.write_csv(pa.table({"track": ids} | details), folder / "tracks.csv", plain)
    sound = random.normal(size=(32, 100)).astype(np.float32)[:, main]
    sound += random.standard_normal(sound.shape, np.float32)
    features = {f"sound_{at}": column for at, column in enumerate(sound)}
    pyarrow.parquet.write_table(pa.table({"track": ids} | features), folder / "features.parquet")
    ratings = {"track": ids, "valence": 5 + sound[:3].mean(0), "arousal": 5 + sound[3:6].mean(0)}
    pyarrow.csv.write_csv(pa.table(ratings).slice(0, 5000), folder / "ratings.csv", plain)
