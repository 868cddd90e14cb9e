"""The two ways to fit an aspect model (Levy 2012, Algorithms 2.3 and 4.1)."""

import math
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.models import em
from mudsem_torch.models.base import Fitting, Halves
from mudsem_torch.models.clustering import clustered_start

if TYPE_CHECKING:
    from mudsem_torch.models.aspect import AspectModel

HELD_OUT_TRACKS = 1000  # at most, and at most a tenth, when `fit` is given no validation tracks
FEWEST_HELD_OUT_WORDS = 100  # below this the held-out likelihood is noise
UNCHECKED_PASSES = 5  # of the second stage, with nothing held out to show when it overfits
SOUND_TOLERANCE = 0.1  # of the model's: sound says far less about words than words do


class OneStage(Fitting):
    """EM on all the columns, stopped early on held-out words."""

    saved = ("aspects", "scores", "best", "best_score", "best_beta", "stage_score")
    model: "AspectModel"

    def __init__(self, model: "AspectModel", counts: Counts, validation: Halves | None) -> None:
        super().__init__(model, model.max_passes)
        generator, device = torch.Generator().manual_seed(model.seed), counts.device
        words = counts.values[counts.columns < model.words] if counts.width > model.words else counts.values
        model.count_unit = (words if len(words) else counts.values).mean()
        model.fitted_beta = torch.tensor(model.beta, dtype=torch.float64, device=device)
        counts, self.held_out = self._hold_out(model.in_units(counts), validation, generator)
        self.total = counts.values.sum(dtype=torch.float64)

        if model.warm_start is not None:
            earlier = torch.nn.functional.pad(
                model.warm_start.to(device), (0, 0, 0, counts.width - model.words)
            )
            shares = (counts.rows_per_column() / counts.nnz)[:, None]
            model.components = em.m_step(torch.where(earlier.any(1, keepdim=True), earlier, shares), 0, dim=0)
        elif model.start == "clusters":
            model.components = clustered_start(counts, model.k, generator)
        else:
            noise = torch.rand(counts.width, model.k, generator=generator, device="cpu")
            model.components = em.m_step(noise.to(device), 0, dim=0)
        keys = [em.random_keys(size, generator, device) for size in counts.shape]
        self.shards = em.make_shards(counts, model.k, keys if model.cross_fit else None)
        self.aspects = model.components.new_full((self.shards[-1].rows.stop, model.k), 1 / model.k)
        for shard in self.shards:
            model.fold_in(shard.by_track, 2, self.aspects[shard.rows])

        self.scores: list[float] = []  # the best so far, after each pass at this temperature
        self.best, self.best_score, self.best_beta = model.components, -math.inf, model.fitted_beta
        self.stage_score = -math.inf  # the best when the temperature last changed

    def _hold_out(
        self, counts: Counts, validation: Halves | None, generator: torch.Generator
    ) -> tuple[Counts, Halves | None]:
        """Return the counts to train on and the words to stop on.

        Without validation tracks, hide half the words of a few tracks. Their other halves still train.
        """
        training = counts
        if validation is None:
            tracks = torch.randperm(len(counts), generator=generator, device="cpu")
            tracks = tracks[: min(len(counts) // 10, HELD_OUT_TRACKS)].to(counts.device)
            chosen = torch.zeros(len(counts), dtype=torch.bool, device=counts.device).index_fill_(
                0, tracks, 1
            )
            keys = (em.random_keys(size, generator, counts.device) for size in counts.shape)
            hide = counts.spread(chosen) & em.toss(counts, *keys)
            training = counts.keep(~hide)
            seen, hidden = training[tracks], counts.keep(hide)[tracks]
        else:
            seen, hidden = (self.model.in_units(half) for half in validation)
        trained = training.rows_per_column() > 0
        hidden = hidden.keep(trained[hidden.columns] & hidden.spread(seen.lengths() > 0))
        return (training, Halves(seen, hidden)) if hidden.nnz >= FEWEST_HELD_OUT_WORDS else (counts, None)

    def _step(self) -> dict[str, float]:
        model = self.model
        beta = float(model.fitted_beta)
        expected, likelihood = em.em_pass(
            self.shards, self.aspects, model.components, model.track_prior, beta
        )
        model.components = em.m_step(expected, model.word_prior, dim=0)
        scores = {"train/log_likelihood": likelihood / self.total}
        if self.held_out:
            aspects = model.fold_in(self.held_out.seen, model.fold_in_steps)
            scores["validation/log_likelihood"] = em.mean_log_likelihood(
                self.held_out.hidden, aspects, model.components
            )
        values = torch.stack(list(scores.values())).tolist()
        self._judge(values[-1])
        return dict(zip(scores, values, strict=True))

    def _judge(self, score: float) -> None:
        """Keep the best weights; when they stall, cool or stop."""
        model = self.model
        if score > self.best_score or not self.held_out:
            self.best, self.best_score, self.best_beta = model.components, score, model.fitted_beta
        self.scores.append(self.best_score)
        if not _stalled(self.scores, model.patience, model.tolerance):
            return
        if model.cooling < 1 and self.held_out and self.best_score > self.stage_score + model.tolerance:
            model.components, model.fitted_beta = self.best, model.fitted_beta * model.cooling
            self.scores, self.stage_score = [], self.best_score
        else:
            self.converged = True

    def finish(self, components: Tensor | None = None) -> None:
        """Keep the best pass, with the aspects in order of their share of the catalogue."""
        order = self.aspects.sum(0).argsort(descending=True, stable=True)
        self.model.components = (self.best if components is None else components)[:, order]
        self.model.fitted_beta = self.best_beta


class TwoStages(Fitting):
    """Learn the aspects from the words alone. Then, with P(z|t) fixed, learn P(m|z): what each sounds like.

    The second stage stops on how well held-out tracks' muswords alone predict their words. A track with no
    words has no P(z|t) to fix, so it takes no part, and is folded in afterwards.
    """

    saved = ("sounds", "best", "scores", "first_passes")
    model: "AspectModel"

    def __init__(self, model: "AspectModel", counts: Counts, validation: Halves | None) -> None:
        super().__init__(model, 2 * model.max_passes)
        words, muswords = _sides(counts, model)
        self.first = OneStage(
            model,
            words[words.filled_rows()],
            validation and Halves(*(_sides(half, model)[0] for half in validation)),
        )
        self.word_share = words.values.sum() / counts.values.sum()
        words, muswords = map(model.in_units, with_both(words, muswords))
        if validation:
            sides = _sides(validation.hidden, model)[0], _sides(validation.seen, model)[1]
            hidden, heard = map(model.in_units, with_both(*sides))
            kept = torch.arange(len(words), device=words.device)
        else:
            order = torch.randperm(
                len(words), generator=torch.Generator().manual_seed(model.seed), device="cpu"
            )
            spared = min(len(words) // 10, HELD_OUT_TRACKS)
            hidden, heard, kept = (
                words[order[:spared]],
                muswords[order[:spared]],
                order[spared:].sort().values,
            )
        self.held_out = Halves(heard, hidden) if hidden.nnz >= FEWEST_HELD_OUT_WORDS else None
        self.words, muswords = (words[kept], muswords[kept]) if self.held_out else (words, muswords)
        self.most_passes = model.max_passes if self.held_out else min(model.max_passes, UNCHECKED_PASSES)
        self.shards, self.total = em.make_shards(muswords, model.k), muswords.values.sum(dtype=torch.float64)
        self.aspects: Tensor | None = None
        self.sounds = self.best = words.values.new_empty(0)
        self.scores: list[float] = []
        self.first_passes = 0  # that the second stage was begun on

    @property
    def done(self) -> bool:
        finished = self.converged or len(self.scores) >= self.most_passes
        return self.first.done and self.first_passes == self.first.passes and finished

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"first": self.first.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.first.load_state_dict(state["first"])

    def _step(self) -> dict[str, float]:
        if not self.first.done:
            return self.first.step()
        model, words, beta = self.model, self.first.best, float(self.first.best_beta)
        if self.first_passes != self.first.passes:
            self.first_passes, self.scores, self.converged = self.first.passes, [], False
            self.sounds = words.new_full((model.muswords, model.k), 1 / model.muswords)
        if self.aspects is None:
            self.aspects = em.fold_in(self.words, words, model.track_prior, model.fold_in_steps, beta)

        expected, likelihood = em.em_pass(self.shards, self.aspects, self.sounds, None, beta)
        self.sounds = em.m_step(expected, model.word_prior, dim=0)
        scores = {"train/musword_log_likelihood": likelihood / self.total}
        if self.held_out:
            aspects = em.fold_in(
                self.held_out.seen, self.sounds, model.track_prior, model.fold_in_steps, beta
            )
            scores["validation/log_likelihood_from_sound"] = em.mean_log_likelihood(
                self.held_out.hidden, aspects, words
            )
        values = torch.stack(list(scores.values())).tolist()
        if not self.scores or values[-1] > self.scores[-1] or not self.held_out:
            self.best = self.sounds
        self.scores.append(max([values[-1], *self.scores[-1:]]))
        self.converged = _stalled(self.scores, model.patience, model.tolerance * SOUND_TOLERANCE)
        return dict(zip(scores, values, strict=True))

    def finish(self) -> None:
        """Weigh P(w|z) and P(m|z) by their total counts."""
        self.first.finish(torch.cat([self.first.best * self.word_share, self.best * (1 - self.word_share)]))


def has_two_sides(counts: Counts, model: "AspectModel") -> bool:
    """Whether some track has both words and muswords."""
    return bool(model.words and model.muswords and len(with_both(*_sides(counts, model))[0]))


def with_both(words: Counts, muswords: Counts) -> tuple[Counts, Counts]:
    rows = ((words.lengths() > 0) & (muswords.lengths() > 0)).nonzero().squeeze(1)
    return words[rows], muswords[rows]


def _sides(counts: Counts, model: "AspectModel") -> tuple[Counts, Counts]:
    return counts.between(0, model.words), counts.between(model.words, model.words + model.muswords)


def _stalled(best_so_far: list[float], patience: int, tolerance: float) -> bool:
    return len(best_so_far) > patience and best_so_far[-1] - best_so_far[-1 - patience] < tolerance
