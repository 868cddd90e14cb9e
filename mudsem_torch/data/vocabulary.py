"""The terms that a model knows, and the step from a catalogue's tags to counts of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import torch
from scipy import sparse

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.data.catalogue import Catalogue, rows_per_column
from mudsem_torch.data.text import tag_key, terms_of
from mudsem_torch.errors import MudsemError

WEIGHTINGS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "sqrt": torch.sqrt,
    "log": torch.log1p,
    "raw": torch.as_tensor,
    "binary": torch.sign,
}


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
    def learn(
        cls, catalogue: Catalogue, rows: np.ndarray, kind: str, weighting: str, min_tracks: int
    ) -> "Vocabulary":
        """Keep the terms that are on at least `min_tracks` of the tracks at `rows`.

        Under "both", "female" is a common word but a rare tag. Its `tag_share`, the share of its tracks
        that have it as a whole tag, turns the word's probability into the tag's.
        """
        lexicon, tracks = catalogue.lexicon(kind), catalogue.tracks_per_term(kind, rows)
        kept = np.flatnonzero(tracks >= min_tracks)
        if not len(kept) and catalogue.term_counts(kind).nnz:
            raise MudsemError(f"no term is on {min_tracks} or more training tracks. Lower min_tracks")
        terms, whole = [lexicon.terms[term] for term in kept], lexicon.whole[kept]
        as_tag = np.r_[rows_per_column(catalogue.counts, rows), 0][whole]
        share = np.ones(len(kept)) if kind == "words" else as_tag / tracks[kept]
        labels = [catalogue.tags[tag] if tag >= 0 else term for term, tag in zip(terms, whole, strict=True)]
        return cls(kind, weighting, terms, labels, share.tolist())

    def encode(self, catalogue: Catalogue, weighting: str | None = None) -> Counts:
        """(tracks, terms) the weighted counts of the terms that we know."""
        counts = self._project(catalogue.term_counts(self.kind), catalogue.lexicon(self.kind).terms)
        return self.weigh(counts, weighting)

    def weigh(self, counts: Counts, weighting: str | None = None) -> Counts:
        return counts.with_values(WEIGHTINGS[weighting or self.weighting](counts.values))

    def own_labels(self, catalogue: Catalogue) -> Counts:
        """(tracks, terms) the terms that are no news as suggestions: a track's whole tags, or its words."""
        catalogue = catalogue.compact()
        return (
            self.encode(catalogue)
            if self.kind == "words"
            else self._project(catalogue.counts, catalogue.keys)
        )

    def unknown_tags(self, catalogue: Catalogue) -> list[str]:
        """The tags that hold no term of ours."""
        return [
            tag
            for tag in catalogue.tags
            if not any(map(self.numbers.__contains__, terms_of(tag_key(tag), self.kind)))
        ]

    def _project(self, counts: sparse.csr_array, terms: list[str]) -> Counts:
        """From columns for some ascending terms to columns for ours, which ascend too."""
        numbers = np.fromiter(map(self.numbers.get, terms, repeat(-1)), np.int32, len(terms))
        known = np.flatnonzero(numbers >= 0)
        given = as_counts(counts if len(known) == len(terms) else counts[:, known])
        if len(known) == len(self):
            return given
        columns = torch.from_numpy(numbers[known]).index_select(0, given.columns)
        return Counts(given.offsets, columns, given.values, len(self))


def default_min_tracks(catalogue: Catalogue) -> int:
    """One in a thousand tagged tracks, from 1 to Levy's 5: a small catalogue cannot spare any term."""
    return int(np.clip(catalogue.tagged().sum() // 1000, 1, 5))
