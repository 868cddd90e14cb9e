"""The Million Song Dataset's Last.fm tags: one JSON file a track, loose or in archives."""

import json
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath

from mudsem_torch.data.building import Source, Taggings
from mudsem_torch.data.opening import check_expansion, read_bytes
from mudsem_torch.data.text import clean
from mudsem_torch.errors import MudsemError

_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")


def read_lastfm(roots: list[Path]) -> Source:
    """Last.fm rounds its 0-100 counts down, so each gains 1 (Levy 2012, Eq. 2.2)."""
    tagged, artists, titles = {}, {}, {}
    for name, data in (file for root in roots for file in _json_files(root)):
        try:
            record = json.loads(data)
            track = clean(record["track_id"])
            tagged[track] = [(str(tag), float(count) + 1) for tag, count in record["tags"]]
            artists[track], titles[track] = (clean(record.get(key) or "") for key in ("artist", "title"))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise MudsemError(
                f"{name} is not a Last.fm track with 'track_id' and 'tags': {error!r}"
            ) from None
        for tag, count in tagged[track]:
            if not 1 <= count <= 101:
                raise MudsemError(
                    f"{name}: the count of {tag!r} is {count - 1:g}, but Last.fm's run from 0 to 100"
                )
    if not tagged:
        raise MudsemError(f"there are no Last.fm JSON files in {', '.join(map(str, roots))}")
    return Source([Taggings.from_lists(tagged)], {"artist": artists, "title": titles}, [])


def _json_files(root: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
        try:
            if _is_track(path.name):
                yield str(path), read_bytes(path)
            elif path.name.endswith(_ARCHIVES):
                packed, unpacked = path.stat().st_size, 0
                for name, size, read in _members(path):
                    check_expansion(path, packed, unpacked := unpacked + size)
                    if _is_track(name):
                        yield f"{path}: {name}", read()
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
            raise MudsemError(f"{path} cannot be read as an archive: {error}") from None


def _members(path: Path) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    """Each one's name and size, and a way to read it that takes no more than that."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as file:
                    yield entry.filename, entry.file_size, partial(file.read, entry.file_size)
        return
    with tarfile.open(path, "r|*") as stream:
        for member in stream:
            if member.isfile() and (packed := stream.extractfile(member)):
                yield member.name, member.size, packed.read


def _is_track(name: str) -> bool:
    return name.endswith(".json") and not PurePath(name).name.startswith(".")
