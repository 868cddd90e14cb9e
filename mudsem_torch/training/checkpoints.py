"""Checkpoints: one file a rank, which holds tensors and plain values alone."""

import logging
import math
import pickle
import time
import zipfile
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO

from mudsem_torch.errors import MudsemError
from mudsem_torch.files import replacing
from mudsem_torch.training.module import FitModule

PATIENCE = 20  # times as long in training as in saving
GUESSED_BYTES_A_SECOND = 3e8

log = logging.getLogger(__name__)


class MappedFiles(TorchCheckpointIO):
    """Lightning's own would hold a second copy of the tracks' factors in memory."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        try:
            with Path(path).open("wb") as file:
                torch.save(checkpoint, file)
        except RuntimeError as error:  # which hides the disk's own error
            raise error.__context__ or error from None

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return torch.load(path, "cpu", weights_only=True, mmap=True)


class Checkpoints(pl.Callback):
    """Save between passes, as often as costs a twentieth of the time, and after the last."""

    folder: Path

    def __init__(self, module: FitModule) -> None:
        self.module, self.due = module, -1

    @property
    def path(self) -> Path:
        rank = self.module.workspace.rank
        return self.folder / (f"checkpoint-{rank}.ckpt" if rank else "checkpoint.ckpt")

    def to_resume(self) -> Path | None:
        """Ours, if all ranks have one from the same pass. If not, beginning again gives the same model."""
        workspace, stamp = self.module.workspace, None
        try:
            if self.path.exists():
                with zipfile.ZipFile(self.path) as archive:
                    if archive.testzip():
                        raise zipfile.BadZipFile
                saved = MappedFiles().load_checkpoint(self.path)
                stamp = saved.get("ranks"), saved["fitting"].get("passes")
        except (
            pickle.UnpicklingError,
            zipfile.BadZipFile,
            RuntimeError,
            OSError,
            LookupError,
            AttributeError,
        ):
            raise MudsemError(f"{self.path} is damaged. Delete it, and resume from the first pass") from None
        stamps = set(workspace.gather(stamp))
        if len(stamps) == 1 and (stamp is None or stamp[0] == workspace.ranks):
            return stamp and self.path
        log.info(
            "The checkpoints are not those of these %d ranks: beginning at the first pass", workspace.ranks
        )
        return None

    def on_train_start(self, *_: Any) -> None:
        self.since = time.monotonic(), self.module.fitting.passes

    def on_train_epoch_end(self, trainer: pl.Trainer, *_: Any) -> None:
        fitting = self.module.fitting
        if fitting.done:
            return
        if self.due < 0:
            self._plan(time.monotonic(), _bytes(fitting.state_dict()) / GUESSED_BYTES_A_SECOND)
        elif fitting.passes >= self.due:
            start = time.monotonic()
            self.on_train_end(trainer)
            self._plan(start, time.monotonic() - start)

    def on_train_end(self, trainer: pl.Trainer, *_: Any) -> None:
        with replacing(self.path) as draft:
            trainer.save_checkpoint(draft, weights_only=False)  # ends when all ranks have written theirs

    def _plan(self, stopped: float, cost: float) -> None:
        """In passes, so that the ranks need not confer after each."""
        passes = self.module.fitting.passes
        a_pass = (stopped - self.since[0]) / (passes - self.since[1])
        self.due = self.module.workspace.from_first(passes + math.ceil(PATIENCE * cost / max(a_pass, 1e-6)))
        self.since = time.monotonic(), passes


def _bytes(state: Any) -> int:
    return sum(map(_bytes, state.values())) if isinstance(state, dict) else getattr(state, "nbytes", 0)
