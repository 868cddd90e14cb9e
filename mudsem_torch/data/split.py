"""Holding data out: artist-disjoint splits, and halves of a track's tags."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.errors import MudsemError, check_integer, check_number

PARTS = ("train", "validation", "test", "added")
TRAIN, VALIDATION, TEST, ADDED = range(4)
FEWEST_HELD_OUT = 10  # tracks; a smaller part would measure nothing


@dataclass(frozen=True)
class Split:
    """How much to hold out. The seed is not the model's, so that seeds are compared on the same tracks."""

    validation: float = 0.1
    test: float = 0.1
    max_tracks: int = 5000  # in each held-out part; the rest of a large catalogue is better spent on training
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("split.validation", self.validation, 0, 0.45)
        check_number("split.test", self.test, 0, 0.45)
        check_integer("split.max_tracks", self.max_tracks, FEWEST_HELD_OUT)
        check_integer("split.seed", self.seed, 0, 2**32)

    def assign(self, artists: np.ndarray, useful: np.ndarray, free: np.ndarray | bool = True) -> np.ndarray:
        """(tracks,) each track's part, with every artist in just one.

        Only `useful` tracks fill a part, and only `free` ones may be held out.
        """
        sizes = np.bincount(artists, useful & free)
        order = np.random.default_rng(self.seed).permutation(np.flatnonzero(sizes))
        parts = np.full(len(sizes), TRAIN, np.int8)
        for part, share in ((VALIDATION, self.validation), (TEST, self.test)):
            wanted = min(share * useful.sum(), self.max_tracks)
            if wanted >= FEWEST_HELD_OUT:
                left = order[(parts[order] == TRAIN) & (sizes[order] <= min(2 * wanted, useful.sum() / 3))]
                before = np.cumsum(sizes[left]) - sizes[left]
                parts[left[before + sizes[left] / 2 <= wanted]] = part
        return parts[artists]


def artist_groups(catalogue: Catalogue) -> np.ndarray:
    """(tracks,) a number for each artist. A track with no artist is a group by itself."""
    artists = catalogue.groups("artist")
    return np.where(artists >= 0, artists, artists.max() + np.cumsum(artists < 0))


def artist_folds(
    artists: np.ndarray, useful: np.ndarray, folds: int, random: np.random.Generator
) -> np.ndarray:
    """(tracks,) folds with about as many `useful` tracks each. An artist with none is in no fold: -1."""
    sizes = np.bincount(artists, useful)
    if len(order := random.permutation(np.flatnonzero(sizes))) < folds:
        raise MudsemError(f"{folds} folds need as many artists, but there are {len(order)}")
    assigned, filled = np.full(len(sizes), -1), [0] * folds
    for artist in order.tolist():
        assigned[artist] = fold = filled.index(min(filled))
        filled[fold] += sizes[artist]
    return assigned[artists]


def rank_within_rows(counts: sparse.csr_array, random: np.random.Generator, by_count: bool) -> np.ndarray:
    """(non-zeros,) each entry's place in its row from 0: at random, or largest first with random ties."""
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    order = np.lexsort((random.random(counts.nnz), -counts.data * by_count, rows))
    ranks = np.empty(counts.nnz, int)
    ranks[order] = np.arange(counts.nnz) - counts.indptr[rows]
    return ranks


def masked(counts: sparse.csr_array, keep: np.ndarray) -> sparse.csr_array:
    """A copy with only the entries that `keep` marks."""
    counts = counts.copy()
    counts.data *= keep
    counts.eliminate_zeros()
    return counts


def halve_tags(
    catalogue: Catalogue, seed: int, stripped: np.ndarray | None = None
) -> tuple[Catalogue, Catalogue]:
    """Deal each track's whole tags at random into a seen and a hidden half. An odd one is seen.

    The tracks that `stripped` marks have all hidden.
    """
    seen = rank_within_rows(catalogue.counts, np.random.default_rng(seed), by_count=False) % 2 == 0
    if stripped is not None:
        seen &= ~np.repeat(stripped, np.diff(catalogue.counts.indptr))
    one, other = (
        catalogue.with_tags(catalogue.tags, masked(catalogue.counts, half)) for half in (seen, ~seen)
    )
    return one, other
