"""Fitting a blend: the aspect models in turn, pass by pass, and then all the rest in closed form."""

import logging
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.blend.links import Links
from mudsem_torch.blend.model import Blend, mixed
from mudsem_torch.blend.neighbours import Neighbours
from mudsem_torch.blend.sound import Sound
from mudsem_torch.blend.space import Space
from mudsem_torch.counts import as_counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import halve_tags
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.metrics.ranking import ndcg
from mudsem_torch.models.base import Fitting, Halves
from mudsem_torch.models.tfidf import inverse_frequency
from mudsem_torch.muswords.codebook import Codebook
from mudsem_torch.workspace import Workspace

SAMPLE, LINKED_SAMPLE = 20_000, 200_000  # tracks at most, for the closed forms
SOUND_DIMENSIONS, SOUND_LABELS, FEWEST_PAIRED = 32, 300, 4
WEIGHED_SCORES, FEWEST_WEIGHED, CANDIDATES = 1 << 21, 30, 40
MIXTURES = [[a / 5, b / 5, (5 - a - b) / 5] for a, b in product(range(6), repeat=2) if a + b <= 5]
SOUND_WORTHS = (0.1, 0.3, 1, 3)

log = logging.getLogger(__name__)


class BlendFit(Fitting):
    model: Blend

    def __init__(
        self,
        model: Blend,
        training: Catalogue,
        validation: Catalogue,
        vocabulary: Vocabulary,
        codebook: Codebook | None,
        scale: float,
        workspace: Workspace,
    ) -> None:
        self.training, self.validation, self.vocabulary = training, validation, vocabulary
        self.codebook, self.scale, self.workspace = codebook, scale, workspace
        self.waiting: list[Any] = []  # the aspect models that are not finished
        self.current: Fitting | None = None
        if len(vocabulary):
            model.space = Space(model.k, model.seed, model.max_passes).to(model.device)
            self.waiting = model.space.models
            counts = vocabulary.encode(training)
            self.counts = counts[counts.filled_rows()]
            self.halves = halve_tags(validation, 0)
            self.held_out = Halves(*map(vocabulary.encode, self.halves)) if len(validation) else None
        super().__init__(model, max(len(self.waiting) * model.max_passes, 1))

    @property
    def backend(self) -> str:
        return self.waiting[0].backend(self.counts) if self.waiting else "torch"

    @property
    def done(self) -> bool:
        return self.passes > 0 and (not self.waiting or (len(self.waiting) == 1 and self._fitting().done))

    def state_dict(self) -> dict[str, Any]:
        if not self.waiting:
            return {}
        finished = [part.state_dict() for part in self.model.space.models[: -len(self.waiting)]]
        return {
            "limit": self.max_passes,
            "passes": self.passes,
            "finished": finished,
            "current": self._fitting().state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Under another limit on passes, the earlier models could have ended otherwise: begin again."""
        if state.get("limit") == self.max_passes:
            self.passes = state["passes"]
            for finished in state["finished"]:
                self.waiting[0].words = self.counts.width
                self.waiting.pop(0).load_state_dict(finished)
            self._fitting().load_state_dict(state["current"])

    def _fitting(self) -> Fitting:
        self.current = self.current or self.waiting[0].start_fit(
            self.counts, self.held_out, 0, self.workspace
        )
        return self.current

    def _step(self) -> dict[str, float]:
        if not self.waiting:
            return {}
        if self._fitting().done:
            self._fitting().finish()
            self.waiting, self.current = self.waiting[1:], None
        suffix = f"_{self.waiting[0].k}" * (len(self.waiting) > 1)
        return {name + suffix: score for name, score in self._fitting().step().items()}

    def finish(self) -> None:
        model, training = self.model, self.training
        order = np.random.default_rng(model.seed).permutation(len(training))
        if self.codebook:
            heard = training.select(order[training.heard()[order]][:SAMPLE])
            dimensions = SOUND_DIMENSIONS if self.waiting else model.k
            model.sound = Sound(dimensions, model.seed).to(model.device).fit(heard, self.codebook)
        if not self.waiting:
            return
        self._fitting().finish()
        self.current = None
        order = order[training.tagged()[order]]
        sample = training.select(order[:SAMPLE])
        raw = self.vocabulary.encode(sample, "raw").to(model.device)
        model.space.finish(self.vocabulary.weigh(raw), raw)
        model.idf, model.usual_length = (
            inverse_frequency(self.counts).to(model.device),
            self.counts.nnz / len(self.counts),
        )
        model.rare_idf = float(model.idf.max())
        fewest = int(self.counts.rows_per_column().min())
        linked = sample if len(order) <= SAMPLE else training.select(order[:LINKED_SAMPLE])
        model.links = Links(model.linked_tags).to(model.device).fit(linked, fewest)
        model.neighbours = Neighbours().to(model.device).fit(raw, self.vocabulary.own_labels(sample))
        if self.codebook and len(paired := order[training.heard()[order]][:SAMPLE]) >= FEWEST_PAIRED:
            self._map_sound(training.select(paired))
        if model.deaf_to_tags:
            log.warning(
                "under %d training tracks have both tags and sound, so sound will not be searched or tagged",
                FEWEST_PAIRED,
            )
        self._weigh()
        model.sound_worth *= self.scale or 1

    def _map_sound(self, paired: Catalogue) -> None:
        """To the tracks' vectors in the space, and to the commonest tags."""
        model, labels = self.model, self.vocabulary.own_labels(paired)
        model.sound_labels = (
            labels.rows_per_column().argsort(descending=True, stable=True)[:SOUND_LABELS].to(model.device)
        )
        strengths = as_counts(labels.to_scipy()[:, model.sound_labels.cpu().numpy()].sqrt()).to(model.device)
        common = normalize(strengths.to_dense(), p=torch.inf)
        raw = self.vocabulary.encode(paired, "raw").to(model.device)
        targets = torch.cat([model.space.transform(self.vocabulary.weigh(raw), raw), common], dim=1)
        model.sound.fit_map(model.sound.read(paired).scores, targets)

    def _weigh(self) -> None:
        """Choose the weights under which half of the validation tracks' tags best suggest the other half."""
        model, vocabulary = self.model, self.vocabulary
        rows = np.flatnonzero(self.halves[1].tagged())
        rows = np.random.default_rng(0).permutation(rows)[
            : int(np.clip(WEIGHED_SCORES // len(vocabulary), 100, 1000))
        ]
        if len(rows) < FEWEST_WEIGHED:
            return
        seen, hidden = (half.select(rows) for half in self.halves)
        truth = vocabulary.own_labels(hidden).to(model.device).to_dense() > 0
        model.audio_weight = 0  # the space's suggestions are to rest on the tags alone
        vectors, model.audio_weight = model.transform(seen, vocabulary), None
        experts, shares = model.experts(vectors, seen, vocabulary, vocabulary.own_labels(seen), model.mixture)
        candidates = experts.sum(0).topk(min(CANDIDATES, len(vocabulary))).indices
        experts, hits, totals = (
            experts.gather(2, candidates.expand(len(experts), -1, -1)),
            truth.gather(1, candidates),
            truth.sum(1),
        )

        def gain(mixture: list[float], worth: float) -> float:
            scores = mixed(experts, mixture, _rescaled(shares, worth))
            best = hits.gather(1, scores.topk(min(10, scores.shape[1])).indices)
            return float(ndcg(best[totals > 0].cpu().numpy(), totals[totals > 0].cpu().numpy()).sum())

        model.mixture = max([model.mixture, *MIXTURES], key=lambda mixture: gain(mixture, SOUND_WORTHS[1]))
        model.sound_worth = max([1, *SOUND_WORTHS], key=lambda worth: gain(model.mixture, worth))


def _rescaled(shares: Tensor, worth: float) -> Tensor:
    """The sound's shares if it were worth so many tags, and not one."""
    return worth * shares / (worth * shares + 1 - shares)
