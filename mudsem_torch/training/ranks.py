"""Several processes on one fit: starting them, joining them, and ending them."""

import atexit
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from pytorch_lightning.strategies import DDPStrategy
from torch import distributed

from mudsem_torch.errors import MudsemError

STORE = "MUDSEM_RANKS_STORE"  # the file through which our own ranks on one machine find each other

log = logging.getLogger(__name__)


class RankLost(MudsemError):
    """Another process of the training has ended."""


class SummedStatistics(DDPStrategy):
    """Lightning's ranks, devices and process group, without the wrapper that averages gradients."""

    def _configure_launcher(self) -> None:
        """Lightning's would run the whole command again, sweep and all. See `started`."""

    def configure_ddp(self) -> None:
        pass

    def save_checkpoint(self, checkpoint: dict[str, Any], filepath: Any, storage_options: Any = None) -> None:
        """Every rank saves, since each has its own tracks' factors."""
        self.checkpoint_io.save_checkpoint(checkpoint, filepath)

    @property
    def launched_for_us(self) -> bool:
        assert self.cluster_environment
        return self.cluster_environment.creates_processes_externally


def from_torchrun() -> dict[str, int]:
    """The trainer's options that torchrun has already settled."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return {}
    here, everywhere = (int(os.environ[name]) for name in ("LOCAL_WORLD_SIZE", "WORLD_SIZE"))
    return {"devices": here, "num_nodes": everywhere // here}


@contextmanager
def started(strategy: SummedStatistics, command: Sequence[str], folder: Path) -> Iterator[None]:
    """Run `command` for each of this machine's other ranks. Each closes its stdout when it is ready to join.

    On one machine they meet in a file of `folder`, and talk over the loopback interface alone.
    """
    threads, loopback = torch.get_num_threads(), socket.if_nameindex()[0][1]
    share = max(threads // strategy.num_processes, 1)
    shared = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": str(share)}
    if strategy.num_nodes == 1:
        shared |= {
            STORE: str(folder / "store"),
            "GLOO_SOCKET_IFNAME": loopback,
            "NCCL_SOCKET_IFNAME": loopback,
        }
    elif not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= os.environ.keys():
        raise MudsemError("several machines need torchrun, srun, or MASTER_ADDR, MASTER_PORT and NODE_RANK")
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, shared))
        stack.callback(leave)
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(share)
        others = []
        for rank in range(1, strategy.num_processes):
            own = os.environ | {"LOCAL_RANK": str(rank)}
            others.append(stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, env=own)))
            stack.callback(others[-1].kill)
        for other in others:
            if other.stdout and other.stdout.read() != b"ready":
                raise RankLost("another rank stopped before training")
        for path in folder.glob("*.*"):  # they have it mapped, and a kill should leave no copy
            path.unlink()
        yield
        leave()
        for other in others:  # which may still be passing the last message on
            other.wait()


@contextmanager
def joined(strategy: SummedStatistics) -> Iterator[None]:
    """Under a launcher, the group lasts as long as the process, for all the jobs of a sweep."""
    strategy.set_world_ranks()
    if (wanted := strategy.num_nodes * strategy.num_processes) != strategy.world_size:
        raise MudsemError(
            f"trainer.devices and .num_nodes ask for {wanted} ranks, but {strategy.world_size} were launched"
        )
    if strategy.num_nodes > 1 and strategy.local_rank == 0 and not distributed.is_initialized():
        log.info("Waiting for %d ranks, %d on each machine", wanted, strategy.num_processes)
    atexit.register(leave)
    try:
        if STORE in os.environ:
            distributed.init_process_group(
                "nccl" if strategy.root_device.type == "cuda" else "gloo",
                store=distributed.FileStore(os.environ[STORE], strategy.num_processes),
                rank=strategy.local_rank,
                world_size=strategy.num_processes,
            )
        strategy.setup_environment()
        yield
    except RuntimeError as error:
        if isinstance(error, distributed.DistError) or "gloo" in str(error):
            raise RankLost(
                f"the ranks have lost contact: {str(error).split('. ')[0].splitlines()[0]}"
            ) from None
        raise


def leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
