"""Finding tracks, by words or by another track."""

import logging
import re
from collections.abc import Iterable
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import torch

from mudsem_torch.data.text import Query
from mudsem_torch.errors import MudsemError
from mudsem_torch.library.asking import Asked, refuse, with_spellings
from mudsem_torch.library.explain import as_tracks, why
from mudsem_torch.library.top import Best, batches, best_positive, check_top

if TYPE_CHECKING:
    from mudsem_torch.library.library import Library

LONGEST_QUERY = 1000  # characters
_AVOIDED = re.compile(r"(?<=\s)-(\w\S*)")  # as in "jazz -piano"

log = logging.getLogger(__name__)


class Hit(NamedTuple):
    track: str
    score: float
    artist: str | None = None
    title: str | None = None
    why: str | None = None


class Found(NamedTuple):
    tracks: pa.Table  # the whole catalogue's
    best: Best
    reasons: list[str] | None

    def hits(self) -> list[Hit]:
        found, scores = self.tracks.take(self.best.items).to_pydict(), self.best.scores.tolist()
        return list(
            map(Hit, found["track"], scores, found["artist"], found["title"], self.reasons or repeat(None))
        )

    def table(self, queries: pa.Array) -> pa.Table:
        tracks, best, reasons = self
        columns = {"query": queries.take(best.queries), "rank": best.ranks}
        columns |= {"track": tracks["track"].take(best.items), "score": best.scores}
        known = [name for name in ("artist", "title") if tracks[name].null_count < len(tracks)]
        columns |= {name: tracks[name].take(best.items) for name in known}
        return pa.table(columns if reasons is None else columns | {"why": pa.array(reasons, pa.string())})


def find(
    library: "Library",
    texts: Iterable[str],
    top: int,
    strict: bool,
    *,
    without: str | Iterable[str] = (),
    explain: bool = False,
    audio_weight: float | None = None,
    method: str | None = None,
) -> tuple[list[str], Found]:
    """The queries that were understood, and their answers."""
    library.weights.require("search")
    check_top(top, len(texts := list(texts)), len(library))
    library, understood, queries, avoided = library.weighing_audio(audio_weight), [], [], []
    unwanted = _avoidable(library, [without] if isinstance(without, str) else without)
    for text in texts:
        try:
            queries.append(_understand(library, _AVOIDED.sub("", _checked(text))))
            avoided.append(unwanted + _avoidable(library, _AVOIDED.findall(text)))
            understood.append(text)
        except MudsemError as error:
            refuse(str(error), strict)
    ranker, reasons = library.ranker, None
    quick = ranker.best_matches(queries[0], top, method) if len(queries) == 1 and not avoided[0] else None
    runs = batches(len(queries), max(len(library), ranker.width))
    if any(own != unwanted for own in avoided):
        runs = (slice(at, at + 1) for at in range(len(queries)))
    best = quick or Best.join(
        [
            best_positive(ranker.search(queries[run], method, avoided[run.start]), top, run.start)
            for run in runs
        ]
    )
    if explain:
        asked = as_tracks([query.required + query.phrases for query in queries])
        reasons = why(library, best, asked, lambda other, at: other.ranker.relevance(queries[at], method))
    return understood, Found(library.index.catalogue.tracks, best, reasons)


def neighbours(library: "Library", asked: Asked, top: int, other_artists: bool, explain: bool) -> Found:
    check_top(top, len(asked.vectors), len(library))
    if other_artists:
        artists = torch.as_tensor(library.index.catalogue.groups("artist"), device=library.model.device)
        if asked.rows is None:
            raise MudsemError("leaving the artist out works for indexed tracks, whose artists are known")
        if artists.max() < 0:
            raise MudsemError("the catalogue names no artists. Train with a tracks table that has them")

    def likeness(within: "Library", run: slice) -> torch.Tensor:
        return within.ranker.similarity(asked.vectors[run], asked.catalogue[run])

    parts = []
    for run in batches(len(asked.vectors), max(len(library), library.ranker.width)):
        scores = likeness(library, run)
        if asked.rows is not None:
            scores[np.arange(len(scores)), asked.rows[run]] = 0
            if other_artists:
                own = artists[asked.rows[run]][:, None]
                scores.masked_fill_((own == artists) & (own >= 0), 0)
        parts.append(best_positive(scores, top, run.start))
    best, reasons = Best.join(parts), None
    if explain:
        reasons = why(library, best, asked.catalogue, lambda other, at: likeness(other, slice(at, at + 1))[0])
    return Found(library.index.catalogue.tracks, best, reasons)


def _avoidable(library: "Library", texts: Iterable[str]) -> list[Query]:
    """A word that no track has is already avoided."""
    queries = []
    for text in map(_checked, texts):
        try:
            queries.append(_understand(library, text))
        except MudsemError as error:
            log.warning("there is nothing to avoid: %s", error)
    return queries


def _checked(text: object) -> str:
    if not isinstance(text, str) or len(text) > LONGEST_QUERY:
        raise MudsemError(f"a query is text of at most {LONGEST_QUERY:,} characters, not {str(text)[:40]!r}")
    return text


def _understand(library: "Library", text: str) -> Query:
    query = library.ranker.parse(text)
    unknown = with_spellings(query.unknown, library.index.postings.terms)
    if not query.required:
        cause = f"no track is tagged {unknown}" if unknown else "it has no word to search for"
        raise MudsemError(f"cannot search for {text!r}: {cause}")
    if unknown:
        log.warning("searching for %r without %s, which no track is tagged with", text, unknown)
    return query
