"""Fit a job's model with a Lightning `Trainer`."""

import inspect
import logging
import pickle
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException

from mudsem_torch.errors import MudsemError, check_keys
from mudsem_torch.pipeline import Job
from mudsem_torch.training.board import Board
from mudsem_torch.training.callbacks import Checkpoints, ProgressBar
from mudsem_torch.training.module import FitModule

CHECKPOINT = "checkpoint.ckpt"
_OURS = {
    "logger",
    "callbacks",
    "enable_checkpointing",
    "enable_model_summary",
    "precision",
    "default_root_dir",
}


class Training:
    """Making one checks the trainer's options and writes nothing."""

    def __init__(self, job: Job, folder: Path, options: Mapping[str, Any]) -> None:
        for name in ("pytorch_lightning", "lightning_fabric"):
            logging.getLogger(name).setLevel(logging.WARNING)
        known = [name for name in inspect.signature(pl.Trainer).parameters if name not in _OURS]
        options = dict(check_keys("trainer option", options, known))
        if options.get("accelerator") == "auto" and not torch.cuda.is_available():
            options["accelerator"] = "cpu"  # not Apple's GPU, which lacks float64 and sparse products

        self.module, self.checkpoint = FitModule(job), folder / CHECKPOINT
        self.board = Board(folder)
        callbacks: list[pl.Callback] = [Checkpoints(self.module, self.checkpoint)]
        if options.get("enable_progress_bar", True):
            callbacks.append(ProgressBar(self.module))
        options |= {
            "enable_progress_bar": False,
            "enable_checkpointing": False,
            "enable_model_summary": False,
        }
        options["max_epochs"] = -1  # the fit counts its own passes, across resumes
        try:
            self.trainer = pl.Trainer(logger=self.board, callbacks=callbacks, **options)
        except (MisconfigurationException, ValueError, TypeError) as error:
            raise MudsemError(f"the trainer's options will not do: {error}") from None
        if self.trainer.world_size > 1:
            raise MudsemError("training runs on one device: set trainer.devices=1")

    def run(self) -> int:
        """Fit from the folder's checkpoint, if it has one, and return the number of passes made in all."""
        resumed = self.checkpoint if self.checkpoint.exists() else None
        if resumed:
            try:
                torch.load(resumed, "cpu", weights_only=True, mmap=True)["fitting"]
            except (pickle.UnpicklingError, RuntimeError, OSError, LookupError, TypeError):
                raise MudsemError(
                    f"{resumed} is damaged. Delete it, and resume from the first pass"
                ) from None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning")  # advice on optimisers and batches
            self.trainer.fit(self.module, ckpt_path=resumed, weights_only=True)
        self.module.fitting.finish()
        return self.module.fitting.passes
