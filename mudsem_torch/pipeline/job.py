"""One training: sound, split, vocabulary, counts, model, index."""

import logging
from dataclasses import replace

import numpy as np
import torch

from mudsem_torch.blend.fit import BlendFit
from mudsem_torch.blend.model import Blend
from mudsem_torch.counts import Counts, beside
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import TRAIN, VALIDATION, artist_groups, halve_tags
from mudsem_torch.data.vocabulary import Vocabulary, default_min_tracks
from mudsem_torch.devices import Device, choose_device, describe_device
from mudsem_torch.errors import MudsemError
from mudsem_torch.library import Library
from mudsem_torch.library.index import Index, Postings
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import CountModel, Fitting, Halves
from mudsem_torch.muswords.codebook import Codebook
from mudsem_torch.muswords.hearing import Needs, features_of, listen
from mudsem_torch.muswords.track_map import TrackMap
from mudsem_torch.muswords.track_model import TrackModel
from mudsem_torch.pipeline import warm_start
from mudsem_torch.pipeline.memory import check_room
from mudsem_torch.pipeline.settings import Settings
from mudsem_torch.workspace import ALONE, Workspace

log = logging.getLogger(__name__)


class Job:
    """The model and its vocabularies learn from the training tracks alone; the index has every track.

    Making a job reads the audio, on `device`.
    """

    def __init__(
        self, catalogue: Catalogue, settings: Settings, device: Device = "cpu", earlier: Library | None = None
    ) -> None:
        self.earlier = earlier
        if earlier is not None:
            settings = replace(settings, k=warm_start.check_fit(earlier, settings))
        self.model = settings.build_model()
        self.of_tags = isinstance(self.model, CountModel | Blend)  # and of muswords
        if self.of_tags:
            settings = _with_sound_settled(settings, catalogue)
        self.settings, self.codebook = settings, None
        if self.of_tags and settings.scale and settings.muswords:
            self.codebook = Codebook(
                settings.muswords, 1, settings.codebook_size, settings.codebook_threshold
            )
        self.catalogue = catalogue = listen(catalogue, self._needs(catalogue), choose_device(device))
        if catalogue.term_counts(settings.terms).nnz == 0 and not self._needs(catalogue):
            cause = "Give data.tags, with counts above 0"
            raise MudsemError(f"no track has a term to learn from. {cause}")
        min_tracks = settings.min_tracks or default_min_tracks(catalogue)
        self.parts = self._split(min_tracks)
        self.training = training_rows(catalogue, self.parts, settings)
        self.vocabulary = Vocabulary.learn(
            catalogue, self.training, settings.terms, settings.weighting, min_tracks
        )
        check_room(
            settings.model,
            self.model.options,
            len(catalogue),
            len(self.vocabulary) + (self.codebook.width if self.codebook else 0),
            catalogue.term_counts(settings.terms).nnz,
            choose_device(device),
        )
        codebook = self.codebook if isinstance(self.model, CountModel) else None  # a blend keeps its own
        learnt_from = np.sort(catalogue.digests()[self.training])
        if earlier is not None:
            learnt_from = np.union1d(learnt_from, earlier.weights.learnt_from)
        self.weights = Weights(settings.flat(), self.vocabulary, self.model, codebook, learnt_from)

    def start(self, device: torch.device, workspace: Workspace = ALONE) -> Fitting:
        self.workspace = workspace
        self.model.to(device)
        model, vocabulary, settings = self.model, self.vocabulary, self.settings
        if isinstance(model, CountModel):
            counts = self._counts(device)
            muswords = counts.width - len(vocabulary)
            sound = f", with {muswords:,} {settings.muswords} muswords," * bool(muswords)
            self._announce(
                f"{len(counts):,} tracks and {len(vocabulary):,} terms{sound}", model.backend(counts)
            )
            self._warm_up()
            return model.start_fit(counts, self._validation(), muswords, workspace)
        training = self.catalogue.select(self.training)
        if not isinstance(model, Blend):
            self._announce(f"{len(training):,} tracks", "torch")
            if isinstance(model, TrackMap):
                return model.start_fit(training, vocabulary, workspace)
            return model.start_fit(training, vocabulary)
        validation = self.catalogue.select(np.flatnonzero(self.parts == VALIDATION))
        fitting = BlendFit(
            model, training, validation, vocabulary, self.codebook, settings.scale or 0, workspace
        )
        sound = ", with their sound," * bool(self.codebook)
        self._announce(f"{len(training):,} tracks and {len(vocabulary):,} terms{sound}", fitting.backend)
        self._warm_up()
        return fitting

    def _warm_up(self) -> None:
        if self.earlier is not None:
            warm_start.hand_over(self.earlier, self.model, self.vocabulary)

    def _announce(self, data: str, backend: str) -> None:
        device = describe_device(self.model.device)
        others = f" and {self.workspace.ranks - 1} more" * (self.workspace.ranks > 1)
        if self.workspace.rank == 0:
            log.info(
                "Fitting %s to %s on %s, %s back end", self.settings.model, data, device + others, backend
            )

    def library(self, edited: Index | None = None, postings: Postings | None = None) -> Library:
        """Call this once the fit has finished. An `edited` index gives the tracks, in place of the job's."""
        for name, tensor in self.model.state_dict().items():
            if not tensor.isfinite().all():
                raise MudsemError(f"training has failed: the model's {name} is not finite")
        if edited is None:
            return Library.of(self.weights, self.catalogue, self.parts, postings)
        index = Library.of(self.weights, edited.catalogue, edited.parts).index
        return Library(self.weights, replace(index, edited=True))

    def _needs(self, catalogue: Catalogue) -> Needs:
        """With muswords comes each track's one Gaussian, for the protocols' peer."""
        if isinstance(self.model, TrackModel) and not self.of_tags:
            return Needs(
                features=features_of(catalogue, self.settings.descriptors) if self.model.listens else ()
            )
        if self.codebook is None:
            return Needs()
        if self.codebook.kind != "features":
            return Needs(regions=[*self.codebook.needs.regions, "gaussian"])
        regions = [] if "features" in catalogue.measures else ["gaussian"]
        return Needs(regions, features_of(catalogue, self.settings.descriptors))

    def _counts(self, device: torch.device) -> Counts:
        """The training tracks' counts, on the CPU. The codebook is fitted on the way."""
        counts = self.vocabulary.encode(self.catalogue)
        if self.codebook is not None:
            words, training = counts[self.training], self.catalogue.select(self.training)
            words_a_track = float(words.values.sum()) / len(words.filled_rows()) if words.nnz else 1
            self.codebook.total = (self.settings.scale or 0) * words_a_track
            self.workspace.align(self.codebook.to(device).fit(training, self.settings.seed))
            counts = beside([words, self.codebook.encode(training)])
            return counts[counts.filled_rows()]
        return counts[self.training[counts.lengths().numpy()[self.training] > 0]]

    def _split(self, min_tracks: int) -> np.ndarray:
        """Hold artists out, except where that would leave a track with no term that the model knows."""
        terms, artists = self.catalogue.term_counts(self.settings.terms), artist_groups(self.catalogue)
        if isinstance(self.model, TrackModel) and not self.of_tags:
            return self.settings.split.assign(artists, self.model.learns_from(self.catalogue))
        if terms.nnz == 0:
            return self.settings.split.assign(artists, self.catalogue.heard())

        def knows(rows: np.ndarray) -> np.ndarray:
            return terms @ (self.catalogue.tracks_per_term(self.settings.terms, rows) >= min_tracks) > 0

        useful = knows(np.arange(len(artists)))
        seen = (
            np.zeros(len(artists), bool)
            if self.earlier is None
            else warm_start.trained_on(self.earlier, self.catalogue)
        )
        parts = self.settings.split.assign(artists, useful, ~np.isin(artists, artists[seen]))
        parts[np.isin(artists, artists[useful & ~knows(np.flatnonzero(parts == TRAIN))])] = TRAIN
        return parts

    def _validation(self) -> Halves | None:
        """The seen half has the muswords too."""
        rows = np.flatnonzero(self.parts == VALIDATION)
        if not len(rows) or not len(self.vocabulary):
            return None
        seen, hidden = halve_tags(self.catalogue.select(rows), self.settings.split.seed)
        return Halves(self.weights.encode(seen), self.weights.encode(replace(hidden, measures={})))


def _with_sound_settled(settings: Settings, catalogue: Catalogue) -> Settings:
    """Fill in the defaults of `scale` and `muswords`, which depend on the data."""
    if not catalogue.has_sound:
        if settings.scale or (settings.muswords and settings.scale is None):
            raise MudsemError("muswords need sound: give data.audio or data.features, or set scale=0")
        return replace(settings, scale=0.0)
    settled = replace(
        settings,
        scale=1.0 if settings.scale is None else settings.scale,
        muswords=settings.muswords or "features",
    )
    if settled.scale and settled.muswords != "features" and not catalogue.has_audio:
        raise MudsemError(
            f"muswords={settled.muswords} needs data.audio. With data.features, set muswords=features"
        )
    return settled


def training_rows(catalogue: Catalogue, parts: np.ndarray, settings: Settings) -> np.ndarray:
    if settings.min_words == 1:
        return np.flatnonzero(parts == TRAIN)
    rows = np.flatnonzero((parts == TRAIN) & (catalogue.term_lengths("words") >= settings.min_words))
    if not len(rows):
        raise MudsemError(f"no training track has {settings.min_words} words. Lower min_words")
    return rows
