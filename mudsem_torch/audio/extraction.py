"""Analyse many files on all cores. Workers decode, and also do the tensor work, unless a GPU does."""

import logging
import multiprocessing
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from rich import progress
from rich.console import Console

from mudsem_torch.audio.analyses import ANALYSES
from mudsem_torch.audio.cache import Arrays, Cache, fetch, keep
from mudsem_torch.audio.decode import USABLE, Recording, decode
from mudsem_torch.devices import describe_device
from mudsem_torch.errors import MudsemError, some
from mudsem_torch.processes import follow_parent

log = logging.getLogger(__name__)


class Result(NamedTuple):
    status: str
    arrays: Arrays  # by measure; none if the file is not usable


class _Task(NamedTuple):
    path: str
    entries: dict[str, Path | None]  # the analyses to run, and where each goes in the cache


def extract(paths: Sequence[str], analyses: Sequence[str], device: torch.device) -> dict[str, Result]:
    """Each file's result, from the cache or afresh."""
    cache, results, tasks = Cache(), {}, []
    with cache.working_on(paths := sorted(set(paths))):
        for path in paths:
            results[path], missing = Result("", {}), {}
            for key in analyses:
                if found := fetch(entry := cache.entry(path, key)):
                    results[path] = Result(found[0], results[path].arrays | found[1])
                else:
                    missing[key] = entry
            tasks += [_Task(path, missing)] * bool(missing)
        if len(paths) > 1:
            where = f"; reading {len(tasks):,} on {describe_device(device)}" * bool(tasks)
            log.info(
                "%s of %s audio files are cached%s", f"{len(paths) - len(tasks):,}", f"{len(paths):,}", where
            )
        with tempfile.TemporaryDirectory(prefix="mudsem-") as spools:
            for task, result in _with_progress(_run(tasks, Path(spools), device), len(tasks)):
                results[task.path] = Result(result.status, results[task.path].arrays | result.arrays)
    return results


def _run(tasks: list[_Task], spools: Path, device: torch.device) -> Iterator[tuple[_Task, Result]]:
    workers = min(int(os.environ.get("OMP_NUM_THREADS") or 0) or _cores(), len(tasks))
    if workers <= 1 or multiprocessing.current_process().daemon:
        yield from ((task, _analyse(task, decode(Path(task.path), spools / "0"), device)) for task in tasks)
        return
    waiting, running = enumerate(tasks), dict[Future[Result | Recording], _Task]()
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        while True:
            for number, task in islice(waiting, 2 * workers - len(running)):
                running[pool.submit(_work, task, spools / str(number), device)] = task
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                done, task = future.result(), running.pop(future)
                yield task, _analyse(task, done, device) if isinstance(done, Recording) else done
    except BrokenProcessPool:
        suspects = some([task.path for task in running.values()], 2 * workers)
        raise MudsemError(f"a worker died on one of {suspects}. The files done so far are cached") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _work(task: _Task, spool: Path, device: torch.device) -> Result | Recording:
    recording = decode(Path(task.path), spool)
    return _analyse(task, recording, device) if device.type == "cpu" else recording


def _analyse(task: _Task, recording: Recording, device: torch.device) -> Result:
    arrays: Arrays = {}
    for key, entry in task.entries.items():
        measured = ANALYSES[key].run(recording, device) if recording.status in USABLE else {}
        found = {name: rows.contiguous().cpu().numpy() for name, rows in measured.items()}
        if recording.status not in ("missing", "unreadable"):  # these may pass, and are quick to find
            keep(entry, recording.status, found)
        arrays |= found
    recording.spool.unlink(missing_ok=True)
    return Result(recording.status, arrays)


def _start_worker() -> None:
    torch.set_num_threads(1)
    follow_parent()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _with_progress(results: Iterator[tuple[_Task, Result]], total: int) -> Iterator[tuple[_Task, Result]]:
    console = Console(stderr=True)
    if total < 2 or not console.is_terminal:
        yield from results
        return
    columns = progress.MofNCompleteColumn(), progress.BarColumn(20), progress.TimeRemainingColumn()
    with progress.Progress("files", *columns, "left", console=console, auto_refresh=False) as bar:
        yield from bar.track(results, total)  # with no thread of its own, which a fork could deadlock on
