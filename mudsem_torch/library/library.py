"""The queries. Each has a form for one question, and a form for many that returns an Arrow table."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import PARTS
from mudsem_torch.data.tags_table import one_track
from mudsem_torch.data.text import Query, tag_key
from mudsem_torch.devices import Device, choose_device
from mudsem_torch.errors import MudsemError, check_integer, near_spellings, some
from mudsem_torch.library import storage
from mudsem_torch.library.index import Index, Postings, has_evidence
from mudsem_torch.library.ranker import Ranker
from mudsem_torch.library.tagger import Tagger
from mudsem_torch.library.top import Best, batches, best_positive
from mudsem_torch.library.weights import Weights
from mudsem_torch.models.base import Model

LONGEST_QUERY = 1000  # characters

log = logging.getLogger(__name__)


class Hit(NamedTuple):
    track: str
    score: float
    artist: str | None = None
    title: str | None = None


class Label(NamedTuple):
    tag: str
    score: float


class Library:
    """A fitted model and its index. Make one with `train` or `load`.

    An answer holds only what there is evidence for, so it can be shorter than `top`. Where a single query
    raises an error because nothing is known of its words or its track, a batch logs a warning and goes on,
    unless it is `strict`.
    """

    def __init__(self, weights: Weights, index: Index) -> None:
        self.weights, self.index = weights, index
        self.ranker, self.tagger = Ranker(weights, index), Tagger(weights)

    @classmethod
    def of(cls, weights: Weights, catalogue: Catalogue, parts: np.ndarray | None = None) -> "Library":
        """Fold a catalogue in and index it."""
        parts = np.zeros(len(catalogue), np.int8) if parts is None else parts
        postings = Postings.of(catalogue, weights.vocabulary.kind)
        return cls(weights, Index(catalogue, parts, weights.fold_in(catalogue), postings))

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"Library({self.weights.name}, {len(self):,} tracks, {len(self.weights.vocabulary):,} terms)"

    @property
    def model(self) -> Model:
        return self.weights.model

    @property
    def tracks(self) -> pa.Table:
        """Every track, with its details, its part of the split, and whether the model has evidence for it."""
        table = self.index.catalogue.tracks.append_column("split", pa.array(PARTS).take(self.index.parts))
        return table.append_column("evidence", pa.array(self.index.evidence.cpu().numpy()))

    def save(self, run: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Write `run/model`. A model that is already there stays, unless `replace` is true."""
        storage.save(Path(run).expanduser(), self.weights, self.index, replace)

    def search(self, query: str, top: int = 10, *, method: str | None = None) -> list[Hit]:
        """Tracks for some words. Those that have them all come first, and score 1 or more."""
        self.weights.require("search")
        return self._hits(self._search([self._understand(query)], top, method))

    def search_many(
        self, queries: Iterable[str], top: int = 10, *, method: str | None = None, strict: bool = False
    ) -> pa.Table:
        """query, rank, track, score, and artist and title where the catalogue has them."""
        self.weights.require("search")
        texts, understood = [], []
        for text in _many("queries", queries):
            try:
                understood.append(self._understand(text))
                texts.append(text)
            except MudsemError as error:
                _refuse(str(error), strict)
        return self._hit_table(self._search(understood, top, method), pa.array(texts, pa.string()))

    def similar(self, track: str, top: int = 10, *, other_artists: bool = False) -> list[Hit]:
        """The tracks most like one in the index, never the track itself."""
        return self._hits(self._similar(self._rows([track]), top, other_artists, strict=True))

    def similar_many(
        self,
        tracks: Iterable[str] | None = None,
        top: int = 10,
        *,
        other_artists: bool = False,
        strict: bool = False,
    ) -> pa.Table:
        """The columns of `search_many`, for some tracks or for all."""
        rows = self._rows(tracks)
        best = self._similar(rows, top, other_artists, strict)
        return self._hit_table(best, self.index.catalogue.tracks["track"].take(rows))

    def annotate(
        self,
        track: str | None = None,
        top: int = 10,
        *,
        tags: Mapping[str, float] | Iterable[str] | None = None,
    ) -> list[Label]:
        """Suggest tags for a track in the index, or for a new one with these `tags`. Its own are left out."""
        if (track is None) == (tags is None):
            raise MudsemError("annotate takes either a track or its tags")
        table = self.annotate_many(one_track(tags) if track is None else [track], top, strict=True)
        return list(map(Label, table["tag"].to_pylist(), table["score"].to_pylist()))

    def annotate_many(
        self, tracks: Iterable[str] | Catalogue | None = None, top: int = 10, *, strict: bool = False
    ) -> pa.Table:
        """track, rank, tag, score: for some indexed tracks, for all, or for a catalogue of new ones."""
        self.weights.require("annotate")
        check_integer("top", top, 1)
        vocabulary = self.weights.vocabulary
        if isinstance(tracks, Catalogue):
            catalogue, vectors = tracks, self.weights.fold_in(tracks)
            if unknown := vocabulary.unknown_tags(catalogue):
                message = f"the model does not know {_with_spellings(unknown, vocabulary.terms)}"
                if not has_evidence(vectors).any():
                    raise MudsemError(f"there is no evidence: {message}")
                log.warning("%s", message)
        else:
            rows = self._rows(tracks)
            catalogue, vectors = self.index.catalogue.select(rows), self.index.vectors[rows]
        ids, own = catalogue.tracks["track"], vocabulary.own_labels(catalogue)
        _check_evidence(ids, has_evidence(vectors), strict)
        runs = batches(len(catalogue), own.width)
        best = Best.join(
            [best_positive(self.tagger.scores(vectors[run], own[run]), top, run.start) for run in runs]
        )
        tags = pa.array([vocabulary.labels[term] for term in best.items.tolist()], pa.string())
        return pa.table(
            {"track": ids.take(best.queries), "rank": best.ranks, "tag": tags, "score": best.scores}
        )

    def aspects(self, top: int = 10) -> pa.Table:
        """aspect, rank, term, probability: the likeliest terms of each aspect, which count from 0."""
        self.weights.require("aspects")
        best = best_positive(self.model.word_shares().T, check_integer("top", top, 1))
        terms = pa.array(self.weights.vocabulary.labels).take(best.items)
        return pa.table(
            {"aspect": best.queries, "rank": best.ranks, "term": terms, "probability": best.scores}
        )

    def top_terms(self, top: int = 10) -> dict[int, list[str]]:
        """The terms of `aspects`, as a list for each aspect."""
        terms: dict[int, list[str]] = {}
        for row in self.aspects(top).to_pylist():
            terms.setdefault(row["aspect"], []).append(row["term"])
        return terms

    def _understand(self, text: str) -> Query:
        if not isinstance(text, str) or len(text) > LONGEST_QUERY:
            raise MudsemError(
                f"a query is text of at most {LONGEST_QUERY:,} characters, not {str(text)[:40]!r}"
            )
        query = self.ranker.parse(text)
        unknown = _with_spellings(query.unknown, self.index.postings.terms)
        if not query.required:
            cause = f"no track is tagged {unknown}" if unknown else "it has no word to search for"
            raise MudsemError(f"cannot search for {text!r}: {cause}")
        if unknown:
            log.warning("searching for %r without %s, which no track is tagged with", text, unknown)
        return query

    def _search(self, queries: Sequence[Query], top: int, method: str | None) -> Best:
        check_integer("top", top, 1)
        runs = batches(len(queries), max(len(self), len(self.weights.vocabulary)))
        return Best.join(
            [best_positive(self.ranker.search(queries[run], method), top, run.start) for run in runs]
        )

    def _similar(self, rows: np.ndarray, top: int, other_artists: bool, strict: bool) -> Best:
        self.weights.require("similar")
        check_integer("top", top, 1)
        vectors = self.index.vectors[rows]
        _check_evidence(self.index.catalogue.tracks["track"].take(rows), has_evidence(vectors), strict)
        if other_artists:
            artists = torch.as_tensor(self.index.catalogue.groups("artist"), device=self.model.device)
            if artists.max() < 0:
                raise MudsemError("the catalogue names no artists. Train with a tracks table that has them")
        parts = []
        for run in batches(len(rows), max(len(self), len(self.weights.vocabulary))):
            scores = self.ranker.similarity(vectors[run])
            scores[np.arange(len(scores)), rows[run]] = 0
            if other_artists:
                own = artists[rows[run]][:, None]
                scores.masked_fill_((own == artists) & (own >= 0), 0)
            parts.append(best_positive(scores, top, run.start))
        return Best.join(parts)

    def _rows(self, tracks: Iterable[str] | None) -> np.ndarray:
        if tracks is None:
            return np.arange(len(self))
        return np.array([self.index.catalogue.row_of(track) for track in _many("tracks", tracks)], dtype=int)

    def _hits(self, best: Best) -> list[Hit]:
        found = self.index.catalogue.tracks.take(best.items).to_pydict()
        return list(map(Hit, found["track"], best.scores.tolist(), found["artist"], found["title"]))

    def _hit_table(self, best: Best, queries: pa.Array) -> pa.Table:
        tracks = self.index.catalogue.tracks
        columns = {"query": queries.take(best.queries), "rank": best.ranks}
        columns |= {"track": tracks["track"].take(best.items), "score": best.scores}
        known = [name for name in ("artist", "title") if tracks[name].null_count < len(self)]
        return pa.table(columns | {name: tracks[name].take(best.items) for name in known})


def load(run: str | os.PathLike[str], device: Device = "cpu") -> Library:
    """Open a run folder, or the `model/` inside it."""
    return Library(*storage.read(Path(run).expanduser(), choose_device(device)))


def _many(name: str, values: Iterable[str]) -> Iterable[str]:
    if isinstance(values, str):
        raise MudsemError(f"{name} must be a list of texts, not the one text {values!r}")
    return values


def _with_spellings(unknown: list[str], known: list[str]) -> str:
    named = ", ".join(f"{word!r}{near_spellings(tag_key(word), known)}" for word in unknown[:5])
    return named + (f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else "")


def _check_evidence(ids: pa.Array, evidence: torch.Tensor, strict: bool) -> None:
    if without := ids.filter((~evidence).cpu().numpy()).to_pylist():
        _refuse(f"there is no evidence for track {some(without)}: no tag that the model knows", strict)


def _refuse(message: str, strict: bool) -> None:
    if strict:
        raise MudsemError(message)
    log.warning("%s", message)
