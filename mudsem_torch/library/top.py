"""The best few of many scores, with ties broken the same way on every device."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mudsem_torch.errors import LARGEST_TOP, check_integer
from mudsem_torch.memory import free_bytes, require

SCORES_AT_ONCE = 1 << 24


class Best(NamedTuple):
    """The answers to some queries, one entry an answer, in order of query and then of rank."""

    queries: np.ndarray
    ranks: np.ndarray  # from 1
    items: np.ndarray
    scores: np.ndarray

    @classmethod
    def join(cls, parts: list["Best"]) -> "Best":
        nothing = cls(np.empty(0, int), np.empty(0, int), np.empty(0, int), np.empty(0, np.float32))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def check_top(top: object, queries: int, items: int) -> None:
    """A batch's answers are held whole, at some hundred bytes each."""
    answers = queries * min(check_integer("top", top, 1, LARGEST_TOP), items)
    if answers > 1_000_000:
        advice = "Lower top, or ask in smaller batches"
        require(100 * answers, free_bytes(torch.device("cpu")), f"a table of {answers:,} answers", advice)


def batches(queries: int, items: int) -> Iterator[slice]:
    """Runs of queries whose scores fit in a bounded amount of memory."""
    size = max(SCORES_AT_ONCE // max(items, 1), 1)
    return (slice(start, min(start + size, queries)) for start in range(0, queries, size))


def best_positive(scores: Tensor, top: int, first_query: int = 0) -> Best:
    """Each row's `top` scores, less those of zero or below, which are no evidence of a match."""
    values, items = (part.cpu().numpy() for part in top_scores(scores, top))
    queries, places = np.nonzero(values > 0)
    return Best(queries + first_query, places + 1, items[queries, places], values[queries, places])


def top_scores(scores: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """The `top` largest of each row, with their columns. Of equal scores, the earlier column wins.

    They lie in the `top` blocks with the largest maxima, so only those are sorted.
    """
    width = scores.shape[1]
    size = math.isqrt(width // top)
    if size < 4:
        values, columns = scores.sort(dim=1, descending=True, stable=True)
        return values[:, :top], columns[:, :top]
    whole = width // size * size
    _, blocks = top_scores(scores[:, :whole].unflatten(1, (-1, size)).amax(2), top)
    inside = blocks.sort().values[:, :, None] * size + torch.arange(size, device=scores.device)
    rest = torch.arange(whole, width, device=scores.device).expand(len(scores), -1)
    candidates = torch.cat([inside.flatten(1), rest], dim=1)
    values, places = top_scores(scores.gather(1, candidates), top)
    return values, candidates.gather(1, places)
