"""Metrics of each label over all tracks, which a system cannot win by naming only the commonest labels."""

import numpy as np
from scipy import sparse


def areas_under_curves(scores: np.ndarray, positive: np.ndarray) -> tuple[float, float]:
    """One label's ROC-AUC and PR-AUC (average precision). Equal scores share one threshold."""
    positives, negatives = np.sort(scores[positive]), np.sort(scores[~positive])
    below, not_above = (np.searchsorted(negatives, positives, side) for side in ("left", "right"))
    true = len(positives) - np.searchsorted(positives, positives)
    precision = true / (true + len(negatives) - below)
    return float((below + not_above).mean() / 2 / len(negatives)), float(precision.mean())


def per_word(output: sparse.csr_array, truth: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each word's precision and recall (Levy 2012, section 5.3.2), from (tracks, words) matrices of ones."""
    correct = output.multiply(truth).sum(0)
    return correct / np.maximum(output.sum(0), 1), correct / np.maximum(truth.sum(0), 1)


def coherence(topics: np.ndarray, occurs: sparse.csr_array) -> float | None:
    """The mean normalised pointwise mutual information (NPMI) between the top words of each topic.

    `topics` is (topics, top words) and `occurs` is (tracks, words), of ones. A pair scores -1 if it never
    meets, 0 if it meets by chance and 1 if it always does. Pairs with a word that never occurs are left out.
    """
    by_word, pairs = occurs.T.tocsr(), []
    one, other = np.triu_indices(topics.shape[1], 1)
    for words in topics:
        joint = (by_word[words] @ by_word[words].T).toarray().astype(float) / occurs.shape[0]
        together, chance = joint[one, other], joint[one, one] * joint[other, other]
        together, chance = together[chance > 0], chance[chance > 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(together / chance) / -np.log(together)
        pairs.append(np.select([together == 0, together == 1], [-1, 1], npmi))
    scores = np.concatenate(pairs)
    return float(scores.mean()) if len(scores) else None
