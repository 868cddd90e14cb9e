"""`model=tagger`: tags from sound alone, by stacked SVMs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.counts import as_counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.text import terms_of
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import MudsemError, check_integer, check_number
from mudsem_torch.models.base import Fitting, OneStep
from mudsem_torch.models.svm import StackedSVM
from mudsem_torch.mood.base import FEWEST_TRACKS
from mudsem_torch.muswords.track_model import Features, TrackModel

FEWEST_EXAMPLES = 3


class AutoTagger(TrackModel):
    """A track's vector is the probability of each of the commonest tags. Its own tags play no part.

    Args:
        max_tags: to learn.
        cost, stages: see `StackedSVM`.
    """

    answers = ("annotate", "search")
    search_methods = ("likelihood",)

    holds: Tensor  # (terms, tags) true where a tag holds a term
    own_terms: Tensor  # (tags,) the term that each is
    tag_shares: Tensor  # (tags,) see `Vocabulary.tag_share`

    def __init__(self, seed: int = 0, *, max_tags: int = 300, cost: float = 0.1, stages: int = 2) -> None:
        super().__init__("holds", "own_terms", "tag_shares")
        self.seed, self.max_tags = (
            check_integer("seed", seed, 0, 2**32),
            check_integer("max_tags", max_tags, 1),
        )
        self.cost, self.stages = check_number("cost", cost, 1e-6), check_integer("stages", stages, 1, 2)

    def learns_from(self, catalogue: Catalogue) -> np.ndarray:
        return catalogue.tagged() & catalogue.heard()

    def start_fit(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Fitting:
        if len(rows := np.flatnonzero(self.learns_from(catalogue))) < FEWEST_TRACKS:
            raise MudsemError(
                f"model tagger needs {FEWEST_TRACKS} training tracks with both tags and sound (data.audio or "
                f"data.features), not {len(rows)}"
            )
        return OneStep(self, lambda: self._solve(catalogue.select(rows), vocabulary))

    def transform(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Tensor:
        scores, present = self.features.transform(catalogue)
        return self.machines.predict(scores).mul_(present[:, None])

    def word_components(self) -> Tensor:
        """A tag stands for itself. A word that is no tag gets the mean of the tags that hold it."""
        components = self.holds / self.holds.sum(1, keepdim=True).clamp(min=1)
        components[self.own_terms] = torch.eye(len(self.own_terms), device=self.device)
        return components + 1e-9

    def predict(self, vectors: Any) -> Tensor:
        """The probability of each term, such that its share as a tag is the tag's own."""
        scores = vectors.new_zeros(len(vectors), len(self.holds))
        return scores.index_copy_(1, self.own_terms, vectors / self.tag_shares)

    def _solve(self, catalogue: Catalogue, vocabulary: Vocabulary) -> dict[str, float]:
        labels = vocabulary.own_labels(catalogue)
        uses = labels.rows_per_column().numpy()
        chosen = np.argsort(-uses, kind="stable")[: min(self.max_tags, (uses >= FEWEST_EXAMPLES).sum())]
        if not len(chosen):
            raise MudsemError(f"no tag is on {FEWEST_EXAMPLES} or more training tracks with sound")
        self.own_terms = torch.tensor(chosen, device=self.device)
        self.tag_shares = self.as_tensor(vocabulary.tag_share)[self.own_terms]
        self.holds = torch.zeros(len(vocabulary), len(chosen), dtype=torch.bool, device=self.device)
        for tag, term in enumerate(chosen):
            held = terms_of(vocabulary.terms[term], vocabulary.kind)
            self.holds[[vocabulary.numbers[word] for word in held if word in vocabulary.numbers], tag] = True

        self.features = Features().to(self.device).fit(catalogue)
        targets = as_counts(labels.to_scipy()[:, chosen]).to(self.device).to_dense().sign_()
        self.machines = StackedSVM(self.cost, self.stages, self.seed).to(self.device)
        self.machines.fit(self.features.transform(catalogue).scores, targets)
        return {"train/tags": len(chosen)}
