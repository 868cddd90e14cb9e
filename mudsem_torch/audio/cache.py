"""What has been measured in each file, kept so that no run measures it twice.

An entry is one file, renamed into place, so jobs can share the cache and a kill leaves no half entry.
"""

import contextlib
import hashlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
from filelock import FileLock

from mudsem_torch.files import cache_folder

Arrays = dict[str, np.ndarray]

log = logging.getLogger(__name__)


class Cache:
    def __init__(self) -> None:
        self.folder = cache_folder()

    def entry(self, path: str, analysis: str) -> Path | None:
        """Where the entry goes for the file as it is now, or None if there is no such file."""
        try:
            file = os.stat(path)  # noqa: PTH116
        except OSError:
            return None
        state = os.path.realpath(path), file.st_size, file.st_mtime_ns, file.st_ctime_ns
        key = hashlib.sha256(ascii(state).encode()).hexdigest()[:32]
        return self.folder / analysis / key[:2] / key[2:]

    @contextlib.contextmanager
    def working_on(self, paths: list[str]) -> Iterator[None]:
        """Jobs with the same files take turns, so the later ones find the work done."""
        name = hashlib.sha256("\0".join(paths).encode()).hexdigest()[:2]
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.folder / "locks" / name))
            except OSError as error:
                log.warning("nothing is cached, since %s: %s. Set MUDSEM_CACHE", self.folder, error.strerror)
            yield


def fetch(entry: Path | None) -> tuple[str, Arrays] | None:
    """A file's status and arrays. An entry that is damaged counts as missing."""
    if entry is None:
        return None
    try:
        arrays = safetensors.numpy.load(entry.read_bytes())
        return arrays.pop("status").tobytes().decode(), arrays
    except (OSError, KeyError, safetensors.SafetensorError):
        return None


def keep(entry: Path | None, status: str, arrays: Arrays) -> None:
    if entry is not None:
        draft = entry.with_name(f".{entry.name}.{os.urandom(4).hex()}")
        with contextlib.suppress(OSError):  # the run does not need it
            entry.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(
                safetensors.numpy.save(arrays | {"status": np.frombuffer(status.encode(), "u1")})
            )
            draft.replace(entry)
