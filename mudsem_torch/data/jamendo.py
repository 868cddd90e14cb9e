"""MTG-Jamendo's TSV files, whose ragged rows end in any number of tags."""

from pathlib import Path

from mudsem_torch.data.building import Source, Taggings
from mudsem_torch.data.opening import read_text
from mudsem_torch.errors import MudsemError

_HEADER = ["TRACK_ID", "ARTIST_ID", "ALBUM_ID", "PATH", "DURATION", "TAGS"]


def read_jamendo(roots: list[Path]) -> Source:
    """`mood/theme---calm` becomes `calm`. The files overlap, so a tag counts once however many list it."""
    files = [
        file
        for root in roots
        for file in (sorted(root.rglob("autotagging*.tsv")) if root.is_dir() else [root])
    ]
    if not files:
        raise MudsemError(f"there are no autotagging*.tsv files in {', '.join(map(str, roots))}")
    tagged: dict[str, dict[str, float]] = {}
    artists, paths = {}, {}
    for file in files:
        header, *lines = read_text(file).splitlines() or [""]
        if header.split() != _HEADER:
            raise MudsemError(f"{file}, line 1: expected MTG-Jamendo's header, {' '.join(_HEADER)}")
        for number, line in enumerate(lines, 2):
            if not line.strip():
                continue
            if len(cells := line.strip().split("\t")) < 5:
                raise MudsemError(f"{file}, line {number}: expected 5 tab-separated fields, then the tags")
            track, artist, _, path, _, *tags = cells
            artists[track], paths[track] = artist, path
            tagged.setdefault(track, {}).update((tag.rpartition("---")[2], 1) for tag in tags)
    taggings = Taggings.from_lists({track: tags.items() for track, tags in tagged.items()})
    return Source([taggings], {"artist": artists, "path": paths}, [])
