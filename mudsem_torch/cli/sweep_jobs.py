"""The jobs of a sweep, under any launcher: their folders, the catalogue that they share, and their faults."""

import hashlib
import importlib
import json
import multiprocessing
import os
import re
import shutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

import mudsem_torch as ms
from mudsem_torch.cli.console import explain, notes
from mudsem_torch.errors import MudsemError

# Once torch has computed, its threads and its GPU do not survive a fork. This process then computes no more.
_MAY_FORK = sys.platform == "linux" and "torch" not in sys.modules and "LOCAL_RANK" not in os.environ
_SHARED = ".catalogues-"


@contextmanager
def shared_folder(sweep: Path) -> Iterator[Path]:
    """For the parsed tables. It lasts for one command, so a rerun sees the files as they are then."""
    try:
        yield sweep.absolute() / f"{_SHARED}{os.urandom(4).hex()}"
    finally:
        for folder in sweep.glob(f"{_SHARED}*"):
            shutil.rmtree(folder, ignore_errors=True)


def job_name(settings: str) -> str:
    """With a digest, if making it safe has lost something that may set it apart."""
    name = re.sub(r"[^\w.+-]+", "-", settings).strip("-.")[-60:]
    return name if name == settings != "" else f"{name or 'job'}_{_digest(settings)[:6]}"


def run_job(config: dict[str, Any], folder: Path, typed: list[str], shared: Path) -> float:
    """Whatever goes wrong is told now, since Hydra reports just one fault, after the last job."""

    def work() -> float | None:
        from mudsem_torch.cli.one_run import train

        notes().info("\nJob %s", folder)
        try:
            return train(config, folder, typed, partial(_read_once, shared), again=True)
        except Exception as error:
            notes().error("%s: %s", folder, explain(error) or traceback.format_exc())
            return None

    if (score := _in_own_process(work, folder) if _MAY_FORK else work()) is None:
        raise MudsemError(f"not every job finished. To try those again, repeat this with out={folder.parent}")
    return score


def _in_own_process(work: Callable[[], float | None], folder: Path) -> float | None:
    """So that a job which the system kills, as for lack of memory, takes no other with it."""
    for module in ("mudsem_torch.cli.one_run", "mudsem_torch.training.trainer", "numba"):
        importlib.import_module(module)  # once, for all the jobs
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()

    def answer() -> None:
        multiprocessing.set_start_method("fork", force=True)  # for the audio's workers, in place of joblib's
        try:
            answers.put(work())
        except KeyboardInterrupt:
            answers.put(None)

    (process := context.Process(target=answer)).start()
    try:
        process.join()
    finally:
        process.terminate()
    if not answers.empty():
        return answers.get()
    notes().error("%s: the job was killed (status %s), perhaps for lack of memory", folder, process.exitcode)
    return None


def _read_once(shared: Path, sources: dict[str, Any]) -> "ms.Catalogue":
    """The first job parses the tables. The others wait, and map what it saved."""
    from mudsem_torch.cli.one_run import read
    from mudsem_torch.library.storage import read_catalogue, write_catalogue

    folder = shared / _digest(json.dumps(sources))
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            (draft := folder.with_suffix(".part")).mkdir(exist_ok=True)
            write_catalogue(draft, read(sources))
            draft.rename(folder)
    return read_catalogue(folder)


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
