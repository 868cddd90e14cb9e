"""Tf-idf weighting (Levy 2012, Eq. 2.3), for the baselines and for the start of EM."""

import torch
from torch import Tensor

from mudsem_torch.counts import Counts


def inverse_frequency(counts: Counts) -> Tensor:
    """(words,) log((N + 1) / N(w)), or zero for a word on no track.

    Levy's log(N / N(w)) would erase a word that every track has, and with it a track that has no other.
    """
    tracks = counts.rows_per_column()
    return torch.where(tracks > 0, ((len(counts) + 1) / tracks.double()).log(), 0).float()


def unit_rows(counts: Counts, word_weights: Tensor) -> Counts:
    """Weigh each column, then scale each row to unit length."""
    values = counts.values * word_weights.index_select(0, counts.columns)
    lengths = counts.with_values(values.square()).row_sums().sqrt_().clamp_(min=1e-30)
    return counts.with_values(values / counts.spread(lengths))
