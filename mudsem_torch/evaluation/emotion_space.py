"""How a catalogue's emotion words lie, and what they say of genre (Levy 2012, chapter 6)."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.data.catalogue import Catalogue, occurrences
from mudsem_torch.errors import check_integer, some
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.retrieval import score_neighbours
from mudsem_torch.library import Library
from mudsem_torch.metrics.clusters import hopkins
from mudsem_torch.metrics.ranking import average_precision
from mudsem_torch.models.correspondence import correspondence
from mudsem_torch.models.mds import classical_mds, principal_points
from mudsem_torch.models.som import SelfOrganizingMap
from mudsem_torch.models.vector_space import VectorSpace
from mudsem_torch.mood.terms import WordList, common_terms, mood_terms, read_word_list

FEWEST_WORDS, PROFILE_WORDS, RANDOM_VOCABULARIES = 5, 12, 10


def emotion_space(
    library: Library,
    words: WordList = None,
    min_tracks: int | None = None,
    rank: int = 40,
    plotted_words: int = 14,
    max_tracks: int = 3000,
    seed: int = 0,
) -> Report:
    """Describe the run's catalogue, not its model. A count is the number of distinct tags with a word.

    Args:
        words: a file or a list, in place of the built-in mood words.
        min_tracks: that a word must be on; see `common_terms`.
        rank: of the LSA, before the map and the MDS.
        plotted_words: the commonest, for the correspondence analysis.
    """
    from mudsem_torch.plots.emotions import plot_correspondence, plot_scaling, plot_word_map

    catalogue, random = library.index.catalogue, np.random.default_rng(check_integer("seed", seed, 0))
    catalogue, note = (
        catalogue.with_tags(catalogue.tags, occurrences(catalogue.counts)),
        " (generated data)" * catalogue.generated,
    )
    fewest = None if min_tracks is None else check_integer("min_tracks", min_tracks, 1)
    terms, found = common_terms(mood_terms(read_word_list(words, "moods")), catalogue, fewest)
    if len(terms) < FEWEST_WORDS:
        raise NotMeasurable(
            f"this protocol needs {FEWEST_WORDS} emotion words on enough tracks, but the tags have "
            f"{some(terms.names) or 'none'}. Give your own as protocol.words, or lower protocol.min_tracks"
        )
    by_use = np.argsort(-found.rows_per_column().numpy(), kind="stable")
    counts, names = found.to_scipy()[:, by_use].astype(np.float64), [terms.names[at] for at in by_use]

    def sample(mask: np.ndarray) -> np.ndarray:
        return random.permutation(np.flatnonzero(mask))[: check_integer("max_tracks", max_tracks, 10)]

    vectors = principal_points((counts.T @ counts).toarray(), check_integer("rank", rank, 2))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    places = classical_mds((1 - vectors @ vectors.T).clip(0), len(names))
    variance = np.square(places).sum(0) / max(np.square(places).sum(), 1e-30)
    side = int(np.clip(1.3 * len(names) ** 0.5, 4, 10))
    cells = (
        SelfOrganizingMap(side**2, seed, columns=side, grid="rectangular", radius=side / 3)
        .fit(vectors)
        .transform(vectors)
    )

    ours = {"variance_in_3_dimensions": float(variance[:3].sum())}
    if len(linked := sample(np.diff(counts.indptr) > 1)) > 10:
        ours["hopkins"] = hopkins(counts[linked] @ places[:, :3] / counts[linked].sum(1)[:, None], random)
    shown = counts[:, : check_integer("plotted_words", plotted_words, 3)]
    table = shown[sample(shown.sum(1) > 0)].toarray()
    table, shown_names = (
        table[:, table.any(0)],
        [name for name, used in zip(names, table.any(0), strict=False) if used],
    )
    tracks, word_points = correspondence(table)
    precisions = nearest_word_precision(tracks, word_points, table > 0)
    ours["correspondence_map"] = float(np.nanmean(precisions))

    scores, sizes = (
        {"emotion_words": ours},
        {"words": len(names), "tracks": int(np.count_nonzero(counts.sum(1)))},
    )
    tables = {
        "words": pa.table({"word": names} | {f"dimension_{at + 1}": places[:, at] for at in range(3)}),
        "correspondence": pa.table(
            {"word": shown_names, "average_precision": pa.array(precisions, from_pandas=True)}
        ),
    }
    figures: dict[str, Any] = {
        "map": plot_word_map(names, cells.numpy(), side, f"Emotion words on a self-organising map{note}"),
        "mds": plot_scaling(names, places[:, :3], variance, f"Classical MDS of the emotion words{note}"),
        "correspondence": plot_correspondence(
            shown_names, word_points, tracks, f"Correspondence analysis{note}"
        ),
    }
    labelled = sample((catalogue.groups("genre") >= 0) & catalogue.tagged())
    if len(labelled) and np.bincount(catalogue.groups("genre")[labelled]).max() > 1:
        tables["genres"] = genre_profiles(catalogue, counts, names)
        for system, score in _genre_retrieval(catalogue, counts, labelled, random).items():
            scores[system] = scores.get(system, {}) | {"genre_map": score}
    return Report("emotion_space", "all", scores, sizes, catalogue.generated, tables, figures)


def nearest_word_precision(tracks: np.ndarray, words: np.ndarray, tagged: np.ndarray) -> np.ndarray:
    """Each word's average precision over the tracks that it is the nearest word to; NaN with none."""
    distances, precisions = np.linalg.norm(tracks[:, None] - words, axis=2), np.full(len(words), np.nan)
    for word in np.unique(distances.argmin(1)):
        rows = np.flatnonzero(distances.argmin(1) == word)
        hits = tagged[rows[distances[rows, word].argsort(kind="stable")], word]
        precisions[word] = average_precision(hits[None])[0] if hits.any() else 0
    return precisions


def genre_profiles(catalogue: Catalogue, counts: sparse.csr_array, names: list[str]) -> pa.Table:
    """Each genre's words by P(genre | word), and the bits of entropy of P(word | genre) (Eq. 6.5, 6.6)."""
    genres = catalogue.groups("genre")
    members = [np.flatnonzero(genres == genre) for genre in range(genres.max() + 1)]
    uses = np.array([counts[rows].sum(0) for rows in members])
    posteriors = uses / np.maximum(uses.sum(0), 1)
    return pa.Table.from_pylist(
        [
            {
                "genre": catalogue.tracks["genre"][int(rows[0])].as_py(),
                "entropy": float(-(own[own > 0] / own.sum()) @ np.log2(own[own > 0] / own.sum())),
                "word": names[word],
                "posterior": float(posterior[word]),
                "uses": int(own[word]),
            }
            for rows, own, posterior in zip(members, uses, posteriors, strict=True)
            for word in np.lexsort((-own, -posterior))[: min(PROFILE_WORDS, np.count_nonzero(own))]
        ]
    )


def _genre_retrieval(
    catalogue: Catalogue, emotions: sparse.csr_array, rows: np.ndarray, random: np.random.Generator
) -> dict[str, float]:
    """Levy's random words are mostly rare. `random_common_words` are no rarer than any emotion word."""
    words, genres = catalogue.term_counts("words"), catalogue.groups("genre")[rows]
    uses = np.bincount(words.indices, minlength=words.shape[1])
    words, common = words[rows], uses >= np.bincount(emotions.indices).min()

    def score(counts: sparse.csr_array) -> float:
        units = sparse.csr_array(counts.shape)
        if counts.nnz:
            vectors = VectorSpace().fit(as_counts(counts)).transform(counts)
            assert isinstance(vectors, Counts)
            units = vectors.to_scipy()
        return score_neighbours(
            lambda run: (units[run] @ units.T).toarray(), genres, np.full(len(rows), -1), min(len(rows), 1000)
        )["genre_map"]

    def at_random(allowed: np.ndarray) -> float:
        draws = (
            random.permutation(np.flatnonzero(allowed))[: emotions.shape[1]]
            for _ in range(RANDOM_VOCABULARIES)
        )
        return float(np.mean([score(words[:, draw]) for draw in draws]))

    return {
        "emotion_words": score(emotions[rows]),
        "random_words": at_random(words.sum(0) > 0),
        "random_common_words": at_random(common),
        "all_words": score(words),
    }
