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
from mudsem_torch.cli import runs
from mudsem_torch.cli.console import explain, notes
from mudsem_torch.errors import MudsemError
from mudsem_torch.processes import follow_parent

# Once torch has computed, its threads and its GPU do not survive a fork. This process then computes no more.
_MAY_FORK = sys.platform == "linux" and "torch" not in sys.modules and "LOCAL_RANK" not in os.environ
_SHARED = ".catalogues-"


@contextmanager
def shared_folder(sweep: Path) -> Iterator[Path]:
    """For the parsed tables. It lasts for one command, so a rerun sees the files as they are then."""
    try:
        yield sweep.absolute() / f"{_SHARED}{os.urandom(4).hex()}"
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"interrupted. To go on, repeat the command with out={sweep}") from None
    finally:
        for folder in sweep.glob(f"{_SHARED}*"):
            shutil.rmtree(folder, ignore_errors=True)


def job_name(settings: str) -> str:
    """With a digest, if making it safe has lost something that may set it apart."""
    name = re.sub(r"[^\w.+-]+", "-", settings).strip("-.")[-60:]
    return name if name == settings != "" else f"{name or 'job'}_{_digest(settings)[:6]}"


def run_job(config: dict[str, Any], folder: Path, typed: list[str], shared: Path) -> float:
    """Whatever goes wrong is told now, since Hydra reports just one fault, after the last job."""

    def work() -> float | str:
        from mudsem_torch.cli.one_run import train

        try:
            earlier = runs.read_config(folder) if runs.has_begun(folder) else None
            return train(config, folder, typed, earlier, partial(_read_once, shared))
        except Exception as error:
            return explain(error) or traceback.format_exc()

    notes().info("\nJob %s", folder)
    if isinstance(outcome := _in_own_process(work) if _MAY_FORK else work(), float):
        return outcome
    notes().error("%s", outcome)
    raise MudsemError(
        f"not every job finished. The first that failed is {folder.name}: {outcome}\n"
        f"To run just those again, repeat the command with out={folder.parent}"
    )


def _in_own_process(work: Callable[[], float | str]) -> float | str:
    """So that a job which the system kills, as for lack of memory, takes no other with it."""
    for module in ("mudsem_torch.cli.one_run", "mudsem_torch.training.trainer", "numba"):
        importlib.import_module(module)  # once, for all the jobs
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def answer() -> None:
        follow_parent()
        multiprocessing.set_start_method("fork", force=True)  # for the audio's workers, in place of joblib's
        sender.send(work())

    (process := context.Process(target=answer)).start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return "the job was killed, perhaps for lack of memory"
    except KeyboardInterrupt:
        process.kill()
        raise
    finally:
        process.join()


def _read_once(shared: Path, sources: dict[str, Any]) -> "ms.Catalogue":
    """The first job parses the tables. The others wait, and map what it saved."""
    from mudsem_torch.cli.one_run import read
    from mudsem_torch.library.contents import map_catalogue, write_catalogue

    folder = shared / _digest(json.dumps(sources))
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            (draft := folder.with_suffix(".part")).mkdir(exist_ok=True)
            write_catalogue(draft, read(sources))
            draft.rename(folder)
    return map_catalogue(folder)


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
