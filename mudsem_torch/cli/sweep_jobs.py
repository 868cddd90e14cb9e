"""The jobs of a sweep, under any launcher: their folders, the catalogue that they share, and their faults."""

import hashlib
import importlib
import json
import math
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
from typing import Any, NamedTuple

from filelock import FileLock

import mudsem_torch as ms
from mudsem_torch.cli import runs
from mudsem_torch.cli.console import explain, notes
from mudsem_torch.errors import MudsemError
from mudsem_torch.processes import follow_parent

# Once torch has computed, its threads and its GPU do not survive a fork. This process then computes no more.
_MAY_FORK = sys.platform == "linux" and "torch" not in sys.modules and "LOCAL_RANK" not in os.environ
_SHARED = ".catalogues-"


class Sweep(NamedTuple):
    shared: (
        Path  # for the parsed tables. It lasts for one command, so a rerun sees the files as they are then
    )
    earlier: list[Path]  # the jobs that had begun before this command


@contextmanager
def sweeping(folder: Path) -> Iterator[Sweep]:
    earlier = sorted(path.parent for path in folder.glob(f"*/{runs.CONFIG}"))
    try:
        yield Sweep(folder.absolute() / f"{_SHARED}{os.urandom(4).hex()}", earlier)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"interrupted. To go on, repeat the command with out={folder}") from None
    finally:
        for shared in folder.glob(f"{_SHARED}*"):
            shutil.rmtree(shared, ignore_errors=True)


def job_name(settings: str) -> str:
    """With a digest, if making it safe has lost something that may set it apart."""
    name = re.sub(r"[^\w.+-]+", "-", settings).strip("-.")[-60:]
    return name if name == settings != "" else f"{name or 'job'}_{_digest(settings)[:6]}"


def run_job(config: dict[str, Any], folder: Path, typed: list[str], sweep: Sweep) -> float:
    """Whatever goes wrong is told now, since Hydra reports just one fault, after the last job."""

    def work() -> float | str:
        try:
            return _train_unless_finished(config, folder, typed, sweep)
        except Exception as error:
            return explain(error) or traceback.format_exc()

    if multiprocessing.parent_process():  # one of joblib's workers
        follow_parent()
    notes().info("\nJob %s", folder)
    if isinstance(outcome := _in_own_process(work) if _MAY_FORK else work(), float):
        return outcome
    notes().error("%s", outcome)
    if os.environ.get("RANK", "0") != "0":  # torchrun would kill the first rank, amid its last job
        return math.nan
    raise MudsemError(
        f"not every job finished. The first that failed is {folder.name}: {outcome}\n"
        f"To run just those again, repeat the command with out={folder.parent}"
    )


def _train_unless_finished(config: dict[str, Any], folder: Path, typed: list[str], sweep: Sweep) -> float:
    """An earlier command may have had this job under another name, with other settings varying."""
    from mudsem_torch.cli.one_run import prepare, train

    job = prepare(config, partial(_read_once, sweep.shared))
    if not runs.has_begun(folder):
        twins = (other for other in sweep.earlier if not runs.differences(runs.read_config(other), config))
        folder = next(twins, folder)
    earlier = runs.read_config(folder) if runs.has_begun(folder) else None
    same = earlier and earlier["then"] == config["then"] and not runs.differences(earlier, config)
    if earlier and same and "score" in earlier["record"]:
        notes().info("It has already finished, in %s", folder)
        return earlier["record"]["score"]
    return train(job, config, folder, typed, earlier)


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
