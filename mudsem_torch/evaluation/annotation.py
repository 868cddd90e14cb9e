"""Suggested tags (Levy 2012, section 5.3.2): from half of a track's tags, name the other half."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.data.catalogue import occurrences
from mudsem_torch.data.split import halve_tags, masked, rank_within_rows
from mudsem_torch.errors import LARGEST_TOP, check_integer
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.trial import (
    Peers,
    Trial,
    choose_split,
    choose_tracks,
    choose_untagged,
    require,
    to_numpy,
)
from mudsem_torch.library import Library
from mudsem_torch.library.ranker import dot_products
from mudsem_torch.library.top import batches, top_scores
from mudsem_torch.metrics import labels, ranking

NEIGHBOURS = 50  # whose tags the tf-idf peer suggests
CURVES = 300  # the areas under curves are for at most this many of the commonest hidden tags

Scorer = Callable[[slice], Tensor]  # some of the tracks to their (tracks, terms) scores


def annotation(
    library: Library,
    split: str | None = None,
    top: int = 10,
    untagged: float | None = None,
    max_tracks: int = 5000,
    seed: int = 0,
    peers: Peers = None,
) -> Report:
    """Hide a random half of each track's tags. Hidden tags outside the vocabulary are not scored.

    Precision and recall are means over the words that are output and are true of some track. Levy's upper
    bound is the recall, for those words, of drawing `top` of each track's hidden tags at random.

    The share `untagged` of the tracks have all their tags hidden, and are scored apart.
    """
    require(library, "annotate")
    split, catalogue = choose_split(library, split), library.index.catalogue
    rows = choose_tracks(library, split, np.diff(catalogue.counts.indptr) > 1, "two tags", max_tracks, seed)
    whole = catalogue.select(rows)
    stripped = choose_untagged(whole, untagged, seed)
    seen, hidden = halve_tags(whole, seed, stripped)
    trial = Trial(library, seen, refit=split == "all")

    vocabulary, tagger, vectors = (
        trial.library.weights.vocabulary,
        trial.library.tagger,
        trial.library.index.vectors,
    )
    own = vocabulary.own_labels(seen)
    truth = (
        occurrences(vocabulary.own_labels(hidden).to_scipy())
        .multiply(np.array(vocabulary.tag_share) > 0)
        .tocsr()
    )
    truth = occurrences(truth > occurrences(own.to_scipy())).astype(np.float32)
    if truth.nnz == 0:
        raise NotMeasurable("the model knows none of the hidden tags")

    known = occurrences(vocabulary.own_labels(trial.reference).to_scipy())
    popularity = torch.from_numpy(known.sum(0))
    scorers: dict[str, Scorer] = {
        library.weights.name: lambda run: tagger.scores(vectors[run], seen[run]),
        "tfidf": _neighbours(trial, known),
        "popularity": lambda run: popularity.repeat(run.stop - run.start, 1),
    }
    for name, predicted in trial.predictions(peers).items():
        scorers[name] = torch.tensor(predicted.tags, device="cpu").__getitem__
    top = check_integer("top", top, 1, LARGEST_TOP)
    scores: dict[str, dict[str, float]] = {name: {} for name in scorers}
    for prefix, group in (("", ~stripped), ("untagged_", stripped)):
        wanted = masked(truth, np.repeat(group, np.diff(truth.indptr)))
        for name, scorer in scorers.items():
            if wanted.nnz and not (prefix and name == "tfidf"):
                found = score_suggestions(scorer, own, wanted, top, seed)
                scores[name] |= {prefix + metric: score for metric, score in found.items()}
    sizes = {"tracks": int(np.count_nonzero(np.diff(truth.indptr))), "hidden tags": truth.nnz}
    return Report("annotation", split, scores, sizes, catalogue.generated)


def score_suggestions(
    scorer: Scorer, own: Counts, truth: sparse.csr_array, top: int, seed: int
) -> dict[str, float]:
    """`own` and `truth` are (tracks, terms): what each track is known to have, and what is to be found."""
    (tracks, width), uses = truth.shape, truth.sum(0)
    common = np.argsort(-uses, kind="stable")[: min(CURVES, np.count_nonzero(uses))]
    outputs, columns = [], []
    for run in batches(tracks, max(4 * width, 20_000)):
        scores = scorer(run).to("cpu", copy=True)
        scores[own[run].row_ids(), own[run].columns] = -torch.inf
        outputs.append(to_numpy(top_scores(scores, top)[1]))
        columns.append(to_numpy(scores)[:, common])
    asked = np.flatnonzero(np.diff(truth.indptr))
    truth, output, by_tag = truth[asked], np.concatenate(outputs)[asked], np.concatenate(columns)[asked].T

    places = np.repeat(np.arange(len(asked)), output.shape[1]), output.ravel()
    hits = (truth[places] > 0).reshape(output.shape)
    results = {f"ndcg_at_{top}": ranking.ndcg(hits, np.diff(truth.indptr)).mean()}

    suggested = sparse.csr_array((np.ones(output.size), places), truth.shape)
    if (words := (suggested.sum(0) > 0) & (uses > 0)).any():
        precision, recall = labels.per_word(suggested, truth)
        drawn = masked(truth, rank_within_rows(truth, np.random.default_rng(seed), by_count=False) < top)
        results |= {"word_precision": precision[words].mean(), "word_recall": recall[words].mean()}
        results |= {
            "word_recall_bound": labels.per_word(drawn, truth)[1][words].mean(),
            "words_output": words.sum(),
        }

    areas = []
    for scores_of_tag, positive in zip(by_tag, truth[:, common].T.toarray() > 0, strict=True):
        open_to = scores_of_tag > -np.inf
        if not positive[open_to].all():
            areas.append(labels.areas_under_curves(scores_of_tag[open_to], positive[open_to]))
    if areas:
        results |= dict(zip(("roc_auc", "pr_auc"), np.mean(areas, axis=0), strict=True))
    return {name: float(value) for name, value in results.items()}


def _neighbours(trial: Trial, known: sparse.csr_array) -> Scorer:
    """The tags of the nearest training tracks by tf-idf, weighted by their cosines."""
    reference = trial.tfidf.weights.fold_in(trial.reference)

    def scorer(run: slice) -> Tensor:
        cosines, nearest = map(
            to_numpy, top_scores(dot_products(trial.tfidf.index.vectors[run], reference), NEIGHBOURS)
        )
        shares = cosines / np.maximum(cosines.sum(1, keepdims=True), 1e-30)
        entries = shares.ravel(), nearest.ravel(), np.arange(len(nearest) + 1) * nearest.shape[1]
        return torch.from_numpy((sparse.csr_array(entries, (len(nearest), len(reference))) @ known).toarray())

    return scorer
