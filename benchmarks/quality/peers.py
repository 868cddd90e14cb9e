"""LDA and EASE, in the form that the protocols take as `peers`."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from mudsem_torch.data.catalogue import Catalogue, occurrences
from mudsem_torch.data.split import VALIDATION, halve_tags
from mudsem_torch.evaluation.trial import Predicted, Trial
from mudsem_torch.metrics.ranking import ndcg

PENALTIES = (3, 10, 30, 100, 300, 1000)


def lda(trial: Trial, seed: int) -> Predicted:
    """tomotopy's, with 100 topics and 200 Gibbs sweeps. Each term of a track counts once."""
    import tomotopy

    vocabulary, model = trial.fitted.weights.vocabulary, tomotopy.LDAModel(k=100, seed=seed + 1)

    def documents(catalogue: Catalogue) -> list[list[str]]:
        counts = vocabulary.encode(catalogue).to_scipy()
        return [part.tolist() for part in np.split(counts.indices.astype(str), counts.indptr[1:-1])]

    for document in filter(None, documents(trial.training)):
        model.add_doc(document)
    model.train(200, workers=1)
    words = np.zeros((100, len(vocabulary)), np.float32)
    words[:, list(map(int, model.used_vocabs))] = [model.get_topic_word_dist(topic) for topic in range(100)]
    shown, topics = documents(trial.shown), np.zeros((len(trial.shown), 100), np.float32)
    known = [at for at, document in enumerate(shown) if document]
    topics[known] = model.infer([model.make_doc(shown[at]) for at in known], workers=1)[0]
    terms = topics @ words
    return Predicted(np.sqrt(topics), terms, terms * vocabulary.tag_share)


def ease(trial: Trial, seed: int) -> Predicted:
    """On whether each track has each whole tag, with the penalty that does best on the validation tracks.

    For search, a track's scores are divided by its number of tags, and its own tags count in full.
    """
    vocabulary, index = trial.fitted.weights.vocabulary, trial.fitted.index
    used = np.flatnonzero(np.array(vocabulary.tag_share) > 0)

    def tags(catalogue: Catalogue) -> sparse.csr_array:
        return occurrences(vocabulary.own_labels(catalogue).to_scipy()[:, used])

    training, shown = tags(trial.training), tags(trial.shown)
    energy, axes = np.linalg.eigh((training.T @ training).toarray())
    seen, hidden = map(
        tags, halve_tags(index.catalogue.select(np.flatnonzero(index.parts == VALIDATION)), seed)
    )
    seen, hidden = seen[hidden.sum(1) > 0], hidden[hidden.sum(1) > 0].toarray() > 0

    def predict(inputs: sparse.csr_array, penalty: float) -> np.ndarray:
        scaled = axes / (energy + penalty)
        return inputs.toarray() - (inputs @ scaled) @ axes.T / (scaled * axes).sum(1)

    def gain(penalty: float) -> float:
        best = np.argsort(-np.where(seen.toarray() > 0, -np.inf, predict(seen, penalty)))[:, :10]
        return ndcg(np.take_along_axis(hidden, best, 1), hidden.sum(1)).mean()

    scores, own = np.zeros((2, len(trial.shown), len(vocabulary)), np.float32)
    scores[:, used], own[:, used] = predict(shown, max(PENALTIES, key=gain)), shown.toarray()
    return Predicted(scores, np.maximum(scores / np.maximum(own.sum(1, keepdims=True), 1), own), scores)


PEERS: dict[str, Callable[..., Predicted]] = {"LDA": lda, "EASE, tuned": ease}
