"""Users' files to bytes and text, with a bound on what a packed one may expand to."""

import gzip
import io
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from mudsem_torch.errors import MudsemError

BLOCK = 1 << 22
MOST_EXPANSION, ALWAYS_ALLOWED = 300, 1 << 27  # tables pack to a tenth or a thirtieth

log = logging.getLogger(__name__)


def check_expansion(name: object, packed: int, unpacked: int) -> None:
    if unpacked > max(MOST_EXPANSION * packed, ALWAYS_ALLOWED):
        raise MudsemError(
            f"{name} expands to over {MOST_EXPANSION} times its size. If it is sound, unpack it first"
        )


def open_bytes(path: Path) -> IO[bytes]:
    """A file that can be read again and again. A pipe or a gzip file is first copied to a temporary one."""
    if path.is_char_device() or path.is_block_device():
        raise MudsemError(f"{path} is a device, not a file")
    try:
        file: IO[bytes] = path.open("rb")
        if not file.seekable():
            with file as pipe:
                shutil.copyfileobj(pipe, file := tempfile.NamedTemporaryFile())  # noqa: SIM115
        if path.suffix.lower() == ".gz":
            file.seek(0)
            with file as packed, gzip.open(packed) as unpacked, ExitStack() as on_failure:
                file = on_failure.enter_context(tempfile.NamedTemporaryFile())
                while file.write(unpacked.read(BLOCK)):
                    check_expansion(path, packed.tell(), file.tell())
                on_failure.pop_all()
    except FileNotFoundError:
        raise MudsemError(f"there is no file {path}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise MudsemError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    file.seek(0)
    return file


def open_text(path: Path) -> io.TextIOWrapper:
    """UTF-8, UTF-16 or cp1252. Tags are not prose, so no reading is refused for looking odd."""
    from charset_normalizer import from_bytes

    file = open_bytes(path)
    telling = next((block for block in _blocks(file) if not block.isascii()), b"")
    readings = from_bytes(
        telling, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, preemptive_behaviour=False
    )
    if not readings:
        file.close()
        raise not_text(path)
    encoding = min(readings, key=lambda reading: reading.encoding != "utf_8").encoding
    file.seek(0)
    if encoding != "utf_8":  # which is all that pyarrow reads by itself
        if encoding == "cp1252":
            log.info("%s is not UTF-8, so it is read as Windows' Western cp1252", path)
        with io.TextIOWrapper(file, encoding, newline="") as text:
            file = tempfile.NamedTemporaryFile()  # noqa: SIM115
            file.writelines(block.encode() for block in iter(lambda: text.read(BLOCK), ""))
        file.seek(0)
    return io.TextIOWrapper(file, "utf-8-sig", newline="")


def for_arrow(file: IO[Any]) -> pa.OSFile:
    """Opened again: Arrow's threads outlive a read, and abort at exit if they hold a Python file."""
    return pa.OSFile(os.fsencode(file.name))


def not_text(path: Path) -> MudsemError:
    return MudsemError(
        f"{path} is not text in UTF-8, cp1252, or UTF-16 with its mark. Save it as text in UTF-8"
    )


def read_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read()


def read_text(path: Path) -> str:
    try:
        with open_text(path) as file:
            return file.read()
    except UnicodeError:
        raise not_text(path) from None


def read_lines(path: Path) -> list[str]:
    """The lines of a text file that are not blank."""
    if lines := [line.strip() for line in read_text(path).splitlines() if line.strip()]:
        return lines
    raise MudsemError(f"{path} is empty")


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Each ends between two characters."""
    while block := file.read(BLOCK):
        yield block + b"".join(_up_to_ascii(file) if block[-1] > 127 else ())


def _up_to_ascii(file: IO[bytes]) -> Iterator[bytes]:
    while pair := file.read(2):
        yield pair
        if pair[-1] < 128:
            return
