"""The aspect model, or probabilistic latent semantic analysis (Levy 2012, section 2.6)."""

import math
from typing import Any

import torch
from torch import Tensor

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.errors import MudsemError, check_choice, check_flag, check_integer, check_number
from mudsem_torch.kernels import backend_for
from mudsem_torch.models import em
from mudsem_torch.models.base import FactorModel, Fitting, Halves
from mudsem_torch.models.clustering import clustered_start

HELD_OUT_TRACKS = 1000  # at most, and at most a tenth, when `fit` is given no validation tracks
FEWEST_HELD_OUT_WORDS = 100  # below this the held-out likelihood is noise
PLAIN_EM: dict[str, Any] = {
    "start": "random",
    "cross_fit": False,
    "track_prior": 0.0,
    "word_prior": 0.0,
    "patience": 10,
    "fold_in_steps": 20,
}


class AspectModel(FactorModel):
    """P(w|t) = sum over z of P(w|z) P(z|t), fitted by EM and stopped early on held-out words.

    Counts are measured in units of their training mean, so the priors suit votes, shares and play counts
    alike. `AspectModel.plain()` is Levy's own recipe.

    Args:
        k: the number of aspects.
        start: "clusters" (spherical k-means of the tracks) or "random".
        cross_fit: explain each half of a track's words with the P(z|t) of the other; see `em.make_shards`.
        track_prior: pseudo-counts added to each track, shared evenly among the aspects.
        word_prior: pseudo-counts added to each word in each aspect.
        beta: the inverse temperature of tempered EM (Hofmann 2001); 1 is plain.
        cooling: when the held-out likelihood stalls, multiply beta by this and go on while that helps.
        max_passes, patience, tolerance: stop after `patience` passes that together gain less than
            `tolerance` nats a word, and keep the best.
        fold_in_steps: EM steps on P(z|t) in `transform`. A few generalise better than many, which fit
            the track's own words too closely.
    """

    search_methods = ("likelihood", "latent", "words")

    count_unit: Tensor  # () the mean non-zero training count
    fitted_beta: Tensor  # () where cooling ended

    def __init__(
        self,
        k: int = 100,
        seed: int = 0,
        *,
        start: str = "clusters",
        cross_fit: bool = True,
        track_prior: float = 1.0,
        word_prior: float = 0.02,
        beta: float = 1.0,
        cooling: float = 1.0,
        max_passes: int = 200,
        patience: int = 3,
        tolerance: float = 0.003,
        fold_in_steps: int = 5,
    ) -> None:
        super().__init__("components", "count_unit", "fitted_beta")
        self.k = check_integer("k", k, 1)
        self.seed = check_integer("seed", seed, 0, 2**32)
        self.start = check_choice("start", start, ("clusters", "random"))
        self.cross_fit = check_flag("cross_fit", cross_fit)
        self.track_prior = check_number("track_prior", track_prior, 0)
        self.word_prior = check_number("word_prior", word_prior, 0)
        self.beta = check_number("beta", beta, 0.01, 1)
        self.cooling = check_number("cooling", cooling, 0.01, 1)
        self.max_passes = check_integer("max_passes", max_passes, 1)
        self.patience = check_integer("patience", patience, 1)
        self.tolerance = check_number("tolerance", tolerance, 0)
        self.fold_in_steps = check_integer("fold_in_steps", fold_in_steps, 1)

    @classmethod
    def plain(cls, k: int = 100, seed: int = 0, **options: Any) -> "AspectModel":
        """Maximum likelihood EM from a random start, as in Levy's Algorithm 2.3."""
        return cls(k, seed, **PLAIN_EM | options)

    @property
    def word_given_aspect(self) -> Tensor:
        """P(w|z), (words, k). Columns sum to one."""
        return self.components

    def embed(self, vectors: Any) -> Tensor:
        """The square roots of P(z|t), whose dot product is the Bhattacharyya coefficient."""
        return vectors.sqrt()

    def perplexity(self, seen: Any, hidden: Any) -> float:
        """Fold tracks in on their `seen` words and score their `hidden` ones. Lower is better."""
        vectors = self.transform(seen)
        hidden = as_counts(hidden).to(self.device)
        hidden = hidden.keep(hidden.spread(vectors.sum(1) > 0))
        if hidden.nnz == 0:
            raise MudsemError("perplexity needs a track with both seen and hidden words")
        return math.exp(-float(_mean_log_likelihood(hidden, vectors, self.components)))

    def backend(self, counts: Counts) -> str:
        return backend_for(counts)

    def _start_fit(self, counts: Counts, validation: Halves | None) -> Fitting:
        return _EM(self, counts, validation)

    def _transform(self, counts: Counts) -> Tensor:
        aspects = self._fold_in(self._in_units(counts), self.fold_in_steps)
        return aspects.mul_(counts.lengths()[:, None] > 0)

    def _in_units(self, counts: Counts) -> Counts:
        return counts.with_values(counts.values / self.count_unit)

    def _fold_in(self, counts: Counts, steps: int, start: Tensor | None = None) -> Tensor:
        return em.fold_in(counts, self.components, self.track_prior, steps, float(self.fitted_beta), start)


class _EM(Fitting):
    saved = ("aspects", "scores", "best", "best_score", "best_beta", "stage_score")
    model: AspectModel

    def __init__(self, model: AspectModel, counts: Counts, validation: Halves | None) -> None:
        super().__init__(model, model.max_passes)
        generator, device = torch.Generator().manual_seed(model.seed), counts.device
        model.count_unit = counts.values.mean()
        model.fitted_beta = torch.tensor(model.beta, dtype=torch.float64, device=device)
        counts, self.held_out = self._hold_out(model._in_units(counts), validation, generator)
        self.total = counts.values.sum(dtype=torch.float64)

        if model.start == "clusters":
            model.components = clustered_start(counts, model.k, generator)
        else:
            noise = torch.rand(counts.width, model.k, generator=generator, device="cpu")
            model.components = em.m_step(noise.to(device), 0, dim=0)
        track_keys, word_keys = (em.random_keys(size, generator, device) for size in counts.shape)
        self.shards = em.make_shards(counts, model.k, track_keys if model.cross_fit else None, word_keys)
        self.aspects = model.components.new_full((self.shards[-1].rows.stop, model.k), 1 / model.k)
        for shard in self.shards:
            model._fold_in(shard.by_track, 2, self.aspects[shard.rows])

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
            seen, hidden = (self.model._in_units(half) for half in validation)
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
            aspects = model._fold_in(self.held_out.seen, model.fold_in_steps)
            scores["validation/log_likelihood"] = _mean_log_likelihood(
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
        if len(self.scores) <= model.patience:
            return
        if self.best_score - self.scores[-1 - model.patience] >= model.tolerance:
            return
        if model.cooling < 1 and self.held_out and self.best_score > self.stage_score + model.tolerance:
            model.components, model.fitted_beta = self.best, model.fitted_beta * model.cooling
            self.scores, self.stage_score = [], self.best_score
        else:
            self.converged = True

    def finish(self) -> None:
        """Keep the best pass, with the aspects in order of their share of the catalogue."""
        order = self.aspects.sum(0).argsort(descending=True, stable=True)
        self.model.components, self.model.fitted_beta = self.best[:, order], self.best_beta


def _mean_log_likelihood(counts: Counts, aspects: Tensor, word_given_aspect: Tensor) -> Tensor:
    _, predicted = em.e_step(counts, aspects, word_given_aspect)
    return em.log_likelihood(counts, predicted) / counts.values.sum(dtype=torch.float64)
