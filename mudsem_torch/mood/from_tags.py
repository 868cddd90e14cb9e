"""`model=act`: mood from a track's tags."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.text import words_of
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import MudsemError, check_integer, some
from mudsem_torch.models.base import Fitting, OneStep
from mudsem_torch.mood.act import ACT, AXES
from mudsem_torch.mood.base import MoodModel, marked
from mudsem_torch.mood.references import Reference, read_reference
from mudsem_torch.mood.terms import Terms, WordList, common_terms, mood_terms, read_word_list

CIRCUMPLEX = "the circumplex, on which 0 is neutral and the reference words lie from -1 to 1"
LARGEST_WORD_LIST = 500  # a larger reference rates words of all kinds, not just moods

log = logging.getLogger(__name__)


class Reading(NamedTuple):
    """What a model takes from some tracks. The protocol changes it, to see what each part is worth."""

    moods: Counts  # (tracks, mood terms)
    sound: Tensor  # (tracks, features) z-scores
    heard: Tensor  # (tracks,)
    genres: Tensor  # (tracks, clusters) weights

    def select(self, rows: Tensor) -> "Reading":
        return Reading(self.moods[rows], self.sound[rows], self.heard[rows], self.genres[rows])


class TagMood(MoodModel):
    """A track lies at the centre of mass of its mood terms.

    Args:
        k, dimensions, method: see `ACT`.
        reference: "russell", "russell4", or your own; see `read_reference`.
        moods: a file or a list of mood terms, in place of the built-in ones; see `read_word_list`.
        min_term_tracks: that a term must be on; see `common_terms`.
    """

    listens, reads = False, "mood tag"

    def __init__(
        self,
        k: int = 16,
        *,
        dimensions: int = 3,
        method: str = "pmi",
        reference: Any = "russell",
        moods: WordList = None,
        min_term_tracks: int | None = None,
    ) -> None:
        super().__init__()
        self.act = ACT(k, dimensions=dimensions, method=method)
        self.k, self.dimensions, self.method = self.act.k, self.act.dimensions, method
        self.reference, self.moods = plain(reference), plain(moods)
        if not isinstance(self.reference, str):
            self.reference = read_reference(reference)
        self.min_term_tracks = (
            None if min_term_tracks is None else check_integer("min_term_tracks", min_term_tracks, 1)
        )

    def learns_from(self, catalogue: Catalogue) -> np.ndarray:
        return self._all_terms(read_reference(self.reference)).count(catalogue).lengths().numpy() > 0

    def start_fit(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Fitting:
        return OneStep(self, lambda: self._solve(catalogue, read_reference(self.reference)))

    def transform(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Tensor:
        return self.place(self.read(catalogue))

    def read(self, catalogue: Catalogue) -> Reading:
        nothing = torch.zeros(len(catalogue), 0, device=self.device)
        return Reading(self.terms.count(catalogue).to(self.device), nothing, nothing.any(1), nothing)

    def place(self, reading: Reading) -> Tensor:
        """The tracks' vectors."""
        positions = self.act.transform(reading.moods)
        return marked(positions, positions[:, 0].isfinite())

    def term_for(self, word: str) -> str:
        """Our name for a mood word in any of its forms."""
        number = None if word in AXES else self.terms.number(word)
        return word if number is None else self.terms.names[number]

    def scale_for(self, column: str) -> str | None:
        """The axis or the term that a column of ratings is about, such as "valence" for "Valence (mean)"."""
        words = ["arousal" if word == "energy" else word for word in words_of(column)]
        known = [term for term in map(self.term_for, words) if term in self.act.scales]
        return known[0] if known and not {"std", "sd", "min", "max"} & set(words) else None

    def _solve(self, catalogue: Catalogue, reference: Reference) -> dict[str, float]:
        self.terms, counts = common_terms(self._all_terms(reference), catalogue, self.min_term_tracks)
        if not len(self.terms):
            raise MudsemError(
                "the tags hold no mood word that is on enough tracks. Give your own words as model.moods, or "
                "learn from ratings with model=regressor"
            )
        act = self.act.fit(counts, self.terms.names, reference)
        log.info(
            "Placed %d mood terms by %d anchors: %s", len(act.placed), len(act.anchors), some(act.anchors, 8)
        )
        self.scales = dict.fromkeys(AXES, CIRCUMPLEX)
        found = {
            "terms": len(act.placed),
            "anchors": len(act.anchors),
            "misfit": act.misfit,
            "stress": act.stress,
        }
        return {f"train/mood/{name}": value for name, value in found.items() if value}

    def _all_terms(self, reference: Reference) -> Terms:
        """A user's reference adds its words to the built-in ones."""
        lines = read_word_list(self.moods, "moods")
        own = self.moods is None and self.reference not in ("russell", "russell4")
        lines = [*lines, *reference] if own and len(reference) <= LARGEST_WORD_LIST else lines
        return mood_terms(lines)

    def _read(self, values: Tensor, terms: Sequence[str]) -> Tensor:
        return values @ self.act.directions([*AXES, *map(self.term_for, terms)])


def plain(source: Any) -> Any:
    """A path as text, so that the options can be saved."""
    return str(source) if hasattr(source, "__fspath__") else source
