"""Run jobs that release the GIL on torch's own worker threads.

After each operation torch's OpenMP workers spin for some milliseconds, and a second pool that starts then
fights them for the cores: an EM pass takes twice as long. So the jobs go to those same workers.
(Numba's `parallel=True` would load another OpenMP, reset torch's thread count and kill forked workers.)
"""

import ctypes
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

_Worker = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_openmp = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
_importer = os.getpid()  # OpenMP's threads do not survive a fork


def run_all(jobs: Sequence[Callable[[], None]]) -> None:
    """Run the jobs, in any order, on as many threads as torch uses."""
    waiting = deque(jobs)
    failures: list[BaseException] = []

    def work(_: object) -> None:
        try:
            while job := _take(waiting):
                job()
        except BaseException as failure:  # Ctrl-C included: nothing can be raised through C
            failures.append(failure)

    threads = torch.get_num_threads()
    if len(jobs) == 1 or threads == 1:
        work(None)
    elif _openmp and os.getpid() == _importer:
        _openmp(_Worker(work), None, threads, 0)
    else:
        with ThreadPoolExecutor(threads) as pool:
            pool.map(work, range(threads))
    if failures:
        raise failures[0]


def _take(waiting: deque[Callable[[], None]]) -> Callable[[], None] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
