"""What the protocols share: the tracks to score, and a model and peers shown just some of their tags."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from mudsem_torch.counts import Counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import PARTS, TEST, artist_groups
from mudsem_torch.errors import MudsemError, check_choice, check_integer, check_number
from mudsem_torch.evaluation.report import NotMeasurable
from mudsem_torch.library import Library
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.vector_space import VectorSpace
from mudsem_torch.pipeline import Settings, train
from mudsem_torch.pipeline.job import training_rows

REFERENCE_TRACKS = 20_000  # at most, for the peers to learn from
UNTAGGED = 0.3


def require(library: Library, query: str) -> None:
    try:
        library.weights.require(query)
    except MudsemError as error:
        raise NotMeasurable(str(error)) from None


def choose_split(library: Library, split: str | None) -> str:
    """By default the test tracks, or all tracks where the catalogue was too small to spare any."""
    if split is None:
        return "test" if (library.index.parts == TEST).any() else "all"
    return check_choice("split", split, ("all", "test", "validation"))


def choose_tracks(
    library: Library, split: str, eligible: np.ndarray, need: str, most: int, seed: int
) -> np.ndarray:
    """The rows of the eligible tracks in a split, or of a sample of whole artists.

    They come shuffled. Ties go to the earlier track, and a catalogue's own order often follows its artists.
    """
    rows = np.flatnonzero(eligible & (split == "all" or library.index.parts == PARTS.index(split)))
    if len(rows) < 2:
        where = "the catalogue has" if split == "all" else f"the {split} split has"
        raise NotMeasurable(f"this protocol needs two or more tracks with {need}, but {where} {len(rows)}")
    random = np.random.default_rng(check_integer("seed", seed, 0))
    if len(rows) > check_integer("max_tracks", most, 2):
        artists = artist_groups(library.index.catalogue)[rows]
        rows = rows[random.permutation(artists.max() + 1)[artists].argsort(kind="stable")[:most]]
    return random.permutation(rows)


def choose_untagged(catalogue: Catalogue, share: float | None, seed: int) -> np.ndarray:
    """(tracks,) true for those to strip of all tags: by default Levy's 30%, if the catalogue has sound."""
    share = UNTAGGED * catalogue.has_sound if share is None else check_number("untagged", share, 0, 0.9)
    return np.random.default_rng([seed, 1]).permutation(len(catalogue)) < round(share * len(catalogue))


class Predicted(NamedTuple):
    """What an outside system says of a trial's shown tracks."""

    vectors: np.ndarray  # (tracks, any) to compare by cosine
    words: np.ndarray  # (tracks, terms) scores for search
    tags: np.ndarray  # (tracks, terms) scores for suggestions


Peers = Mapping[str, Callable[["Trial"], Predicted]] | None


class Trial:
    """The run's model, with an index of `shown` alone.

    With `refit`, which is for tracks that the model has seen whole, it is first fitted again to `shown`.
    """

    def __init__(self, library: Library, shown: Catalogue, refit: bool) -> None:
        self.shown = shown
        if refit:
            self.fitted = self.library = train(shown, device=library.model.device, **library.weights.settings)
        else:
            self.fitted, self.library = library, Library.of(library.weights, shown)

    @cached_property
    def training(self) -> Catalogue:
        """The tagged tracks that the model learnt from."""
        return self.fitted.index.catalogue.select(self._training_rows)

    @cached_property
    def reference(self) -> Catalogue:
        """Those, or a sample of them."""
        rows = np.random.default_rng(0).permutation(self._training_rows)[:REFERENCE_TRACKS]
        return self.fitted.index.catalogue.select(np.sort(rows))

    @property
    def _training_rows(self) -> np.ndarray:
        index = self.fitted.index
        rows = training_rows(index.catalogue, index.parts, Settings.of(**self.fitted.weights.settings))
        return rows[index.catalogue.tagged()[rows]]

    def predictions(self, peers: Peers) -> dict[str, Predicted]:
        return {name: peer(self) for name, peer in (peers or {}).items()}

    @cached_property
    def reference_counts(self) -> Counts:
        return self.library.weights.vocabulary.encode(self.reference).to(self.library.model.device)

    @cached_property
    def tfidf(self) -> Library:
        """The vector space model of the same terms and counts."""
        model = VectorSpace().fit(self.reference_counts)
        return Library.of(
            Weights({"model": "vector_space"}, self.library.weights.vocabulary, model), self.shown
        )


def to_numpy(scores: torch.Tensor) -> np.ndarray:
    return scores.cpu().numpy()
