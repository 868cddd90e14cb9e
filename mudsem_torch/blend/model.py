"""The blend's vectors, and its suggestions."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.blend.links import Links
from mudsem_torch.blend.neighbours import Neighbours
from mudsem_torch.blend.sound import Sound
from mudsem_torch.blend.space import Space
from mudsem_torch.counts import Counts, as_counts
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.vocabulary import Vocabulary
from mudsem_torch.errors import LARGEST_K, check_integer, check_number
from mudsem_torch.muswords.hearing import Needs
from mudsem_torch.muswords.quantisers import on_sphere
from mudsem_torch.muswords.track_model import TrackModel

OWN_SOUND = 0.7  # the length of the sound's own directions, beside a unit vector in the space of the tags


class Factors(NamedTuple):
    """The last columns of a vector, which scale the parts of a track's scores."""

    space: Tensor  # from the unit vector back to the space's own, for the predicted words
    links: Tensor  # the tags' share of the evidence, over the sum of the linear model's inputs
    tags: Tensor  # the root of that share, over the length of the track's tf-idf
    open: Tensor  # near 1 if the track has few tags; with many, the lack of a word says more


class Blend(TrackModel):
    """Each part is good at something else; see docs/training.md.

    A track's vector is a unit vector in the `Space`, with the sound's own directions beside it, and then its
    `Factors`. Scores also draw on the track's tags, which the index has.

    Args:
        k: the size of the largest aspect model, and of the space.
        linked_tags: the commonest tags, for the linear model. Its memory goes with the square.
        tags_weight: of the tags' own tf-idf against the space, in finding similar tracks.
    """

    answers = ("search", "similar", "annotate", "aspects")
    search_methods = ("likelihood",)
    reads = "tag"
    facts = ("mixture", "sound_worth", "usual_length", "rare_idf")

    space: Space  # with `links` and `neighbours`, if there are tags
    links: Links
    neighbours: Neighbours
    sound: Sound  # if there is any
    idf: Tensor  # (terms,)
    sound_labels: Tensor  # the terms that the sound is regressed on

    def __init__(
        self,
        k: int = 100,
        seed: int = 0,
        *,
        linked_tags: int = 2000,
        tags_weight: float = 0.45,
        max_passes: int = 200,
    ) -> None:
        super().__init__("idf", "sound_labels")
        self.k, self.seed = check_integer("k", k, 1, LARGEST_K), check_integer("seed", seed, 0, 2**32)
        self.linked_tags = check_integer("linked_tags", linked_tags, 1, 20_000)
        self.tags_weight = check_number("tags_weight", tags_weight, 0, 1)
        self.max_passes = check_integer("max_passes", max_passes, 1)
        self.mixture = [0.5, 0.25, 0.25]  # of the links, the space and the neighbours, in suggestions
        self.sound_worth = 1.0  # in tags
        self.audio_weight: float | None = None  # a fixed share for the sound, in place of that
        self.usual_length = self.rare_idf = 1.0

    @property
    def needs(self) -> Needs:
        return self.sound.needs if hasattr(self, "sound") else Needs()

    @property
    def deaf_to_tags(self) -> bool:
        """Whether it has tags and sound but no map between them, so that sound just finds similar tracks."""
        return hasattr(self, "space") and hasattr(self, "sound") and not hasattr(self.sound, "map")

    def transform(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Tensor:
        catalogue, size = catalogue.compact(), 1 << 15
        parts = (catalogue[start : start + size] for start in range(0, max(len(catalogue), 1), size))
        return torch.cat([self._vectors(part, vocabulary) for part in parts])

    def embed(self, vectors: Any) -> Tensor:
        return vectors[:, : -len(Factors._fields)]

    def word_components(self) -> Tensor:
        """Those of the largest aspect model."""
        return self.space.models[-1].components

    def tfidf(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Counts:
        """(tracks, the catalogue's own terms) on the CPU. Terms too rare for the vocabulary count most."""
        counts = as_counts(catalogue.term_counts(vocabulary.kind))
        weights = self.term_weights(catalogue.lexicon(vocabulary.kind).terms, vocabulary)
        strongest = torch.segment_reduce(counts.values, "max", offsets=counts.offsets, unsafe=True)
        return counts.with_values(
            (counts.values / counts.spread(strongest)).sqrt_() * weights[counts.columns]
        )

    def term_weights(self, terms: list[str], vocabulary: Vocabulary) -> Tensor:
        """The square of each term's idf."""
        numbers = np.array([vocabulary.numbers.get(term, -1) for term in terms], int)
        return torch.from_numpy(self._idf_or_rare[numbers]).square()

    def suggest(self, vectors: Tensor, catalogue: Catalogue, vocabulary: Vocabulary, own: Counts) -> Tensor:
        """(tracks, terms) each term's share of the tags that a track has yet to get."""
        experts, shares = self.experts(vectors, catalogue, vocabulary, own, self.mixture)
        return mixed(experts, self.mixture, shares)

    def experts(
        self, vectors: Tensor, catalogue: Catalogue, vocabulary: Vocabulary, own: Counts, wanted: list[float]
    ) -> tuple[Tensor, Tensor]:
        """The suggestions of the links, the space, the neighbours and any sound; and the sound's shares."""
        catalogue, own = catalogue.compact(), own.to(self.device)
        mapped = hasattr(self, "sound") and not self.deaf_to_tags
        if not hasattr(self, "_to_labels"):
            self._to_labels = self.links.holding(vocabulary, whole=vocabulary.kind != "words").to(self.device)
            self._tag_share = self.as_tensor(vocabulary.tag_share)
        raw = vocabulary.encode(catalogue, "raw")
        experts = vectors.new_zeros(3 + mapped, len(vectors), len(vocabulary))
        experts[0] = (
            self._to_labels @ (self.links.inputs(catalogue).to(self.device) @ self.links.weights).T
        ).T
        torch.mm(vectors[:, : self.space.to_words.shape[1]], self.space.to_words.T, out=experts[1]).mul_(
            self._tag_share
        )
        if wanted[2]:
            experts[2] = self.neighbours.predict(raw)
        shares = vectors.new_zeros(len(vectors))
        if mapped:
            scores, present = self.sound.read(catalogue)
            experts[3][:, self.sound_labels] = self.sound.map.predict(scores)[:, -len(self.sound_labels) :]
            shares = self._shares(catalogue, raw, present)[1]
        experts.clamp_(min=0)[:, own.row_ids(), own.columns] = 0
        return experts.div_(experts.sum(2, keepdim=True).clamp_(min=1e-20)), shares

    def _shares(self, catalogue: Catalogue, raw: Counts, heard: Tensor) -> tuple[Tensor, Tensor]:
        """(tracks,) the tags' and the sound's shares of the evidence."""
        tags = self.as_tensor(np.diff(catalogue.counts.indptr)) * (raw.lengths() > 0).to(self.device)
        sound = heard * self.sound_worth
        if self.audio_weight is not None:
            tags, sound = tags.sign() * (1 - self.audio_weight), heard * self.audio_weight
        total = (tags + sound).clamp(min=1e-20)
        return tags / total, sound / total

    def _vectors(self, catalogue: Catalogue, vocabulary: Vocabulary) -> Tensor:
        if not hasattr(self, "space"):
            scores, heard = self.sound.read(catalogue)
            vectors = on_sphere(self.sound.directions(scores))  # so that every cosine is positive
            return torch.nn.functional.pad(vectors * heard[:, None], (0, len(Factors._fields)))
        raw = vocabulary.encode(catalogue, "raw").to(self.device)
        vectors, of_tags = self.space.transform(vocabulary.weigh(raw), raw), (raw.lengths() > 0).float()
        if hasattr(self, "sound"):
            scores, heard = self.sound.read(catalogue)
            of_tags, of_sound = self._shares(catalogue, raw, heard)
            vectors *= of_tags[:, None]
            if not self.deaf_to_tags:
                vectors += self.sound.map.predict(scores)[:, : vectors.shape[1]] * of_sound[:, None]
            vectors = torch.cat(
                [vectors, self.sound.directions(scores) * (OWN_SOUND * of_sound.sqrt())[:, None]], dim=1
            )

        tfidf = self.tfidf(catalogue, vocabulary)
        inputs, lengths = (
            self.links.inputs(catalogue).row_sums(),
            tfidf.with_values(tfidf.values**2).row_sums().sqrt_(),
        )
        inputs, lengths = (torch.where(part > 0, 1 / part, 0).to(self.device) for part in (inputs, lengths))
        norms = vectors.norm(dim=1)
        openness = (norms > 0) / (1 + (raw.lengths() * of_tags.sign() / self.usual_length).square())
        factors = Factors(norms, of_tags * inputs, of_tags.sqrt() * lengths, openness)
        return torch.cat([normalize(vectors), torch.stack(factors, dim=1)], dim=1)

    @cached_property
    def _idf_or_rare(self) -> np.ndarray:
        return np.append(self.idf.cpu().numpy(), np.float32(self.rare_idf))


def mixed(experts: Tensor, mixture: list[float], shares: Tensor) -> Tensor:
    """The three experts on tags by their mixture, and then any sound by its share of each track."""
    scores = torch.einsum("e,etw->tw", experts.new_tensor(mixture), experts[:3])
    return scores if len(experts) == 3 else scores.lerp_(experts[3], shares[:, None])
