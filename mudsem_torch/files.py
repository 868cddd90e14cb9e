"""Writing a file so that a kill or a full disk leaves the old content or the new, whole."""

import json
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Those that a kill has left behind. The caller is the folder's one writer."""
    for draft in folder.glob(".*.part"):
        draft.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until the file is on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def checksum(path: Path) -> str:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return xxhash.xxh3_64_hexdigest(content)


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=indent, allow_nan=False) + "\n", "utf-8")


def cache_folder() -> Path:
    """For what was measured in audio files, and for counts that are streamed."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "mudsem_torch")
    return Path(os.environ.get("MUDSEM_CACHE") or default).expanduser()
