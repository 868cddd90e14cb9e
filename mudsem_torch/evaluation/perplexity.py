"""How well a model predicts hidden words, and whether the top words of its aspects belong together."""

import numpy as np

from mudsem_torch.data.catalogue import occurrences
from mudsem_torch.data.split import halve_tags
from mudsem_torch.evaluation.report import NotMeasurable, Report
from mudsem_torch.evaluation.trial import Trial, choose_split, choose_tracks, require, to_numpy
from mudsem_torch.library import Library
from mudsem_torch.library.top import top_scores
from mudsem_torch.metrics.labels import coherence
from mudsem_torch.models.aspect import AspectModel

TOP_WORDS = 10


def perplexity(library: Library, split: str | None = None, max_tracks: int = 20_000, seed: int = 0) -> Report:
    """Fold tracks in on a random half of their tags and score the terms of the other half.

    Scoring the words that were folded in would always favour a larger k. Words outside the vocabulary are
    left out. Muswords are seen. Coherence is the NPMI of each aspect's top ten terms among the same tracks;
    it is all that models without probabilities get.
    """
    require(library, "aspects")
    split, catalogue = choose_split(library, split), library.index.catalogue
    whole = catalogue.select(
        choose_tracks(library, split, np.diff(catalogue.counts.indptr) > 1, "two tags", max_tracks, seed)
    )
    seen_half, hidden_half = halve_tags(whole, seed)
    trial = Trial(library, seen_half, refit=split == "all")
    model, encode = trial.library.model, trial.library.weights.vocabulary.encode
    seen, hidden = trial.library.weights.encode(seen_half), encode(hidden_half)
    hidden = hidden.keep(hidden.spread(seen.lengths() > 0))
    if hidden.nnz < 2:
        raise NotMeasurable("the model knows too few of the hidden words")

    ours: dict[str, float] = {}
    scores = {library.weights.name: ours}
    if isinstance(model, AspectModel):
        ours["perplexity"] = model.perplexity(seen, hidden)
        totals = trial.reference_counts.to_scipy().sum(0, dtype=np.float64) + float(model.count_unit) / 2
        surprise = -np.log(totals / totals.sum())[hidden.columns.numpy()]
        scores["popularity"] = {
            "perplexity": float(np.exp(np.average(surprise, weights=hidden.values.numpy())))
        }
    topics = to_numpy(top_scores(model.word_shares().T, TOP_WORDS)[1])
    if (npmi := coherence(topics, occurrences(encode(whole).to_scipy()))) is not None:
        ours["coherence"] = npmi
    if not ours:
        raise NotMeasurable("the aspects' top terms are on none of these tracks")
    return Report(
        "perplexity", split, scores, {"tracks": len(whole), "hidden terms": hidden.nnz}, catalogue.generated
    )
