"""Speed beside the peers. Each benchmark yields rows; `python -m benchmarks.speed` prints them."""

import ctypes
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch


class Row(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    note: str = ""
    unit: str = "s"

    def __str__(self) -> str:
        ours, theirs = (
            f"{value:.3g} {self.unit}" if value < 1000 else f"{value:,.0f} {self.unit}"
            for value in (self.ours, self.theirs)
        )
        ratio = f"{self.theirs / self.ours:.{1 if self.theirs >= self.ours else 2}f}"
        return f"| {self.work} | {ours} | {self.peer} | {theirs} | {ratio}x | {self.note} |"


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of some runs. The caller has warmed the work up."""
    times = []
    for _ in range(repeats):
        start = _now()
        work()
        times.append(_now() - start)
    return statistics.median(times)


def peak_megabytes(work: Callable[[], object]) -> float:
    """How far the work raises this process's resident memory. Linux only."""

    def status(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6

    ctypes.CDLL("libc.so.6").malloc_trim(0)  # or the work could reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # start the peak afresh
    before = status("VmRSS")
    work()
    return status("VmHWM") - before


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()
