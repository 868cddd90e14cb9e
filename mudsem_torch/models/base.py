"""What every model shares: `fit`, as a loop over passes that a trainer can also drive and checkpoint."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

from torch import Tensor, nn

from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.errors import MudsemError, check_integer
from mudsem_torch.models.part import Part
from mudsem_torch.workspace import ALONE, Workspace

Vectors = Tensor | Counts


class Halves(NamedTuple):
    """Held-out tracks: the words to fold in, and the words to score. Row i of both is one track."""

    seen: Counts
    hidden: Counts


class Model(Part):
    """What a library asks of its model, given the vectors of some tracks."""

    answers: ClassVar[tuple[str, ...]]  # the queries that a library with this model can answer
    search_methods: ClassVar[tuple[str, ...]] = ("latent",)  # see `Ranker.search`; the first is the default

    def embed(self, vectors: Any) -> Vectors:
        """The unit vectors whose dot product says how alike two tracks are."""
        return nn.functional.normalize(vectors)

    def word_components(self) -> Tensor:
        """(words, k), such that a track's words are about `vector @ word_components().T`."""
        raise NotImplementedError

    def predict(self, vectors: Any) -> Tensor:
        """(tracks, words): how much of each word the model expects. For models that answer "annotate"."""
        return vectors @ self.word_components().T

    def word_shares(self) -> Tensor:
        """(words, k): each word's share of each factor. For models that answer "aspects"."""
        return nn.functional.normalize(self.word_components(), p=1, dim=0)


class CountModel(Model):
    """A model of a (tracks, columns) matrix of counts: of words and then, if there is sound, of muswords."""

    facts = ("words", "muswords")
    words = muswords = 0
    sharded: ClassVar[bool] = False  # whether it takes the counts to its device a run at a time

    def fit(
        self, counts: Any, validation: Halves | None = None, muswords: int = 0, workspace: Workspace = ALONE
    ) -> Self:
        """Fit, on the GPU if the matrix or the model is on one. The last `muswords` columns are of sound."""
        self.start_fit(counts, validation, muswords, workspace).run()
        return self

    def start_fit(
        self, counts: Any, validation: Halves | None = None, muswords: int = 0, workspace: Workspace = ALONE
    ) -> "Fitting":
        """Set up a fit that the caller steps through."""
        counts = as_counts(counts)
        if counts.nnz == 0:
            raise MudsemError("there is nothing to fit: every count is zero")
        self.muswords = check_integer("muswords", muswords, 0, counts.width)
        self.words = counts.width - self.muswords
        if counts.device.type != "cpu":
            self.to(counts.device)
        if validation is not None:
            validation = Halves(*(as_counts(half).to(self.device) for half in validation))
        return self._start_fit(counts if self.sharded else counts.to(self.device), validation, workspace)

    def transform(self, counts: Any) -> Vectors:
        """Fold tracks in, changing nothing. A track with no counts gets a row of zeros: no evidence."""
        counts, width = as_counts(counts), self.words + self.muswords
        if width == 0:
            raise MudsemError(f"this {type(self).__name__} has not been fitted")
        if counts.width != width:
            raise MudsemError(f"the model was fitted to {width:,} columns, but was given {counts.width:,}")
        return self._transform(counts if self.sharded else counts.to(self.device))

    def backend(self, counts: Counts) -> str:
        """Name the kernels that a fit to these counts runs on."""
        return "torch"

    def _start_fit(self, counts: Counts, validation: Halves | None, workspace: Workspace) -> "Fitting":
        raise NotImplementedError

    def _transform(self, counts: Counts) -> Vectors:
        raise NotImplementedError


class FactorModel(CountModel):
    """A model in which a track's counts are about `vector @ components.T`."""

    answers = ("search", "similar", "annotate", "aspects")
    search_methods: ClassVar[tuple[str, ...]] = ("words", "latent")

    k: int
    components: Tensor  # (words + muswords, k)

    def transform(self, counts: Any) -> Tensor:
        """Fold tracks in, (tracks, k), changing nothing. A track with no counts gets a row of zeros."""
        vectors = super().transform(counts)
        assert isinstance(vectors, Tensor)
        return vectors

    def word_components(self) -> Tensor:
        return self.components[: self.words]


class Fitting:
    """A fit in progress. Restoring its state into a fresh one continues it exactly."""

    saved: ClassVar[tuple[str, ...]] = ()  # the attributes that change from pass to pass

    def __init__(self, model: Part, max_passes: int) -> None:
        self.model, self.max_passes = model, max_passes
        self.passes, self.converged = 0, False

    @property
    def done(self) -> bool:
        return self.converged or self.passes >= self.max_passes

    def step(self) -> dict[str, float]:
        """Make one pass over the data, and return what there is to log."""
        scores = self._step()
        self.passes += 1
        for name, score in scores.items():
            if not math.isfinite(score):
                raise MudsemError(f"training stopped at pass {self.passes}: {name} is {score}")
        return scores

    def run(self) -> None:
        while not self.done:
            self.step()
        self.finish()

    def finish(self) -> None:
        """Leave the model with the weights to keep."""

    def state_dict(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in ("passes", "converged", *self.saved)}
        return state | {"model": self.model.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        for name in ("passes", "converged", *self.saved):
            value = state[name]
            setattr(self, name, value.to(self.model.device) if isinstance(value, Tensor) else value)

    def _step(self) -> dict[str, float]:
        raise NotImplementedError


class OneStep(Fitting):
    """The fit of a model that is solved in one go. Resumed, it is solved again."""

    def __init__(self, model: Part, solve: Callable[[], dict[str, float]]) -> None:
        super().__init__(model, max_passes=1)
        self.solve = solve

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass

    def _step(self) -> dict[str, float]:
        return self.solve()
