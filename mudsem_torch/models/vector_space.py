"""The vector space model (Levy 2012, section 2.4)."""

from typing import Any

from torch import Tensor

from mudsem_torch.counts import Counts
from mudsem_torch.models.base import CountModel, Fitting, Halves, OneStep
from mudsem_torch.models.tfidf import inverse_frequency, unit_rows
from mudsem_torch.workspace import Workspace


class VectorSpace(CountModel):
    """Tf-idf and cosine. `transform` gives sparse unit rows, (tracks, words)."""

    answers = ("search", "similar")

    idf: Tensor  # (words,)

    def __init__(self) -> None:
        super().__init__("idf")

    def embed(self, vectors: Any) -> Counts:
        return vectors

    def _start_fit(self, counts: Counts, validation: Halves | None, workspace: Workspace) -> Fitting:
        def solve() -> dict[str, float]:
            self.idf = inverse_frequency(counts)
            return {}

        return OneStep(self, solve)

    def _transform(self, counts: Counts) -> Counts:
        return unit_rows(counts, self.idf)
