"""The terms that a model knows, and the step from a catalogue's tags to counts of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.errors import MudsemError

WEIGHTINGS = {"log": np.log1p, "raw": np.asarray, "binary": np.sign}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    kind: str  # one of text.TERM_KINDS
    weighting: str
    terms: list[str]
    labels: list[str]  # each term as the users spell it
    tag_share: list[float]  # how much of each term's use is as a tag to suggest; see `learn`

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    @classmethod
    def learn(cls, catalogue: Catalogue, kind: str, weighting: str, min_tracks: int | None) -> "Vocabulary":
        """Keep the terms that are on at least `min_tracks` of these tracks.

        Under "both", "female" is a common word but a rare tag. Its `tag_share`, the share of its tracks
        that have it as a whole tag, turns the word's probability into the tag's.
        """
        lexicon = catalogue.lexicon(kind)
        tracks = np.bincount((catalogue.counts @ lexicon.in_tag).indices, minlength=len(lexicon.terms))
        min_tracks = min_tracks or default_min_tracks(catalogue)
        kept = np.flatnonzero(tracks >= min_tracks)
        if not len(kept):
            remedy = "Lower min_tracks" if tracks.any() else "Check the tags and their counts"
            raise MudsemError(f"no term is on {min_tracks} or more training tracks. {remedy}")
        terms, whole = [lexicon.terms[term] for term in kept], lexicon.whole[kept]
        as_tag = np.bincount(catalogue.counts.indices, minlength=len(catalogue.tags) + 1)[whole]
        share = np.ones(len(kept)) if kind == "words" else as_tag / tracks[kept]
        labels = [catalogue.tags[tag] if tag >= 0 else term for term, tag in zip(terms, whole, strict=True)]
        return cls(kind, weighting, terms, labels, share.tolist())

    def encode(self, catalogue: Catalogue) -> Counts:
        """(tracks, terms): each term's count, summed over the tags that hold it (Eq. 2.2), then weighted."""
        lexicon = catalogue.lexicon(self.kind)
        return self.weigh(catalogue.counts @ (lexicon.in_tag @ self.projection(lexicon.terms)))

    def projection(self, terms: list[str]) -> sparse.csr_array:
        """(some terms, our terms): 1 where they are the same."""
        numbers = np.array([self.numbers.get(term, -1) for term in terms], np.int32)
        known = np.flatnonzero(numbers >= 0).astype(np.int32)
        return sparse.csr_array((np.ones(len(known), np.float32), (known, numbers[known])), (len(terms), len(self)))

    def weigh(self, counts: sparse.csr_array) -> Counts:
        counts.sum_duplicates()
        counts.data = WEIGHTINGS[self.weighting](counts.data)
        return as_counts(counts)


def default_min_tracks(catalogue: Catalogue) -> int:
    """One in a thousand tagged tracks, from 1 to Levy's 5: a small catalogue cannot spare any term."""
    return int(np.clip(np.count_nonzero(np.diff(catalogue.counts.indptr)) // 1000, 1, 5))
