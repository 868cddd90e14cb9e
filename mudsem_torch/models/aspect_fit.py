"""The two ways to fit an aspect model (Levy 2012, Algorithms 2.3 and 4.1)."""

import math
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.models import em
from mudsem_torch.models.base import Fitting, Halves
from mudsem_torch.models.clustering import clustered_start, start_sample
from mudsem_torch.models.shards import Shards, random_keys, toss
from mudsem_torch.workspace import Workspace

if TYPE_CHECKING:
    from mudsem_torch.models.aspect import AspectModel

HELD_OUT_TRACKS = 1000  # at most, and at most a tenth, when `fit` is given no validation tracks
FEWEST_HELD_OUT_WORDS = 100  # below this the held-out likelihood is noise
UNCHECKED_PASSES = 5  # of the second stage, with nothing held out to show when it overfits
SOUND_TOLERANCE = 0.1  # of the model's: sound says far less about words than words do


class _EM(Fitting):
    """A pass over this rank's shards, with the statistics and the scores summed over all ranks."""

    model: "AspectModel"
    shards: Shards

    def __init__(self, model: "AspectModel", max_passes: int, workspace: Workspace) -> None:
        super().__init__(model, max_passes)
        self.workspace = workspace
        self.held_out: Halves | None = None  # this rank's share

    def _stop_on(self, held_out: Halves) -> bool:
        """Take these tracks for the held-out score, if there are enough."""
        if held_out.hidden.nnz < FEWEST_HELD_OUT_WORDS:
            return False
        own, model = self.workspace.share(held_out.seen.offsets), self.model
        self.held_out = Halves(*(model.in_units(half[own]) for half in held_out))
        self.held_out_total = model.in_units(held_out.hidden).values.sum(dtype=torch.float64)
        return True

    def _pass(
        self, factors: Tensor, track_prior: float | None, beta: float, words: Tensor | None = None
    ) -> tuple[Tensor, Tensor, list[float]]:
        """The next factors; each aspect's count; and the mean log-likelihood, in training and if held out.

        Held-out tracks are folded in on the next factors, and scored by those or by the given `words`.
        """
        model = self.model
        expected, likelihood = em.em_pass(self.shards, factors, track_prior, beta)
        sizes = self.workspace.add_up(expected).sum(0)
        factors, scores = em.m_step(expected, model.word_prior), [likelihood / self.shards.total]
        if self.held_out:
            aspects = em.fold_in(self.held_out.seen, factors, model.track_prior, model.fold_in_steps, beta)
            _, predicted = em.e_step(self.held_out.hidden, aspects, factors if words is None else words)
            scores.append(em.log_likelihood(self.held_out.hidden, predicted) / self.held_out_total)
        return factors, sizes, self.workspace.add_up(torch.stack(scores)).tolist()


class OneStage(_EM):
    """EM on all the columns, stopped early on held-out words. The counts are read a run at a time."""

    saved = ("sizes", "scores", "beta", "best", "best_score", "best_beta", "stage_score")

    def __init__(
        self, model: "AspectModel", counts: Counts, validation: Halves | None, workspace: Workspace
    ) -> None:
        super().__init__(model, model.max_passes, workspace)
        generator, device = torch.Generator().manual_seed(model.seed), model.device
        words = counts.values[counts.columns < model.words] if counts.width > model.words else counts.values
        model.count_unit = (words if len(words) else counts.values).mean().to(device)
        model.fitted_beta = torch.tensor(model.beta, dtype=torch.float64, device=device)
        self._hiding: tuple[Tensor, list[Tensor]] | None = None  # the tracks with hidden words, and the keys
        uses = self._hold_out(counts, validation, generator)

        if model.warm_start is not None:
            earlier = torch.nn.functional.pad(
                model.warm_start.to(device), (0, 0, 0, counts.width - model.words)
            )
            shares = (uses / uses.sum())[:, None]
            model.components = em.m_step(torch.where(earlier.any(1, keepdim=True), earlier, shares), 0)
        elif model.start == "clusters":
            sample = self._read(counts, start_sample(counts, model.k, generator))
            model.components = clustered_start(sample, model.k, generator)
        else:
            noise = torch.rand(counts.width, model.k, generator=generator, device="cpu")
            model.components = em.m_step(noise.to(device), 0)
        workspace.align(model)

        keys = random_keys(counts.shape, generator, device) if model.cross_fit else None
        self.shards = Shards(counts, lambda rows: self._read(counts, rows), model.k, device, workspace, keys)
        for shard in self.shards:
            em.fold_in(shard.by_track, model.components, model.track_prior, 2, model.beta, shard.aspects)

        self.sizes, self.beta = model.components.new_ones(model.k), model.beta
        self.scores: list[float] = []  # the best so far, after each pass at this temperature
        self.best, self.best_score, self.best_beta = model.components, -math.inf, self.beta
        self.stage_score = -math.inf  # the best when the temperature last changed

    def state_dict(self) -> dict[str, Any]:
        """The tracks' factors are the bulk of it, and no pass follows convergence."""
        return super().state_dict() | ({} if self.converged else {"own_aspects": self.shards.aspects})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        if not self.converged:
            self.shards.aspects.copy_(state["own_aspects"])

    def finish(self, components: Tensor | None = None) -> None:
        """Keep the best pass, with the aspects in order of their share of the catalogue."""
        order = self.sizes.argsort(descending=True, stable=True)
        self.model.components = (self.best if components is None else components).index_select(1, order)
        self.model.fitted_beta.fill_(self.best_beta)

    def _read(self, counts: Counts, rows: slice | Tensor) -> Counts:
        """Some tracks' training words, on the device."""
        some = self.model.in_units(counts[rows])
        if self._hiding is None:
            return some
        chosen, (track_keys, word_keys) = self._hiding
        rows = rows if isinstance(rows, slice) else rows.cpu()
        heads = toss(some, track_keys[rows].to(some.device), word_keys)
        return some.keep(~(heads & some.spread(chosen[rows].to(some.device))))

    def _hold_out(self, counts: Counts, validation: Halves | None, generator: torch.Generator) -> Tensor:
        """Choose the words to stop on, and return the number of tracks that each word trains on.

        Without validation tracks, hide half the words of a few tracks. Their other halves still train.
        """
        device, hiding = self.model.device, None
        left = uses = counts.rows_per_column().to(device)
        if validation is None:
            tracks = torch.randperm(len(counts), generator=generator, device="cpu")
            tracks = tracks[: min(len(counts) // 10, HELD_OUT_TRACKS)]
            chosen = torch.zeros(len(counts), dtype=torch.bool, device="cpu").index_fill_(0, tracks, 1)
            keys, some = random_keys(counts.shape, generator, device), counts[tracks].to(device)
            heads = toss(some, keys[0][tracks].to(device), keys[1])
            validation, hiding = Halves(some.keep(~heads), some.keep(heads)), (chosen, keys)
            left = uses - validation.hidden.rows_per_column()
        seen, hidden = validation
        if not self._stop_on(
            Halves(seen, hidden.keep((left > 0)[hidden.columns] & hidden.spread(seen.lengths() > 0)))
        ):
            return uses
        self._hiding = hiding
        return left

    def _step(self) -> dict[str, float]:
        model = self.model
        model.components, self.sizes, scores = self._pass(model.components, model.track_prior, self.beta)
        self._judge(scores[-1])
        return dict(zip(("train/log_likelihood", "validation/log_likelihood"), scores, strict=False))

    def _judge(self, score: float) -> None:
        """Keep the best weights; when they stall, cool or stop."""
        model = self.model
        if score > self.best_score or not self.held_out:
            self.best, self.best_score, self.best_beta = model.components, score, self.beta
        self.scores.append(self.best_score)
        if not _stalled(self.scores, model.patience, model.tolerance):
            return
        if model.cooling < 1 and self.held_out and self.best_score > self.stage_score + model.tolerance:
            model.components, self.beta = self.best, self.beta * model.cooling
            self.scores, self.stage_score = [], self.best_score
        else:
            self.converged = True


class TwoStages(_EM):
    """Learn the aspects from the words alone. Then, with P(z|t) fixed, learn P(m|z): what each sounds like.

    The second stage stops on how well held-out tracks' muswords alone predict their words. A track with no
    words has no P(z|t) to fix, so it takes no part, and is folded in afterwards.
    """

    saved = ("sounds", "best", "scores", "first_passes")

    def __init__(
        self, model: "AspectModel", counts: Counts, validation: Halves | None, workspace: Workspace
    ) -> None:
        super().__init__(model, 2 * model.max_passes, workspace)
        words, muswords = _sides(counts, model)
        of_words = validation and Halves(*(_sides(half, model)[0] for half in validation))
        self.first = OneStage(model, words[words.filled_rows()], of_words, workspace)
        self.word_share = float(words.values.sum() / counts.values.sum())
        self.words, self.muswords = words, muswords = with_both(words, muswords)
        if validation:
            hidden, heard = with_both(_sides(validation.hidden, model)[0], _sides(validation.seen, model)[1])
            self._stop_on(Halves(heard, hidden))
        else:
            order = torch.randperm(
                len(words), generator=torch.Generator().manual_seed(model.seed), device="cpu"
            )
            spared, kept = order.tensor_split([min(len(words) // 10, HELD_OUT_TRACKS)])
            if self._stop_on(Halves(muswords[spared], words[spared])):
                self.words, self.muswords = words[kept.sort().values], muswords[kept.sort().values]
        self.most_passes = model.max_passes if self.held_out else min(model.max_passes, UNCHECKED_PASSES)
        self.sounds = self.best = model.components.new_empty(0)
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

    def finish(self) -> None:
        """Weigh P(w|z) and P(m|z) by their total counts."""
        self.first.finish(torch.cat([self.first.best * self.word_share, self.best * (1 - self.word_share)]))

    def _step(self) -> dict[str, float]:
        if not self.first.done:
            return self.first.step()
        model, words = self.model, self.first.best
        if self.first_passes != self.first.passes:
            self.first_passes, self.scores, self.converged = self.first.passes, [], False
            self.sounds = words.new_full((model.muswords, model.k), 1 / model.muswords)
        if not hasattr(self, "shards"):
            self._fix_aspects()
        self.sounds, _, scores = self._pass(self.sounds, None, self.first.best_beta, words)
        if not self.scores or scores[-1] > self.scores[-1] or not self.held_out:
            self.best = self.sounds
        self.scores.append(max([scores[-1], *self.scores[-1:]]))
        self.converged = _stalled(self.scores, model.patience, model.tolerance * SOUND_TOLERANCE)
        names = "train/musword_log_likelihood", "validation/log_likelihood_from_sound"
        return dict(zip(names, scores, strict=False))

    def _fix_aspects(self) -> None:
        model, first, muswords = self.model, self.first, self.muswords
        if first.converged:
            del first.shards
        self.shards = Shards(
            muswords, lambda rows: model.in_units(muswords[rows]), model.k, model.device, self.workspace
        )
        for shard in self.shards:
            words = model.in_units(self.words[shard.tracks])
            em.fold_in(
                words, first.best, model.track_prior, model.fold_in_steps, first.best_beta, shard.aspects
            )


def has_two_sides(counts: Counts, model: "AspectModel") -> bool:
    """Whether some track has both words and muswords. Columns ascend, so its first and last tell."""
    if not (model.words and model.muswords):
        return False
    rows = counts.filled_rows()
    first, last = counts.columns[counts.offsets[rows]], counts.columns[counts.offsets[rows + 1] - 1]
    return bool(((first < model.words) & (last >= model.words)).any())


def with_both(words: Counts, muswords: Counts) -> tuple[Counts, Counts]:
    rows = ((words.lengths() > 0) & (muswords.lengths() > 0)).nonzero().squeeze(1)
    return words[rows], muswords[rows]


def _sides(counts: Counts, model: "AspectModel") -> tuple[Counts, Counts]:
    return counts.between(0, model.words), counts.between(model.words, model.words + model.muswords)


def _stalled(best_so_far: list[float], patience: int, tolerance: float) -> bool:
    return len(best_so_far) > patience and best_so_far[-1] - best_so_far[-1 - patience] < tolerance
