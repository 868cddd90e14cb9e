"""Query by example (Levy 2012, sections 2.7 and 2.8.1): do neighbours share a genre and an artist?"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch

from mudsem_torch.errors import check_integer
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.trial import Peers, Trial, choose_split, choose_tracks, require, to_numpy
from mudsem_torch.library import Library
from mudsem_torch.library.top import batches
from mudsem_torch.metrics import ranking
from mudsem_torch.models.gaussians import divergences

Scorer = Callable[[slice], np.ndarray]  # some of the tracks to their scores against all

METRICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "map": ranking.average_precision,
    "precision_at_5": lambda hits: ranking.precision_at(hits, 5),
    "r_precision": ranking.r_precision,
    "nearest_neighbour": lambda hits: ranking.precision_at(hits, 1),
}


def retrieval(
    library: Library,
    split: str = "all",
    max_tracks: int = 20_000,
    max_queries: int = 2000,
    seed: int = 0,
    peers: Peers = None,
) -> Report:
    """Rank the other tracks against each query track, and average the scores per label.

    The model never sees the labels. `genre_filtered` leaves the query's own artist out of the candidates.
    """
    require(library, "similar")
    split = choose_split(library, split)
    shown = library.index.catalogue.select(labelled_tracks(library, split, max_tracks, seed))
    trial = Trial(library, shown, refit=False)
    scorers = {library.weights.name: similarity(trial.library)}
    if len(library.weights.vocabulary):
        scorers["tfidf"] = similarity(trial.tfidf)
    if "gaussian" in shown.measures:
        scorers["one_gaussian"] = _one_gaussian(
            torch.tensor(shown.measures["gaussian"].means(), device="cpu")
        )
    for name, predicted in trial.predictions(peers).items():
        scorers[name] = _cosines(predicted.vectors)
    popularity = np.diff(shown.counts.indptr).astype(np.float32)
    scorers["popularity"] = lambda run: np.tile(popularity, (run.stop - run.start, 1))

    queries = min(len(shown), check_integer("max_queries", max_queries, 1))
    scores = {
        name: score_neighbours(scorer, shown.groups("genre"), shown.groups("artist"), queries)
        for name, scorer in scorers.items()
    }
    if not scores["popularity"]:
        raise NotMeasurable("this protocol needs two tracks that share a genre or an artist")
    return Report("retrieval", split, scores, {"tracks": len(shown), "queries": queries}, shown.generated)


def labelled_tracks(library: Library, split: str, most: int, seed: int) -> np.ndarray:
    """Tracks with tags (or, if none has, with sound) and with a genre (or, if none has, an artist)."""
    catalogue = library.index.catalogue
    known, what = (catalogue.tagged(), "tags") if catalogue.tags else (catalogue.heard(), "sound")
    genres, artists = catalogue.groups("genre"), catalogue.groups("artist")
    labelled = known & ((genres if (genres[known] >= 0).any() else artists) >= 0)
    return choose_tracks(library, split, labelled, f"{what} and a genre or artist", most, seed)


def score_neighbours(
    scorer: Scorer, genres: np.ndarray, artists: np.ndarray, queries: int
) -> dict[str, float]:
    """Score the first `queries` tracks' rankings. Labels are numbers, and -1 is unknown."""
    values, labels = defaultdict(list), defaultdict(list)
    for run in batches(queries, 4 * len(genres)):
        scores = np.array(scorer(run), np.float32)
        scores[np.arange(len(scores)), np.arange(run.start, run.stop)] = -np.inf
        order = ranking.rank_order(scores)[:, :-1]  # less the query itself
        same_genre, same_artist = (
            of.astype(np.int32)[order] == np.where(of[run] >= 0, of[run], -2)[:, None]
            for of in (genres, artists)
        )
        tasks = {"genre": (genres, same_genre), "artist": (artists, same_artist)}
        if (artists >= 0).any():
            closed_up, others = np.zeros_like(same_genre), ~same_artist
            closed_up[np.arange(order.shape[1]) < others.sum(1, keepdims=True)] = same_genre[others]
            tasks["genre_filtered"] = genres, closed_up
        for task, (of, hits) in tasks.items():
            if (asked := hits.any(1)).any():
                labels[task].append(of[run][asked])
                for name, metric in METRICS.items():
                    values[task, name].append(metric(hits if asked.all() else hits[asked]))
    return {
        f"{task}_{name}": ranking.mean_per_label(np.concatenate(parts), np.concatenate(labels[task]))
        for (task, name), parts in values.items()
    }


def similarity(library: Library) -> Scorer:
    return lambda run: to_numpy(
        library.ranker.similarity(library.index.vectors[run], library.index.catalogue[run])
    )


def _one_gaussian(gaussians: torch.Tensor) -> Scorer:
    """Levy's baseline: the divergence between Gaussians of whole tracks' MFCCs."""
    return lambda run: to_numpy(divergences(gaussians[run], gaussians).add_(1).reciprocal_().nan_to_num_(0))


def _cosines(vectors: np.ndarray) -> Scorer:
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return lambda run: units[run] @ units.T
