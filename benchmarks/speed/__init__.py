"""Speed beside the peers. Each benchmark yields rows; `python -m benchmarks.speed` prints them."""

import atexit
import ctypes
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.generated import write_tables

MUDSEM = str(Path(sys.executable).with_name("mudsem"))
TRAIN, EVALUATE = ([sys.executable, Path(__file__).parents[2] / name] for name in ("train.py", "evaluate.py"))
# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


class Row(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    note: str = ""
    unit: str = "s"
    must: float = 0  # the least ratio that will do
    aim: float = 0

    @property
    def ratio(self) -> float:
        return float(self.theirs / self.ours)

    @property
    def reach(self) -> float:
        return self.ratio / (self.aim or self.must or 1)

    def __str__(self) -> str:
        ours, theirs = (
            f"{value:.3g} {self.unit}" if value < 1000 else f"{value:,.0f} {self.unit}"
            for value in (self.ours, self.theirs)
        )
        ratio = f"{self.ratio:.{1 if self.ratio >= 1 else 2}f}x" + " **missed**" * (self.ratio < self.must)
        target = f"{round(self.must, 2):g}" * bool(self.must) + f" ({self.aim:g})" * bool(self.aim)
        return f"| {self.work} | {ours} | {self.peer} | {theirs} | {ratio} | {target} | {self.note} |"


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak


def process(*command: object) -> Cost:
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return Cost(*map(float, done.stdout.split()))


@contextmanager
def server(*runs: object) -> Iterator[int]:
    """`mudsem serve`, and its port."""
    with subprocess.Popen([MUDSEM, "serve", *runs, "--port=0"], stderr=subprocess.PIPE, text=True) as serving:
        try:
            yield int(re.search(r":(\d+)/", serving.stderr.readline())[1])
        finally:
            serving.kill()


@cache
def scratch() -> Path:
    """A folder that lasts as long as the benchmarks."""
    atexit.register(shutil.rmtree, folder := Path(tempfile.mkdtemp(prefix="mudsem-")))
    return folder


@cache
def tables_of(tracks: int) -> Path:
    """A folder of generated tables, with 50 rows a track and a tenth as many tags as tracks."""
    write_tables(
        folder := scratch() / f"tables-{tracks}",
        tracks,
        max(tracks // 10, 1000),
        60 if tracks > 100_000 else 66,
    )
    os.sync()  # or the first timing would pay for writing them
    return folder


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
