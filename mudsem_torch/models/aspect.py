"""The aspect model, or probabilistic latent semantic analysis (Levy 2012, section 2.6)."""

import math
from typing import Any

from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.errors import (
    LARGEST_K,
    MudsemError,
    check_choice,
    check_flag,
    check_integer,
    check_number,
)
from mudsem_torch.kernels import backend_for, shard_size
from mudsem_torch.models import em
from mudsem_torch.models.aspect_fit import OneStage, TwoStages, has_two_sides
from mudsem_torch.models.base import FactorModel, Fitting, Halves
from mudsem_torch.workspace import Workspace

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
        cross_fit: explain each half of a track's words with the P(z|t) of the other; see `Shards`.
        track_prior: pseudo-counts added to each track, shared evenly among the aspects.
        word_prior: pseudo-counts added to each word in each aspect.
        beta: the inverse temperature of tempered EM (Hofmann 2001); 1 is plain.
        cooling: when the held-out likelihood stalls, multiply beta by this and go on while that helps.
        max_passes, patience, tolerance: stop after `patience` passes that together gain less than
            `tolerance` nats a word, and keep the best.
        fold_in_steps: EM steps on P(z|t) in `transform`. A few generalise better than many, which fit
            the track's own words too closely.
        stages: with muswords, 2 learns the aspects from the words alone, and 1 from words and muswords.
    """

    search_methods = ("likelihood", "latent", "words")

    sharded = True
    warm_start: Tensor | None = None  # (words, k) an earlier P(w|z); rows of zeros are new words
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
        stages: int = 2,
    ) -> None:
        super().__init__("components", "count_unit", "fitted_beta")
        self.k = check_integer("k", k, 1, LARGEST_K)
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
        self.stages = check_integer("stages", stages, 1, 2)

    @classmethod
    def plain(cls, k: int = 100, seed: int = 0, **options: Any) -> "AspectModel":
        """Maximum likelihood EM from a random start, as in Levy's Algorithm 2.3."""
        return cls(k, seed, **PLAIN_EM | options)

    @property
    def word_given_aspect(self) -> Tensor:
        """P(w|z), (words, k). Columns sum to one."""
        words = super().word_components()
        return words / words.sum(0) if self.muswords else words

    def word_components(self) -> Tensor:
        return self.word_given_aspect

    def embed(self, vectors: Any) -> Tensor:
        """The square roots of P(z|t), whose dot product is the Bhattacharyya coefficient."""
        return self.less_prior(vectors).sqrt_()

    def predict(self, vectors: Any) -> Tensor:
        """P(w|t) (Eq. 5.1)."""
        return super().predict(self.less_prior(vectors))

    def perplexity(self, seen: Any, hidden: Any) -> float:
        """Fold tracks in on their `seen` words and score their `hidden` ones. Lower is better."""
        vectors = self.transform(seen)
        hidden = as_counts(hidden).to(self.device)
        hidden = hidden.keep(hidden.spread(vectors.sum(1) > 0))
        if hidden.nnz == 0:
            raise MudsemError("perplexity needs a track with both seen and hidden words")
        return math.exp(-float(em.mean_log_likelihood(hidden, vectors, self.word_given_aspect)))

    def backend(self, counts: Counts) -> str:
        return backend_for(counts.nnz, self.device)

    def _start_fit(self, counts: Counts, validation: Halves | None, workspace: Workspace) -> Fitting:
        two_stages = self.stages == 2 and has_two_sides(counts, self)
        return (TwoStages if two_stages else OneStage)(self, counts, validation, workspace)

    def _transform(self, counts: Counts) -> Tensor:
        aspects, beta = self.components.new_empty(len(counts), self.k), float(self.fitted_beta)
        for rows, chunk in counts.chunks(shard_size(self.k, self.device)):
            chunk, own = self.in_units(chunk), aspects[rows].fill_(1 / self.k)
            em.fold_in(chunk, self.components, self.track_prior, self.fold_in_steps, beta, own)
            own.mul_(chunk.lengths()[:, None] > 0)
        return aspects

    def in_units(self, counts: Counts) -> Counts:
        """On our device, and in units of the mean training count."""
        counts = counts.to(self.device)
        return counts.with_values(counts.values / self.count_unit)

    def less_prior(self, vectors: Tensor) -> Tensor:
        """P(z|t) without the even floor that the prior lays under it.

        For a track with one light tag that floor is most of the vector, and would suggest whatever is
        commonest. Among few aspects the least one is real, so less of it is taken off.
        """
        return normalize(vectors - vectors.amin(1, keepdim=True) * max(1 - 4 / self.k, 0), p=1)
