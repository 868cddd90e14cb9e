"""Fit a job's model with a Lightning `Trainer`, on one device or several."""

import inspect
import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment
from pytorch_lightning.utilities import rank_zero_only

from mudsem_torch.errors import MudsemError, check_choice, check_flag, check_keys
from mudsem_torch.files import cache_folder
from mudsem_torch.pipeline import Job
from mudsem_torch.training import ranks
from mudsem_torch.training.board import Board
from mudsem_torch.training.checkpoints import Checkpoints, MappedFiles
from mudsem_torch.training.module import module_for
from mudsem_torch.training.progress import ProgressBar
from mudsem_torch.workspace import Workspace

ON_SEVERAL_DEVICES = ("aspect", "blend", "som")
# The rest are ours to set, or have no meaning where there are no gradients and no batches.
_APPLY = (
    *("accelerator", "devices", "num_nodes", "strategy", "max_epochs", "max_time"),
    *("enable_progress_bar", "deterministic", "benchmark", "profiler"),
)
_OFF = ("enable_progress_bar", "enable_checkpointing", "enable_model_summary", "use_distributed_sampler")


class Training:
    """Making one checks the trainer's options and writes nothing."""

    def __init__(self, job: Job, folder: Path, options: Mapping[str, Any], stream: bool | None) -> None:
        for name in ("pytorch_lightning", "lightning_fabric"):
            logging.getLogger(name).setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")  # advice on gradients
        options = dict(check_keys("trainer option", options, list(inspect.signature(pl.Trainer).parameters)))
        if others := [name for name in options if name not in _APPLY]:
            raise MudsemError(
                f"trainer.{others[0]} does not apply to these models. These do: {', '.join(_APPLY)}"
            )
        check_choice("trainer.strategy", options.pop("strategy", "auto"), ("auto", "ddp"))
        if options.get("accelerator") == "auto" and not torch.cuda.is_available():
            options["accelerator"] = "cpu"  # not Apple's GPU, which lacks float64 and sparse products
        if options["devices"] == 1:
            options |= ranks.from_torchrun()

        self.module, self.board, self.folder = module_for(job, Workspace(stream)), Board(folder), folder
        self.checkpoints = Checkpoints(self.module)
        shown = check_flag("trainer.enable_progress_bar", options.get("enable_progress_bar", True))
        callbacks = [self.checkpoints, *[ProgressBar(self.module)] * shown]
        options |= dict.fromkeys(_OFF, False) | {"logger": self.board, "default_root_dir": folder}
        options["max_epochs"] = -1  # the fit counts its own passes, across resumes
        self.trainer = _trainer(options, callbacks, "auto")
        if self.trainer.num_devices * self.trainer.num_nodes == 1:
            vars(rank_zero_only)["rank"] = 0  # whatever SLURM calls this task
        elif job.settings.model in ON_SEVERAL_DEVICES:
            self.trainer = _trainer(options, callbacks, ranks.SummedStatistics())
        else:
            able = ", ".join(ON_SEVERAL_DEVICES)
            raise MudsemError(
                f"model {job.settings.model} trains on one device. These can use several: {able}"
            )

    @contextmanager
    def with_all_ranks(self, prepare: Callable[[Path], Sequence[str]]) -> Iterator[Workspace]:
        """If no launcher has started the other ranks, `prepare` fills a folder and gives their command."""
        strategy = self.trainer.strategy
        with ExitStack() as stack:
            if isinstance(strategy, ranks.SummedStatistics):
                if not strategy.launched_for_us:
                    cache_folder().mkdir(parents=True, exist_ok=True)
                    folder = Path(
                        stack.enter_context(TemporaryDirectory(prefix="ranks-", dir=cache_folder()))
                    )
                    stack.enter_context(ranks.started(strategy, prepare(folder), folder))
                stack.enter_context(ranks.joined(strategy))
                self.module.workspace = replace(
                    self.module.workspace,
                    rank=strategy.global_rank,
                    ranks=strategy.world_size,
                    on_this_machine=strategy.num_processes,
                )
            yield self.module.workspace

    def run(self) -> int:
        """Fit from the folder's checkpoint, if it has one, and return the number of passes made in all."""
        workspace = self.module.workspace
        self.checkpoints.folder = workspace.from_first(self.folder.absolute())
        self.checkpoints.folder.mkdir(parents=True, exist_ok=True)
        try:
            self.trainer.fit(self.module, ckpt_path=self.checkpoints.to_resume(), weights_only=True)
        except SystemExit:  # what Lightning makes of Ctrl-C and of SIGTERM
            raise KeyboardInterrupt from None
        workspace.gather("saved")
        if not self.module.fitting.done:
            raise MudsemError(f"trainer.max_time has run out. Continue with resume={self.folder}")
        return self.module.fitting.passes

    def finish(self) -> None:
        """Settle the model, and free the counts and the tracks' factors."""
        self.module.fitting.finish()
        del self.module.fitting

    def report(self) -> dict[str, float]:
        """Put the model's figures in TensorBoard and in the run's folder, and return its own scores."""
        scores, figures = self.module.results()
        for name, figure in figures.items():
            figure.savefig(self.folder / f"{name}.png", dpi=130)
            self.board.experiment.add_figure(name, figure, 0)
        return scores


def _trainer(options: dict[str, Any], callbacks: list[Any], strategy: Any) -> pl.Trainer:
    try:
        plugins: list[Any] = [MappedFiles()]
        if strategy != "auto" and SLURMEnvironment.detect() and not ranks.from_torchrun():
            one_task = os.environ["SLURM_NTASKS"] == "1"  # which then starts the other ranks itself
            plugins.append(LightningEnvironment() if one_task else SLURMEnvironment(auto_requeue=False))
        return pl.Trainer(callbacks=list(callbacks), strategy=strategy, plugins=plugins, **options)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise MudsemError(f"the trainer's options will not do: {error}") from None
