"""One training: split, vocabulary, counts, model, index."""

import logging

import numpy as np
import torch

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import TRAIN, VALIDATION, artist_groups, halve_tags
from mudsem_torch.data.vocabulary import Vocabulary, default_min_tracks
from mudsem_torch.devices import describe_device
from mudsem_torch.errors import MudsemError
from mudsem_torch.library import Library
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import Fitting, Halves
from mudsem_torch.pipeline.settings import Settings

log = logging.getLogger(__name__)


class Job:
    """The model and its vocabulary learn from the training tracks alone; the index has every track."""

    def __init__(self, catalogue: Catalogue, settings: Settings) -> None:
        self.catalogue, self.settings, self.model = catalogue, settings, settings.build_model()
        terms = catalogue.term_counts(settings.terms)
        if terms.nnz == 0:
            raise MudsemError("no track has a term to learn from. Check the tags and their counts")
        min_tracks = settings.min_tracks or default_min_tracks(catalogue)
        self.parts = self._split(min_tracks)
        self.training = training_rows(catalogue, self.parts, settings)
        self.vocabulary = Vocabulary.learn(
            catalogue, self.training, settings.terms, settings.weighting, min_tracks
        )

    def start(self, device: torch.device) -> Fitting:
        counts = self.vocabulary.encode(self.catalogue)[self.training]
        counts = counts[counts.lengths().nonzero().squeeze(1)].to(device)
        log.info(
            "Fitting %s to %s tracks and %s terms on %s, %s back end",
            self.settings.model,
            f"{len(counts):,}",
            f"{counts.width:,}",
            describe_device(device),
            self.model.backend(counts),
        )
        return self.model.start_fit(counts, self._validation())

    def library(self) -> Library:
        """Call this once the fit has finished."""
        return Library.of(
            Weights(self.settings.flat(), self.vocabulary, self.model), self.catalogue, self.parts
        )

    def _split(self, min_tracks: int) -> np.ndarray:
        """Hold artists out, except where that would leave a track with no term that the model knows."""
        terms, artists = self.catalogue.term_counts(self.settings.terms), artist_groups(self.catalogue)

        def knows(rows: np.ndarray) -> np.ndarray:
            return terms @ (self.catalogue.tracks_per_term(self.settings.terms, rows) >= min_tracks) > 0

        useful = knows(np.arange(len(artists)))
        parts = self.settings.split.assign(artists, useful)
        parts[np.isin(artists, artists[useful & ~knows(np.flatnonzero(parts == TRAIN))])] = TRAIN
        return parts

    def _validation(self) -> Halves | None:
        rows = np.flatnonzero(self.parts == VALIDATION)
        if not len(rows):
            return None
        return Halves(
            *map(self.vocabulary.encode, halve_tags(self.catalogue.select(rows), self.settings.split.seed))
        )


def training_rows(catalogue: Catalogue, parts: np.ndarray, settings: Settings) -> np.ndarray:
    if settings.min_words == 1:
        return np.flatnonzero(parts == TRAIN)
    rows = np.flatnonzero((parts == TRAIN) & (catalogue.term_lengths("words") >= settings.min_words))
    if not len(rows):
        raise MudsemError(f"no training track has {settings.min_words} words. Lower min_words")
    return rows
