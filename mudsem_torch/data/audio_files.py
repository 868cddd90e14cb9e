"""Which file is which track."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from mudsem_torch.data.text import clean
from mudsem_torch.errors import MudsemError, some

SUFFIXES = (
    ".mp3",
    ".m4a",
    ".mp4",
    ".aac",
    ".flac",
    ".ogg",
    ".oga",
    ".opus",
    ".wav",
    ".aiff",
    ".aif",
    ".aifc",
)


def match_audio(places: Sequence[Path], tracks: Collection[str], listed: Mapping[str, str]) -> dict[str, str]:
    """The absolute path of each track's audio, in some folders or files.

    A track's file is its `listed` path, or the one that its id names: by its path in the folder or by its
    name, with or without the suffix. Any other file is a new track, named by its path less the suffix.
    """
    places = [place.absolute() for place in places]
    files = {path: name for place in places for path, name in _files(place)}
    if not files and not listed:
        raise MudsemError(f"there is no audio ({' '.join(SUFFIXES)}) in {', '.join(map(str, places))}")
    by_path, by_name = defaultdict(list), defaultdict(list)
    for path, name in files.items():
        for key in {name, _without_suffix(name), clean(path)}:
            by_path[key].append(path)
            by_name[key.rpartition("/")[2]].append(path)

    def only(track: str, fitting: list[str]) -> str:
        if len(distinct := sorted(set(fitting))) > 1:
            raise MudsemError(
                f"track {track!r} fits several files: {some(distinct)}. Keep one, or give each track's file "
                "in a 'path' column of the tracks table"
            )
        return fitting[0]

    found = {}
    for track in tracks:
        if track in listed:
            name = os.path.normpath(listed[track].replace("\\", "/"))
            joined = [str(place / name) for place in places]
            found[track] = only(
                track, by_path.get(name) or list(filter(os.path.isfile, joined)) or joined[:1]
            )
        elif fitting := by_path.get(track) or by_name.get(track):
            found[track] = only(track, fitting)
    taken = set(found.values())
    for path, name in files.items():
        if path not in taken and (track := _without_suffix(name)) not in found:
            found[track] = only(track, [other for other in by_path[track] if other not in taken])
    return found


def _files(place: Path) -> Iterator[tuple[str, str]]:
    """Each audio file's path, and its name within `place`. macOS's `._*` files are not audio."""

    def fail(error: OSError) -> None:
        raise MudsemError(f"{error.filename} cannot be listed: {error.strerror}")

    if place.is_file():
        yield _as_text(str(place)), clean(place.name)
        return
    visited = set()
    for folder, folders, names in os.walk(place, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:  # through a link
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        within = "".join(f"{part}/" for part in Path(folder).relative_to(place).parts)
        for name in sorted(names):
            if name.lower().endswith(SUFFIXES) and not name.startswith("._"):
                yield _as_text(f"{folder}{os.sep}{name}"), clean(within + name)


def _without_suffix(name: str) -> str:
    return clean(name.rpartition(".")[0] or name)


def _as_text(path: str) -> str:
    try:
        path.encode()
    except UnicodeEncodeError:
        raise MudsemError(f"the name of {os.fsencode(path)!r} is not UTF-8. Rename the file") from None
    return path
