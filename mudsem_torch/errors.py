"""The one exception that bad input raises, and the checks that raise it."""

import difflib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from numbers import Integral, Real
from typing import Any

LARGEST_K, LARGEST_TOP = 5000, 100_000_000


class MudsemError(ValueError):
    """Something the user can put right. The message names the cause and, where it can, the remedy."""


class UnknownTrack(MudsemError):
    """The id is not in the catalogue."""


def near_spellings(word: str, known: Iterable[str]) -> str:
    """Return " (did you mean ...?)" with up to three of the known words, or "" if none is near."""
    slack, letters = 2 + len(word) // 4, set(word)
    alike = (other for other in known if abs(len(other) - len(word)) <= slack)
    candidates = [
        other for other in alike if len(letters.symmetric_difference(other)) <= slack
    ]  # a quick sieve
    near = difflib.get_close_matches(word, candidates, n=3, cutoff=0.7)
    return f" (did you mean {', '.join(map(repr, near))}?)" if near else ""


def some(values: Collection[object], most: int = 5) -> str:
    """Quote the first few values for a message."""
    shown = ", ".join(repr(value) for value in islice(values, most))
    return f"{shown} and {len(values) - most:,} more" if len(values) > most else shown


def check_integer(name: str, value: object, low: int, high: float = math.inf) -> int:
    """Return `value` if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise MudsemError(f"{name} must be a whole number {_bounds(low, high)}, not {value!r}")
    return int(value)


def check_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    """Return `value` if it is a finite number from `low` to `high`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high):
        raise MudsemError(f"{name} must be a number {_bounds(low, high)}, not {value!r}")
    return number


def check_flag(name: str, value: object) -> bool:
    """Return `value` if it is true or false."""
    if not isinstance(value, bool):
        raise MudsemError(f"{name} must be true or false, not {value!r}")
    return value


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise MudsemError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def check_list(name: str, values: object) -> list[Any]:
    """Return `values` if it is a list, and not just one value."""
    if isinstance(values, str) or not isinstance(values, Sequence):
        raise MudsemError(f"{name} must be a list, in square brackets, not {values!r}")
    return list(values)


def check_keys(what: str, values: Any, known: Collection[str]) -> Mapping[str, Any]:
    """Return `values` if it is a mapping whose keys are all `known`."""
    if not isinstance(values, Mapping):
        raise MudsemError(f"expected a mapping from each {what} to its value, not {values!r}")
    for key in values:
        if key not in known:
            hint = near_spellings(str(key), known) or f". There are: {', '.join(known)}"
            raise MudsemError(f"there is no {what} {key!r}{hint}")
    return values


def _bounds(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
