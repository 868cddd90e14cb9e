"""A catalogue: tracks, what is known of them, and their tags as the listeners gave them."""

import hashlib
import zlib
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mudsem_torch.data.measures import Measures
from mudsem_torch.data.text import as_texts, clean, numbered, tag_key, terms_of
from mudsem_torch.errors import MudsemError, UnknownTrack

DETAILS = ("artist", "title", "genre", "path")


class Lexicon(NamedTuple):
    """Every term in a catalogue's tags."""

    terms: list[str]
    in_tag: sparse.csr_array  # (tags, terms) 1 where the tag holds the term
    whole: np.ndarray  # (terms,) the tag that is just this term, or -1


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Tracks are in order of id, so that the order of a file's rows changes nothing."""

    tracks: pa.Table  # "track", then DETAILS, null where unknown; "audio_status" once the files are read
    tags: list[str]  # the commonest spelling of each
    counts: sparse.csr_array  # (tracks, tags)
    generated: bool = False
    measures: Mapping[str, Measures] = field(default_factory=dict)  # features, ratings; see `audio.listen`
    _of_tags: dict[str, Any] = field(default_factory=dict)  # shared with selections
    _derived: dict[str, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.tracks.num_rows

    def __repr__(self) -> str:
        return f"Catalogue({len(self):,} tracks, {len(self.tags):,} tags, {self.counts.nnz:,} taggings)"

    @property
    def has_audio(self) -> bool:
        return self.tracks["path"].null_count < len(self)

    @property
    def has_sound(self) -> bool:
        """Whether there is audio, or features that stand for it."""
        return self.has_audio or "features" in self.measures

    def tagged(self) -> np.ndarray:
        """(tracks,) true where a track has a tag."""
        return np.diff(self.counts.indptr) > 0

    def heard(self) -> np.ndarray:
        """(tracks,) true where a track's sound has been measured."""
        present = [measures.present for name, measures in self.measures.items() if name != "ratings"]
        return np.any([np.zeros(len(self), bool), *present], axis=0)

    def row_of(self, track: str) -> int:
        if not isinstance(track, str):
            raise MudsemError(f"track ids are text: pass {str(track)!r}, not {track!r}")
        ids, track = self.tracks["track"], clean(track)
        row = bisect_left(ids, track, key=lambda other: other.as_py())
        if row == len(ids) or ids[row].as_py() != track:
            beside = ", ".join(map(repr, ids[max(row - 1, 0) : row + 1].to_pylist()))
            raise UnknownTrack(f"there is no track {track!r} in the catalogue, whose ids look like {beside}")
        return row

    def groups(self, detail: str) -> np.ndarray:
        """(tracks,) a number for each artist or genre, however it is spelt; -1 where it is unknown."""
        if detail not in self._derived:
            coded = self.tracks[detail].combine_chunks().dictionary_encode()
            keys = [tag_key(name) for name in coded.dictionary.to_pylist()]
            numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
            codes = coded.indices.fill_null(-1).to_numpy()
            self._derived[detail] = np.array([*(numbers[key] for key in keys), -1])[codes]
        return self._derived[detail]

    @property
    def keys(self) -> list[str]:
        """Each tag's `tag_key`. They ascend."""
        if "keys" not in self._of_tags:
            self._of_tags["keys"] = [tag_key(tag) for tag in self.tags]
        return self._of_tags["keys"]

    def lexicon(self, kind: str) -> Lexicon:
        if kind not in self._of_tags:
            keys = self.keys
            found, ends = [], [0]
            for key in keys:
                found += terms_of(key, kind)
                ends.append(len(found))
            terms, columns = numbered(as_texts(found))
            offsets = np.array(ends, np.int32)
            in_tag = sparse.csr_array(
                (np.ones(len(columns), np.float32), columns, offsets), (len(keys), len(terms))
            )
            whole = pc.index_in(terms, as_texts(keys)).fill_null(-1).to_numpy().astype(int)
            self._of_tags[kind] = Lexicon(terms.to_pylist(), in_tag, whole)
        return self._of_tags[kind]

    def term_counts(self, kind: str) -> sparse.csr_array:
        """(tracks, the lexicon's terms): each term's count, summed over the tags that hold it (Eq. 2.2)."""
        if kind not in self._derived:
            self._derived[kind] = self.counts @ self.lexicon(kind).in_tag
            self._derived[kind].sort_indices()
        return self._derived[kind]

    def term_lengths(self, kind: str) -> np.ndarray:
        """(tracks,) how many distinct terms each has."""
        return np.diff(self.term_counts(kind).indptr)

    def tracks_per_term(self, kind: str, rows: np.ndarray) -> np.ndarray:
        """(the lexicon's terms,) how many of the tracks at `rows` have each."""
        return rows_per_column(self.term_counts(kind), rows)

    def select(self, rows: np.ndarray) -> "Catalogue":
        """The tracks at some rows, which must ascend if `row_of` is to work."""
        measures = {name: measures.select(rows) for name, measures in self.measures.items()}
        return replace(self, tracks=self.tracks.take(rows), counts=self.counts[rows], measures=measures)

    def __getitem__(self, run: slice) -> "Catalogue":
        rows = range(len(self))[run]
        return self if len(rows) == len(self) else self.select(np.array(rows, int))

    def compact(self) -> "Catalogue":
        """Without the tags that none of these tracks has, if that saves work: a few tracks need few terms."""
        if self.counts.nnz > len(self.tags) // 2:
            return self
        if "compact" not in self._derived:
            self._derived["compact"] = self.without_unused_tags()
        return self._derived["compact"]

    def without_unused_tags(self) -> "Catalogue":
        used = np.zeros(len(self.tags), bool)
        used[self.counts.indices] = True
        kept, numbers = np.flatnonzero(used), np.empty(len(self.tags), np.int32)
        numbers[kept] = np.arange(len(kept))
        entries = self.counts.data, numbers[self.counts.indices], self.counts.indptr
        return self.with_tags(
            [self.tags[tag] for tag in kept.tolist()], sparse.csr_array(entries, (len(self), len(kept)))
        )

    def with_tags(self, tags: list[str], counts: sparse.csr_array) -> "Catalogue":
        """The same tracks with other tags."""
        return replace(self, tags=tags, counts=counts, _of_tags=self._of_tags if tags is self.tags else {})

    def digests(self) -> np.ndarray:
        """(tracks,) a checksum of each id, by which a track can be known again without being named."""
        return np.array([zlib.crc32(track.encode()) for track in self.tracks["track"].to_pylist()], np.int64)

    def hashes(self) -> dict[str, str]:
        """Digests of the content, which stay the same when a file is merely saved in another form."""
        tracks = hashlib.sha256()
        for column in ("track", "artist", "genre"):
            tracks.update("\0".join(self.tracks[column].fill_null("").to_pylist()).encode())
        tags = hashlib.sha256("\0".join(self.tags).encode())
        tags.update(self.counts.indptr.astype(np.int64))
        tags.update(self.counts.indices.astype(np.int32, copy=False))
        tags.update(self.counts.data)
        hashes = {"tracks": tracks, "tags": tags}
        for name in sorted(self.measures.keys() & {"features", "ratings"}):
            hashes[name] = hashlib.sha256(self.measures[name].offsets.astype(np.int64).data)
            hashes[name].update(np.ascontiguousarray(self.measures[name].values).data)
        if self.has_audio:
            paths = map(Path, self.tracks["path"].drop_null().to_pylist())
            sizes = [(path.name, path.is_file() and path.stat().st_size) for path in paths]
            hashes["audio files"] = hashlib.sha256(repr(sizes).encode())
        return {name: digest.hexdigest() for name, digest in hashes.items()}


def rows_per_column(matrix: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    chosen = np.zeros(matrix.shape[0], np.float32)
    chosen[rows] = 1
    return chosen @ occurrences(matrix)


def occurrences(matrix: sparse.csr_array) -> sparse.csr_array:
    """Ones in place of the counts."""
    return sparse.csr_array((np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
