"""Lists within one cell."""

import ast
import json
import re
from typing import Any

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_NUMPY_TEXTS = re.compile(rf"\[(?:\s*(?:np\.str_\()?(?:{_QUOTED})\)?,?)+\]")
_NUMPY_NUMBERS = re.compile(r"\[[-+.\deE\s]+\]")


def list_in(cell: str) -> list[Any] | dict[Any, Any] | None:
    """What a cell holds, if it is a collection as JSON, Python or NumPy prints one."""
    if cell[:1] + cell[-1:] not in ("[]", "{}", "()"):
        return None
    try:
        try:
            value = json.loads(cell)
        except json.JSONDecodeError:
            if _NUMPY_NUMBERS.fullmatch(cell):
                return list(map(float, cell[1:-1].split()))
            parted = f"[{','.join(re.findall(_QUOTED, cell))}]" if _NUMPY_TEXTS.fullmatch(cell) else cell
            value = ast.literal_eval(parted)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return (
        value if isinstance(value, list | dict) else list(value) if isinstance(value, set | tuple) else None
    )
