"""The start of EM and NMF: spherical k-means of the tracks' tf-idf rows."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.models.tfidf import inverse_frequency, unit_rows

ITERATIONS = 5
SPARE_CLUSTERS = 200  # at most
BACKGROUND = 0.3


def start_sample(counts: Counts, k: int, generator: torch.Generator) -> Tensor:
    """The rows to start from, in random order."""
    tagged = counts.filled_rows()
    order = torch.randperm(len(tagged), generator=generator, device="cpu")[: max(10_000, 50 * k)]
    return tagged[order.to(counts.device)]


def clustered_start(sample: Counts, k: int, generator: torch.Generator) -> Tensor:
    """(words, k) word distributions, one for each cluster of some shuffled tracks.

    With just k seeds, two often land in one theme and leave another with none, which EM cannot mend. So
    there are twice as many at first, and the most alike are merged.

    Each is mixed with the catalogue's own word frequencies, since a multiplicative update cannot leave
    zero; they are jittered so that clusters which coincide can part.
    """
    rows = unit_rows(sample, inverse_frequency(sample))
    seeds = _spread_seeds(rows[: min(max(10 * k, 1000), 4000)], k + min(k + 10, SPARE_CLUSTERS), generator)
    sums = rows[seeds.to(sample.device)].transposed().to_dense()
    for iteration in range(ITERATIONS):
        if iteration == ITERATIONS - 2:
            sums = sums @ _merges(sums, k)
        lengths = sums.square().sum(0).sqrt_().clamp_(min=1e-30)
        nearest = torch.cat([(part @ sums).div_(lengths).max(1).indices for _, part in rows.chunks(4096)])
        sums = _cluster_sums(rows, nearest, len(lengths))

    totals = _cluster_sums(sample, nearest, k)
    background = totals.sum(1, keepdim=True) + 0.5 * sample.values.mean()
    jitter = torch.rand(totals.shape, generator=generator, device="cpu").add_(0.5).to(sample.device)
    totals *= (1 - BACKGROUND) / totals.sum(0).clamp_(min=1e-30)
    totals += jitter.mul_(background * (BACKGROUND / background.sum()))
    return totals.div_(totals.sum(0))


def _cluster_sums(rows: Counts, clusters: Tensor, k: int) -> Tensor:
    """(words, k), by whichever way of adding keeps a fixed order on the device."""
    sums, places = rows.values.new_zeros(rows.width * k), rows.columns.long() * k + rows.spread(clusters)
    if sums.is_cuda:
        return sums.index_put_((places,), rows.values, accumulate=True).view(-1, k)
    return sums.index_add_(0, places, rows.values).view(-1, k)


def _spread_seeds(rows: Counts, k: int, generator: torch.Generator) -> Tensor:
    """Greedy k-means++ among a few unit rows, favouring well-tagged ones. A chain of small steps: NumPy."""
    matrix = rows.to_scipy()
    distance = np.square(1 - (matrix @ matrix.T).toarray())
    weight = np.diff(matrix.indptr).astype(np.float32)
    nearest = np.ones_like(weight)
    seeds = []
    for draws in torch.rand(k, 8, generator=generator, device="cpu").numpy():
        odds = np.cumsum(weight * nearest + 1e-6, dtype=np.float64)
        candidates = np.searchsorted(odds, draws * odds[-1])
        outcomes = np.minimum(nearest, distance[candidates])
        best = (outcomes * weight).sum(1).argmin()
        nearest = outcomes[best]
        seeds.append(int(candidates[best]))
    return torch.tensor(seeds, device="cpu")


def _merges(sums: Tensor, k: int) -> Tensor:
    """(clusters, k) the groups left by merging, again and again, the pair whose members lose least cosine."""
    gram = (sums.T @ sums).double().cpu().numpy()
    squares, group = gram.diagonal(), np.arange(len(gram))
    merged = np.zeros(len(gram))  # infinite for a cluster that is gone

    def losses(at: Any) -> np.ndarray:
        own = squares[at, None]
        return np.sqrt(own) + np.sqrt(squares) - np.sqrt(own + squares + 2 * gram[at]) + merged

    loss = losses(slice(None))
    np.fill_diagonal(loss, np.inf)
    for _ in range(len(gram) - k):
        kept, gone = divmod(int(loss.argmin()), len(gram))
        gram[kept] += gram[gone]
        gram[:, kept] += gram[:, gone]
        group[group == gone], merged[gone] = kept, np.inf
        loss[kept] = loss[:, kept] = losses(kept)
        loss[kept, kept] = loss[gone] = loss[:, gone] = np.inf
    return torch.from_numpy(group[:, None] == np.unique(group)).to(sums)
