"""Query by example (Levy 2012, sections 2.7 and 2.8.1): do neighbours share a genre and an artist?"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from mudsem_torch.errors import check_integer
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.trial import Trial, choose_split, choose_tracks, to_numpy
from mudsem_torch.library import Library
from mudsem_torch.library.top import batches
from mudsem_torch.metrics import ranking

Scorer = Callable[[slice], np.ndarray]  # some of the tracks to their scores against all

METRICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "map": ranking.average_precision,
    "precision_at_5": lambda hits: ranking.precision_at(hits, 5),
    "r_precision": ranking.r_precision,
    "nearest_neighbour": lambda hits: ranking.precision_at(hits, 1),
}


def retrieval(
    library: Library, split: str = "all", max_tracks: int = 20_000, max_queries: int = 2000, seed: int = 0
) -> Report:
    """Rank the other tracks against each query track, and average the scores per label.

    The queries and candidates are the tagged tracks that have a genre or, if none has, an artist. The model
    never sees those labels. `genre_filtered` leaves the query's own artist out of the candidates.
    """
    split, catalogue = choose_split(library, split), library.index.catalogue
    tagged = np.diff(catalogue.counts.indptr) > 0
    genres, artists = catalogue.groups("genre"), catalogue.groups("artist")
    labelled = tagged & ((genres if (genres[tagged] >= 0).any() else artists) >= 0)
    rows = choose_tracks(library, split, labelled, "tags and a genre or artist", max_tracks, seed)
    trial = Trial(library, catalogue.select(rows), refit=False)

    popularity = np.diff(trial.shown.counts.indptr).astype(np.float32)
    scorers: dict[str, Scorer] = {
        library.weights.name: _similarity(trial.library),
        "tfidf": _similarity(trial.tfidf),
        "popularity": lambda run: np.tile(popularity, (run.stop - run.start, 1)),
    }
    queries = min(len(rows), check_integer("max_queries", max_queries, 1))
    scores = {
        name: score_neighbours(scorer, genres[rows], artists[rows], queries)
        for name, scorer in scorers.items()
    }
    if not scores["tfidf"]:
        raise NotMeasurable("this protocol needs two tagged tracks that share a genre or an artist")
    return Report("retrieval", split, scores, {"tracks": len(rows), "queries": queries}, catalogue.generated)


def score_neighbours(
    scorer: Scorer, genres: np.ndarray, artists: np.ndarray, queries: int
) -> dict[str, float]:
    """Score the first `queries` tracks' rankings. Labels are numbers, and -1 is unknown."""
    values, labels = defaultdict(list), defaultdict(list)
    for run in batches(queries, 4 * len(genres)):
        scores = scorer(run)
        itself = np.arange(run.start, run.stop)[:, None] == np.arange(len(genres))
        same_genre, same_artist = ((of[run, None] == of) & (of >= 0) for of in (genres, artists))
        tasks = {"genre": (genres, same_genre, itself), "artist": (artists, same_artist, itself)}
        if (artists >= 0).any():
            tasks["genre_filtered"] = genres, same_genre, itself | same_artist
        for task, (of, same, left_out) in tasks.items():
            relevant = same & ~left_out
            if (asked := relevant.any(1)).any():
                hits = ranking.ranked_hits(np.where(left_out, -np.inf, scores)[asked], relevant[asked])
                labels[task].append(of[run][asked])
                for name, metric in METRICS.items():
                    values[task, name].append(metric(hits))
    return {
        f"{task}_{name}": ranking.mean_per_label(np.concatenate(parts), np.concatenate(labels[task]))
        for (task, name), parts in values.items()
    }


def _similarity(library: Library) -> Scorer:
    return lambda run: to_numpy(library.ranker.similarity(library.index.vectors[run]))
