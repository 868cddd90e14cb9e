"""The page's map: a point for each track, and words to find one's way by (after Levy 2012, section 6.5)."""

from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc
import torch

from mudsem_torch.counts import Counts
from mudsem_torch.data.text import tag_key
from mudsem_torch.library import Library
from mudsem_torch.library.explain import as_tracks
from mudsem_torch.models.lsa import LSA, leading_axes
from mudsem_torch.mood.from_tags import TagMood

WORDS, SAMPLE = 150, 20_000


class Atlas:
    """With a mood model the axes are its first two scales; without, the tracks' two principal components."""

    def __init__(self, library: Library, moods: Library | None) -> None:
        self.library, self.moods = library, moods
        self.axes = list(moods.scales)[:2] if moods and len(moods.scales) > 1 else None

    @cached_property
    def points(self) -> np.ndarray:
        """(tracks, 2) float32, with NaN for a track that has no place."""
        if self.moods is None or self.axes is None:
            return self._semantic_points()
        model: Any = self.moods.model
        values = model.read_out(self.moods.index.vectors)[:, :2].cpu().numpy()
        ids = (library.index.catalogue.tracks["track"] for library in (self.library, self.moods))
        return np.r_[values, np.full((1, 2), np.nan, np.float32)][pc.index_in(*ids).fill_null(-1).to_numpy()]

    @cached_property
    def words(self) -> list[dict[str, Any]]:
        """From the commonest down: mood words at their own places, or tags amid their tracks."""
        if self.moods and self.axes and isinstance(model := self.moods.model, TagMood):
            uses = model.terms.count(self.moods.index.catalogue).rows_per_column()
            names = [
                model.act.terms[term] for term in uses.argsort(descending=True, stable=True)[:WORDS].tolist()
            ]
            places = (
                model.read_out(self.moods.weights.fold_in(as_tracks([[name] for name in names])))[:, :2]
                .cpu()
                .numpy()
            )
        else:
            catalogue, known = self.library.index.catalogue, np.isfinite(self.points[:, 0])
            sums = catalogue.counts.sign().T @ np.c_[np.nan_to_num(self.points), known]
            commonest = np.argsort(-sums[:, 2], kind="stable")[: min(WORDS, np.count_nonzero(sums[:, 2]))]
            names, places = (
                [catalogue.tags[tag] for tag in commonest],
                sums[commonest, :2] / sums[commonest, 2:],
            )
        return [
            {"word": name, "x": x, "y": y}
            for name, (x, y) in zip(names, places.tolist(), strict=True)
            if np.isfinite(x)
        ]

    def within(self, left: float, bottom: float, right: float, top: float) -> np.ndarray:
        """The rows of the tracks in a box, from its centre out."""
        x, y = self.points.T
        rows = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
        distances = np.square(self.points[rows] - [(left + right) / 2, (bottom + top) / 2]).sum(1)
        return rows[distances.argsort(kind="stable")]

    def completions(self, text: str, top: int) -> list[dict[str, Any]]:
        """The commonest terms that begin with the text."""
        postings, key = self.library.index.postings, tag_key(text)
        start, stop = (bisect_left(postings.terms, bound) for bound in (key, key + "\U0010ffff"))
        uses = np.diff(postings.offsets[start : stop + 1])
        return [
            {"term": postings.terms[start + at], "tracks": int(uses[at])}
            for at in np.argsort(-uses, kind="stable")[:top]
        ]

    def _semantic_points(self) -> np.ndarray:
        index = self.library.index
        vectors, known = self.library.model.embed(index.vectors), index.evidence.nonzero().squeeze(1)
        sample = known[:: len(known) // SAMPLE + 1]
        if len(known) == 0:
            return np.full((len(index), 2), np.nan, np.float32)
        if isinstance(vectors, Counts):
            vectors = torch.nn.functional.normalize(LSA(16).fit(vectors[sample]).transform(vectors))
        axes = torch.nn.functional.pad(leading_axes(vectors[sample] - vectors[sample].mean(0), 2), (0, 1))[
            :, :2
        ]
        return (vectors @ axes).masked_fill_(~index.evidence[:, None], torch.nan).cpu().numpy()
