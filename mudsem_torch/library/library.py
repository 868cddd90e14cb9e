"""The queries. Each has a form for one question, and a form for many that returns an Arrow table."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mudsem_torch.blend.model import Blend
from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.data.split import PARTS
from mudsem_torch.devices import Device, choose_device
from mudsem_torch.errors import (
    LARGEST_TOP,
    MudsemError,
    check_choice,
    check_integer,
    check_keys,
    check_number,
)
from mudsem_torch.library import storage
from mudsem_torch.library.asking import NEW_TRACK, Asked, Tracks, ask, many, new_track, refuse_unmapped
from mudsem_torch.library.blend_ranker import BlendRanker
from mudsem_torch.library.edits import Added, with_tracks, without_tracks
from mudsem_torch.library.export import term_vectors, track_vectors
from mudsem_torch.library.finding import Hit, find, neighbours
from mudsem_torch.library.index import Index, Postings
from mudsem_torch.library.ranker import Ranker
from mudsem_torch.library.registry import AnyModel
from mudsem_torch.library.tagger import Tagger
from mudsem_torch.library.top import Best, batches, best_positive, check_top
from mudsem_torch.library.weights import Weights
from mudsem_torch.mood.base import MoodModel


class Label(NamedTuple):
    tag: str
    score: float


class Library:
    """A fitted model and its index. Make one with `train` or `load`.

    An answer holds only what there is evidence for, so it can be shorter than `top`. Where a single query
    raises an error because nothing is known of its words or its track, a batch logs a warning and goes on,
    unless it is `strict`.
    """

    audio_weight: float | None = None  # see `weighing_audio`
    _reweighed: "tuple[float, Library] | None"

    def __init__(self, weights: Weights, index: Index) -> None:
        self.weights, self.tagger = weights, Tagger(weights)
        self._use(index)

    @classmethod
    def of(
        cls,
        weights: Weights,
        catalogue: Catalogue,
        parts: np.ndarray | None = None,
        postings: Postings | None = None,
    ) -> "Library":
        """Fold a catalogue in and index it. Its `postings` may be at hand."""
        parts = np.zeros(len(catalogue), np.int8) if parts is None else parts
        catalogue.term_counts(kind := weights.vocabulary.kind)  # once, for both threads
        with ThreadPoolExecutor(1) as pool:
            listing = pool.submit(lambda: postings or Postings.of(catalogue, kind))
            return cls(weights, Index(catalogue, parts, weights.fold_in(catalogue), listing.result()))

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"Library({self.weights.name}, {len(self):,} tracks, {len(self.weights.vocabulary):,} terms)"

    @property
    def model(self) -> AnyModel:
        return self.weights.model

    @property
    def tracks(self) -> pa.Table:
        """Every track, with its details, its part of the split, and whether the model has evidence for it."""
        table = self.index.catalogue.tracks.append_column("split", pa.array(PARTS).take(self.index.parts))
        return table.append_column("evidence", pa.array(self.index.evidence.cpu().numpy()))

    def save(self, run: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Write `run/model`. A model that is already there stays, unless `replace` is true."""
        folder = Path(run).expanduser() / "model"
        with storage.writing(folder):
            if (folder / storage.MANIFEST).exists() and not replace:
                raise MudsemError(
                    f"{run} already holds a model. Save to another folder, or pass replace=True"
                )
            storage.write(folder, self.weights, self.index)

    def add(self, tracks: Catalogue) -> Added:
        """Fold new or changed tracks in. What is given of a track takes the place of what it had.

        This changes the library in memory; to change a saved one, see `editing`.
        """
        index, added = with_tracks(self.weights, self.index, tracks)
        self._use(index)
        return added

    def remove(self, tracks: Iterable[str]) -> int:
        """Take tracks out, and return how many. If one is unknown, none is removed."""
        rows = list({self.index.catalogue.row_of(track) for track in many("tracks", tracks)})
        self._use(without_tracks(self.weights, self.index, rows))
        return len(rows)

    def export(self, what: str | None = None) -> pa.Table:
        """The vectors of the "tracks" or of the "terms", or the "moods". By default any moods."""
        what = what or ("moods" if "mood" in self.weights.answers else "tracks")
        if check_choice("what", what, ("tracks", "terms", "moods")) == "moods":
            return self.mood_many()
        return (
            track_vectors(self.weights, self.index)
            if what == "tracks"
            else term_vectors(self.weights, self.index)
        )

    def weighing_audio(self, weight: float | None) -> "Library":
        """The same library, in which the sound has this share, from 0 to 1, of the evidence for a track.

        The index is folded in again, which takes about as long as it did after training. The last is kept.
        """
        if weight is None:
            return self
        if self._reweighed is None or self._reweighed[0] != weight:
            weights = self.weights.weighing_audio(check_number("audio_weight", weight, 0, 1))
            index = replace(self.index, vectors=weights.fold_in(self.index.catalogue))
            self._reweighed = weight, Library(weights, index)
            self._reweighed[1].audio_weight = weight
        return self._reweighed[1]

    def search(self, query: str, top: int = 10, **options: Any) -> list[Hit]:
        """Tracks for some words. Those that have them all come first, and score 1 or more.

        The options are those of `search_many`.
        """
        return find(self, [query], top, strict=True, **options)[1].hits()

    def search_many(
        self, queries: Iterable[str], top: int = 10, *, strict: bool = False, **options: Any
    ) -> pa.Table:
        """query, rank, track, score, and artist and title where the catalogue has them.

        Options:
            without: words or tags. Tracks with one are left out, and those likely to have one put back.
            explain: add "why": the tags and the aspect that made each hit.
            audio_weight: see `weighing_audio`.
            method: see `Ranker.search`.
        """
        texts, found = find(self, many("queries", queries), top, strict, **options)
        return found.table(pa.array(texts, pa.string()))

    def similar(
        self,
        track: str | None = None,
        top: int = 10,
        *,
        other_artists: bool = False,
        explain: bool = False,
        audio_weight: float | None = None,
        **new: Any,
    ) -> list[Hit]:
        """The tracks most like one in the index, never itself, or like a new one; see `annotate`."""
        self.weights.require("similar")
        library = self.weighing_audio(audio_weight)
        return neighbours(
            library, library._ask(self.one(track, new), True), top, other_artists, explain
        ).hits()

    def similar_many(
        self,
        tracks: Tracks = None,
        top: int = 10,
        *,
        other_artists: bool = False,
        explain: bool = False,
        audio_weight: float | None = None,
        strict: bool = False,
    ) -> pa.Table:
        """The columns of `search_many`: for some indexed tracks, for all, or for a catalogue of new ones."""
        self.weights.require("similar")
        library = self.weighing_audio(audio_weight)
        asked = library._ask(tracks, strict)
        return neighbours(library, asked, top, other_artists, explain).table(asked.catalogue.tracks["track"])

    def annotate(self, track: str | None = None, top: int = 10, **new: Any) -> list[Label]:
        """Suggest tags for a track, leaving its own out.

        In place of an indexed `track`, describe a new one by any of `tags=` (a list, or a mapping to counts),
        `audio=` (a file) and `features=` (a mapping, or the values in the order of training).
        """
        self.weights.require("annotate")
        table = self.annotate_many(self.one(track, new), top, strict=True)
        return list(map(Label, table["tag"].to_pylist(), table["score"].to_pylist()))

    def annotate_many(self, tracks: Tracks = None, top: int = 10, *, strict: bool = False) -> pa.Table:
        """track, rank, tag, score: for some indexed tracks, for all, or for a catalogue of new ones."""
        self.weights.require("annotate")
        vocabulary, (catalogue, vectors, _) = self.weights.vocabulary, self._ask(tracks, strict)
        check_top(top, len(catalogue), len(vocabulary))
        ids, runs = catalogue.tracks["track"], batches(len(catalogue), max(4 * len(vocabulary), 20_000))
        best = Best.join(
            [best_positive(self.tagger.scores(vectors[run], catalogue[run]), top, run.start) for run in runs]
        )
        if isinstance(self.model, Blend) and self.model.deaf_to_tags:
            refuse_unmapped(catalogue, best.queries, strict)
        tags = pa.array([vocabulary.labels[term] for term in best.items.tolist()], pa.string())
        return pa.table(
            {"track": ids.take(best.queries), "rank": best.ranks, "tag": tags, "score": best.scores}
        )

    def mood(
        self, track: str | None = None, *, terms: Iterable[str] = (), **new: Any
    ) -> dict[str, float | None]:
        """The mood of an indexed track or a new one (see `annotate`): None on every scale, with no evidence.

        `terms` asks for the weights of some mood words too. `scales` says what the numbers mean.
        """
        self.weights.require("mood")
        return self.mood_many(self.one(track, new), terms=terms).drop("track").to_pylist()[0]

    def mood_many(self, tracks: Tracks = None, *, terms: Iterable[str] = ()) -> pa.Table:
        """track, the scales, and then the terms: for some indexed tracks, for all, or for new ones."""
        self.weights.require("mood")
        terms = [term for term in dict.fromkeys(many("terms", terms)) if term not in self.scales]
        asked = ask(self.weights, self.index, tracks, strict=False, may_all_lack=True)
        assert isinstance(self.model, MoodModel)
        values = self.model.read_out(asked.vectors, terms).T.cpu().numpy()
        columns = [
            asked.catalogue.tracks["track"],
            *(pa.array(column, mask=np.isnan(column)) for column in values),
        ]
        return pa.table(columns, names=["track", *self.scales, *terms])

    @property
    def scales(self) -> dict[str, str]:
        """The columns of `mood`, and the units of each."""
        self.weights.require("mood")
        assert isinstance(self.model, MoodModel)
        return self.model.scales

    def aspects(self, top: int = 10) -> pa.Table:
        """aspect, rank, term, probability: the likeliest terms of each aspect, which count from 0."""
        self.weights.require("aspects")
        best = best_positive(self.model.word_shares().T, check_integer("top", top, 1, LARGEST_TOP))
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

    def _use(self, index: Index) -> None:
        self.index = index
        self.ranker = (BlendRanker if isinstance(self.model, Blend) else Ranker)(self.weights, index)
        self._reweighed = None

    def _ask(self, tracks: Tracks, strict: bool) -> Asked:
        return ask(self.weights, self.index, tracks, strict)

    def one(self, track: str | None, new: Mapping[str, Any]) -> Tracks:
        """An indexed track or a new one, in the form that the `_many` methods take."""
        given = {
            key: value for key, value in check_keys("argument", new, NEW_TRACK).items() if value is not None
        }
        if (track is None) != bool(given):
            raise MudsemError(f"give either a track, or a new one's {', '.join(NEW_TRACK)}")
        return [track] if track is not None else new_track(self.weights, **given)


def load(run: str | os.PathLike[str], device: Device = "cpu") -> Library:
    """Open a run folder, or the `model/` inside it."""
    return Library(*storage.read(Path(run).expanduser(), choose_device(device)))


@contextmanager
def editing(run: str | os.PathLike[str], device: Device = "cpu") -> Iterator[Library]:
    """Open a run to `add` and `remove`, and save the result if the block succeeds. Other writers wait."""
    folder = storage.find_model(Path(run).expanduser())
    with storage.writing(folder):
        library = load(folder, device)
        yield library
        storage.write(folder, None, library.index)
