"""The Million Song Dataset's Last.fm tags: one JSON file a track, loose or in archives."""

import json
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath

from mudsem_torch.data.catalogue import Source, Taggings
from mudsem_torch.data.opening import read_bytes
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
        except (ValueError, KeyError, TypeError, AttributeError) as error:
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
            elif path.suffix == ".zip":
                with zipfile.ZipFile(path) as archive:
                    yield from (
                        (f"{path}: {name}", archive.read(name))
                        for name in archive.namelist()
                        if _is_track(name)
                    )
            elif path.name.endswith(_ARCHIVES):
                with tarfile.open(path, "r|*") as stream:
                    for member in stream:
                        if (
                            member.isfile()
                            and _is_track(member.name)
                            and (file := stream.extractfile(member))
                        ):
                            yield f"{path}: {member.name}", file.read()
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
            raise MudsemError(f"{path} cannot be read as an archive: {error}") from None


def _is_track(name: str) -> bool:
    return name.endswith(".json") and not PurePath(name).name.startswith(".")
