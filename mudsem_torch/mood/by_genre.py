"""`model=genre_slp`: mood from sound, adapted to the genre (Saari 2015, study VI, section 7)."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mudsem_torch.counts import Counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.errors import MudsemError, check_choice, check_integer
from mudsem_torch.metrics.clusters import mirkin
from mudsem_torch.models.svm import StackedSVM
from mudsem_torch.mood.act import ACT, AXES, TooFewAnchors
from mudsem_torch.mood.base import FEWEST_TRACKS
from mudsem_torch.mood.from_sound import LayerMood
from mudsem_torch.mood.from_tags import Reading, plain
from mudsem_torch.mood.genres import CLUSTERINGS, GenreClusters, cluster_terms, term_vectors
from mudsem_torch.mood.references import Reference
from mudsem_torch.mood.terms import Terms, WordList, common_terms, read_word_list

log = logging.getLogger(__name__)


class GenreMood(LayerMood):
    """Each track has weights in a few clusters of genres, which the mood model takes into account.

    Args:
        variant: "g" (SLPg) predicts from the genre weights, and "ga" from them and the sound. "wg" mixes one
            SLP for each genre, and "act_wg" gives each genre its own ACT too.
        genres, clustering: the number of clusters; "kmeans", "average" or "spectral".
        genre_terms: a file or a list, in place of the built-in ones.
        genres_from: "tags", "audio", or "auto": the tags if they name a genre, else the sound.
        min_genre_tracks: with mood tags and sound. A smaller genre uses the general model.
    """

    def __init__(
        self,
        k: int = 16,
        seed: int = 0,
        *,
        dimensions: int = 3,
        method: str = "pmi",
        reference: Any = "russell",
        moods: WordList = None,
        min_term_tracks: int | None = None,
        regressor: str = "pls",
        audio_weight: float | None = None,
        second_stage: bool = True,
        variant: str = "act_wg",
        genres: int = 6,
        clustering: str = "kmeans",
        genre_terms: WordList = None,
        genres_from: str = "auto",
        min_genre_tracks: int = 100,
    ) -> None:
        super().__init__(
            k,
            seed,
            dimensions=dimensions,
            method=method,
            reference=reference,
            moods=moods,
            min_term_tracks=min_term_tracks,
            regressor=regressor,
            audio_weight=audio_weight,
            second_stage=second_stage,
        )
        self.variant = check_choice("variant", variant, ("g", "ga", "wg", "act_wg"))
        self.clusters = GenreClusters(genres, clustering, seed)
        self.genres, self.clustering, self.genre_terms = self.clusters.count, clustering, plain(genre_terms)
        self.genres_from = check_choice("genres_from", genres_from, ("auto", "tags", "audio"))
        self.min_genre_tracks = check_integer("min_genre_tracks", min_genre_tracks, FEWEST_TRACKS)
        self.experts, self.spaces = (
            nn.ModuleDict(),
            nn.ModuleDict(),
        )  # by cluster, for those that have their own

    def read(self, catalogue: Catalogue) -> Reading:
        reading = super().read(catalogue)
        weights = self.clusters.transform(self.genre_words.count(catalogue))
        if self.genres_from != "tags":
            guessed = (
                self.clusters.transform(self.genre_machines.predict(reading.sound)) * reading.heard[:, None]
            )
            weights = (
                guessed
                if self.genres_from == "audio"
                else torch.where(weights.any(1, keepdim=True), weights, guessed)
            )
        return reading._replace(
            genres=weights, heard=weights.any(1) if self.variant == "g" else reading.heard
        )

    def _from_sound(self, reading: Reading) -> Tensor:
        """Side by side: the position in the general space, and then in each genre's own, weighted (Eq. 7)."""
        if self.variant in ("g", "ga"):
            return self.slp.predict(self._with_genres(reading))
        general, experts = self.slp.predict(reading.sound), dict[str, Any](self.experts)
        slots = {name: torch.zeros_like(general) for name in self.spaces}
        shared = general * (1 - reading.genres[:, list(map(int, experts))].sum(1, keepdim=True))
        for name, expert in experts.items():
            slots.get(name, shared).add_(expert.predict(reading.sound) * reading.genres[:, int(name), None])
        return torch.cat([shared, *slots.values()], dim=1)

    def _directions(self, scales: Sequence[str]) -> Tensor:
        """A term that a genre's space lacks keeps its general valence and arousal."""
        general = self.act.directions(scales)
        parts = [general]
        for space in dict[str, Any](self.spaces).values():
            own = [at for at, name in enumerate(scales) if name in AXES or name in space.placed]
            parts.append(nn.functional.pad(general[:2], (0, 0, 0, len(general) - 2)))
            parts[-1][:, own] = space.directions([scales[at] for at in own])
        return torch.cat(parts)

    def _with_genres(self, reading: Reading) -> Tensor:
        return reading.genres if self.variant == "g" else torch.cat([reading.genres, reading.sound], dim=1)

    def _fit_sound(self, catalogue: Catalogue, reading: Reading, reference: Reference) -> dict[str, float]:
        self.genre_words, counts = common_terms(
            Terms().fit(read_word_list(self.genre_terms, "genres")), catalogue, self.min_term_tracks
        )
        if len(self.genre_words) < 2:
            raise MudsemError(
                "the tags hold under two genre words. Give your own as model.genre_terms, or use model=slp"
            )
        weights = self.clusters.fit(counts, self.genre_words.names).transform(counts)
        if self.genres_from != "tags":
            if len(rows := (weights.any(1) & reading.heard).nonzero().squeeze(1)) < FEWEST_TRACKS:
                raise MudsemError(
                    f"learning genres from sound needs {FEWEST_TRACKS} tracks with both, not {len(rows)}"
                )
            labels = counts.to(self.device)[rows].to_dense().sign_()
            self.genre_machines = StackedSVM(seed=self.seed).to(self.device).fit(reading.sound[rows], labels)

        if self.variant in ("g", "ga"):
            self.slp = self._new_slp(self._with_genres(self.read(catalogue)), self._targets(reading))
        else:
            super()._fit_sound(catalogue, reading, reference)
            for cluster, members in enumerate((weights > 0).T):
                outcome = self._fit_genre(
                    str(cluster), reading.select(members.nonzero().squeeze(1)), reference
                )
                log.info("Genre %s: %s", ", ".join(self.clusters.members[cluster][:4]), outcome)
        return {"train/genres/own_models": len(self.experts)} | self._judge_clusters(counts)

    def _fit_genre(self, name: str, reading: Reading, reference: Reference) -> str:
        """Fit to one genre's tracks, and say how it went."""
        targets, outcome = self._targets(reading), "its own model"
        if (size := int(targets[:, 0].isfinite().sum())) < self.min_genre_tracks:
            return f"{size:,} tracks are too few (model.min_genre_tracks), so it uses the general model"
        if self.variant == "act_wg":
            space = ACT(self.k, dimensions=self.act.dimensions, method=self.method).to(self.device)
            try:
                self.spaces[name] = space.fit(reading.moods, self.terms.names, reference)
                targets = space.transform(reading.moods).masked_fill_(~reading.heard[:, None], torch.nan)
            except TooFewAnchors:
                outcome = "its own model, but too few anchor words for its own mood space"
        self.experts[name] = self._new_slp(reading.sound, targets)
        return f"{size:,} tracks, {outcome}"

    def _judge_clusters(self, counts: Counts) -> dict[str, float]:
        """Davies and Bouldin's index, and Mirkin's distance to the other methods' clusters."""
        from sklearn.metrics import davies_bouldin_score

        vectors, labels = term_vectors(counts), self.clusters.shares.argmax(1).cpu().numpy()
        scores = {
            f"train/genres/mirkin_to_{method}": mirkin(
                labels, cluster_terms(vectors, self.genres, method, self.seed)
            )
            for method in CLUSTERINGS
            if method != self.clustering
        }
        if 1 < len(np.unique(labels)) < len(labels):
            scores["train/genres/davies_bouldin"] = float(davies_bouldin_score(vectors, labels))
        return scores
