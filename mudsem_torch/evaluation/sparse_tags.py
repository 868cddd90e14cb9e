"""Query by example when a third of the artists are barely tagged (Levy 2012, section 4.2)."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mudsem_torch.data.split import artist_folds, artist_groups, masked, rank_within_rows
from mudsem_torch.errors import MudsemError, check_integer, check_list
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.retrieval import Scorer, labelled_tracks, score_neighbours, similarity
from mudsem_torch.evaluation.trial import Trial, choose_split, require
from mudsem_torch.library import Library
from mudsem_torch.library.top import batches
from mudsem_torch.metrics.ranking import rank_order

FOLDS, NEIGHBOURS = 3, 10


def sparse_tags(
    library: Library,
    split: str = "all",
    kept: Sequence[int] = (0, 1, 5),
    max_tracks: int = 3000,
    seed: int = 0,
) -> Report:
    """In turn, mask each of three folds of artists down to each track's `kept` strongest words.

    Scores are means over the folds, with standard errors. Integration is the share of masked tracks among the
    ten nearest to an unmasked one (a third, if the two mix freely), and the reverse (two thirds). A track
    that the model ranks at zero is not among the nearest.
    """
    require(library, "similar")
    if not len(library.weights.vocabulary):
        raise NotMeasurable("this protocol masks tags, and the catalogue has none")
    if not check_list("kept", kept):
        raise MudsemError(f"kept must be a list of numbers of words, as in [0,1,5], not {kept!r}")
    split, random = choose_split(library, split), np.random.default_rng(seed)
    whole = library.index.catalogue.select(labelled_tracks(library, split, max_tracks, seed))
    folds = artist_folds(artist_groups(whole), np.ones(len(whole)), FOLDS, random)
    kind = "tags" if library.weights.vocabulary.kind == "tags" else "words"
    counts = whole.term_counts(kind)
    ranks = rank_within_rows(counts, random, by_count=True)

    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for most in kept:
        for sparse in (folds == fold for fold in range(FOLDS)):
            shown = (ranks < check_integer("kept", most, 0)) | ~np.repeat(sparse, np.diff(counts.indptr))
            trial = Trial(
                library, whole.with_tags(whole.lexicon(kind).terms, masked(counts, shown)), split == "all"
            )
            for system, scorer in (
                (library.weights.name, similarity(trial.library)),
                ("tfidf", similarity(trial.tfidf)),
            ):
                found = score_neighbours(scorer, whole.groups("genre"), whole.groups("artist"), len(whole))
                found = {name: found[name] for name in ("genre_map", "artist_map") if name in found}
                for name, score in (found | integration(scorer, sparse)).items():
                    values[system][f"{name}_keeping_{most}"].append(score)
    scores = {
        system: {
            name + suffix: float(statistic)
            for name, folded in metrics.items()
            for suffix, statistic in (("", np.mean(folded)), ("_error", np.std(folded) / (FOLDS - 1) ** 0.5))
        }
        for system, metrics in values.items()
    }
    return Report("sparse_tags", split, scores, {"tracks": len(whole), "folds": FOLDS}, whole.generated)


def integration(scorer: Scorer, sparse: np.ndarray) -> dict[str, float]:
    """How often a track's nearest neighbours are of the other kind."""
    shares = []
    for run in batches(len(sparse), 4 * len(sparse)):
        scores = scorer(run)
        scores[np.arange(len(scores)), np.arange(run.start, run.stop)] = 0
        nearest = rank_order(scores)[:, : min(NEIGHBOURS, len(sparse) - 1)]
        other = (sparse[nearest] != sparse[run, None]) & (np.take_along_axis(scores, nearest, 1) > 0)
        shares.append(other.mean(1))
    of_other = np.concatenate(shares)
    return {"masked_near_unmasked": of_other[~sparse].mean(), "unmasked_near_masked": of_other[sparse].mean()}
