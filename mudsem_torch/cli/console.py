"""Notes and errors on stderr."""

import atexit
import gc
import io
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from mudsem_torch.errors import MudsemError

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}


def spare_the_collector() -> None:
    """Searching the imports' objects for garbage, again and again and at exit, takes up to two seconds."""
    gc.set_threshold(200_000)
    atexit.unregister(_freeze)
    atexit.register(_freeze)


def _freeze() -> None:
    gc.freeze()
    if "triton" in sys.modules:  # whose C code would list what is frozen as leaks, at the very end
        _at_the_end.append(_Hush())


class _Hush:
    """Shuts stderr when it is deleted: along with the modules, after all exit handlers."""

    def __init__(self) -> None:
        self.shut = partial(os.dup2, os.open(os.devnull, os.O_WRONLY), 2)

    def __del__(self) -> None:
        self.shut()


_at_the_end: list[_Hush] = []


def printable(text: str) -> str:
    """Spell control characters out, so that a tag cannot drive the terminal."""
    return text.translate(_VISIBLE)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(
            prefix + "\n".join(map(printable, record.getMessage().splitlines())), file=sys.stderr, flush=True
        )


def notes() -> logging.Logger:
    """The package's logger, set to print on stderr. Whatever the locale, stdout is then UTF-8."""
    log = logging.getLogger("mudsem_torch")
    if not log.handlers:
        log.addHandler(_Notes())
        log.setLevel(logging.INFO)
        log.propagate = False
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    return log


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn what the user can put right into one message and a non-zero exit."""
    log = notes()
    try:
        yield
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(141) from None
    except KeyboardInterrupt as interruption:
        log.error("%s", str(interruption) or "interrupted")
        raise SystemExit(130) from None
    except Exception as error:
        if not (message := explain(error)):
            raise
        log.error("%s", message)
        raise SystemExit(1) from None


def explain(error: Exception) -> str | None:
    """The message for the user, unless the fault is ours."""
    if isinstance(error, MemoryError) or re.search(r"allocate memory|out of memory|bad_alloc", str(error)):
        return f"out of memory. A lower k, or fewer tracks or answers at a time, needs less ({error})"
    return str(error) if isinstance(error, MudsemError | OSError) else None
