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
from mudsem_torch.training.module import module_for

CHECKPOINT = "checkpoint.ckpt"
_FIXED = (  # by us, or with no meaning where there are no gradients
    *("logger", "callbacks", "enable_checkpointing", "enable_model_summary", "default_root_dir", "precision"),
    *("gradient_clip_val", "gradient_clip_algorithm", "accumulate_grad_batches"),
    *("fast_dev_run", "barebones", "limit_train_batches", "overfit_batches"),
)


class Training:
    """Making one checks the trainer's options and writes nothing."""

    def __init__(self, job: Job, folder: Path, options: Mapping[str, Any]) -> None:
        for name in ("pytorch_lightning", "lightning_fabric"):
            logging.getLogger(name).setLevel(logging.WARNING)
        options = dict(check_keys("trainer option", options, list(inspect.signature(pl.Trainer).parameters)))
        for name in options.keys() & _FIXED:
            raise MudsemError(f"trainer.{name} cannot be set: it does not apply to these models")
        if options.get("accelerator") == "auto" and not torch.cuda.is_available():
            options["accelerator"] = "cpu"  # not Apple's GPU, which lacks float64 and sparse products

        self.module, self.checkpoint = module_for(job), folder / CHECKPOINT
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

    def report(self) -> dict[str, float]:
        """Put the model's figures in TensorBoard and in the run's folder, and return its own scores."""
        scores, figures = self.module.results()
        for name, figure in figures.items():
            figure.savefig(self.checkpoint.with_name(f"{name}.png"), dpi=130)
            self.board.experiment.add_figure(name, figure, 0)
        return scores
