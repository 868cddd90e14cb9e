"""EM for the aspect model (Levy 2012, Eq. 2.10 to 2.12), written once for training and folding-in."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.kernels import expected_counts, normalise, refit_rows, shard_size

# The least pseudo-count. It keeps every probability above zero and clear of denormals, which are slow.
FLOOR = 1e-10


def e_step(
    counts: Counts, own: Tensor, other: Tensor, beta: float = 1.0, add_to: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Sum n(t,w) P(z|t,w) along each row of `counts`, where P(z|t,w) ~ (P(z|t) P(w|z)) ** beta.

    With tracks as rows, `own` is P(z|t) and `other` is P(w|z); with words as rows, the reverse. Returns
    the sums (rows, k), which can be added across shards, and P(w|t) at each non-zero.
    """
    if beta == 1:
        return expected_counts(counts, own, other, add_to)
    expected, _ = expected_counts(counts, own**beta, other**beta, add_to)
    return expected, expected_counts(counts, own, other)[1]


def m_step(expected: Tensor, prior: float) -> Tensor:
    """P(w|z), from the expected counts (words, k) and the prior's pseudo-counts. Overwrites `expected`."""
    return normalise(expected, prior + FLOOR, dim=0, out=expected)


def update_aspects(
    counts: Counts, aspects: Tensor, word_given_aspect: Tensor, prior: float, beta: float, steps: int = 1
) -> None:
    """E-steps and M-steps on P(z|t), in place. No track needs another's sums, so the kernel takes both."""
    prior = prior / aspects.shape[1] + FLOOR
    if beta == 1:
        refit_rows(counts, aspects, word_given_aspect, prior, steps)
        return
    tempered = word_given_aspect**beta
    for _ in range(steps):
        refit_rows(counts, aspects.pow_(beta), tempered, prior)


def log_likelihood(counts: Counts, predicted: Tensor) -> Tensor:
    """The sum of n(t,w) log P(w|t), in float64. Overwrites `predicted`.

    Short runs are first summed in float32, since widening every term takes far longer than its logarithm.
    """
    runs, rest = predicted.log_().mul_(counts.values).tensor_split([counts.nnz // 256 * 256])
    return torch.cat([runs.view(-1, 256).sum(1), rest]).sum(dtype=torch.float64)


def fold_in(
    counts: Counts,
    word_given_aspect: Tensor,
    prior: float,
    steps: int,
    beta: float = 1.0,
    start: Tensor | None = None,
) -> Tensor:
    """P(z|t), (tracks, k), with P(w|z) held fixed (Algorithm 2.4). `prior` is shared among the aspects.

    Unlike Levy's, the start is uniform and not random. With a fixed number of steps, that makes a track's
    result independent of the rest of its batch. A given `start` is updated in place.
    """
    k = word_given_aspect.shape[1]
    aspects = word_given_aspect.new_full((len(counts), k), 1 / k) if start is None else start
    for rows, chunk in counts.chunks(shard_size(k, counts.device)):
        update_aspects(chunk, aspects[rows], word_given_aspect, prior, beta, steps)
    return aspects


class Shard(NamedTuple):
    """A run of tracks, with the counts that each side of the E-step reads."""

    tracks: slice
    by_track: Counts  # the words that P(z|t) is fitted to
    by_word: Counts  # transposed: the words that P(z|t) is asked to explain
    aspects: Tensor  # P(z|t), for each row of `by_track`


def em_pass(
    shards: Iterable[Shard], word_given_aspect: Tensor, track_prior: float | None, beta: float
) -> tuple[Tensor, Tensor]:
    """One pass over some tracks (Algorithm 2.3), which updates P(z|t) in place unless it is given no prior.

    Returns the expected counts (words, k) for the M-step on P(w|z), and the log-likelihood before the pass.
    """
    by_word = torch.zeros_like(word_given_aspect)
    likelihood = by_word.new_zeros((), dtype=torch.float64)
    for shard in shards:
        _, predicted = e_step(shard.by_word, word_given_aspect, shard.aspects, beta, add_to=by_word)
        likelihood += log_likelihood(shard.by_word, predicted)
        if track_prior is not None:
            update_aspects(shard.by_track, shard.aspects, word_given_aspect, track_prior, beta)
    return by_word, likelihood


def mean_log_likelihood(counts: Counts, aspects: Tensor, word_given_aspect: Tensor) -> Tensor:
    _, predicted = e_step(counts, aspects, word_given_aspect)
    return log_likelihood(counts, predicted) / counts.values.sum(dtype=torch.float64)
