"""The progress bar."""

from typing import Any

import pytorch_lightning as pl
from rich import progress
from rich.console import Console

from mudsem_torch.training.module import FitModule


class ProgressBar(pl.Callback):
    """Passes and their scores, on stderr if that is a terminal."""

    def __init__(self, module: FitModule) -> None:
        self.module, console = module, Console(stderr=True)
        self.bar = progress.Progress(
            progress.TextColumn("pass {task.completed} of at most {task.total}"),
            progress.BarColumn(20),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=console,
            disable=not console.is_terminal,
        )

    def on_train_start(self, *_: Any) -> None:
        fitting = self.module.fitting
        self.task = self.bar.add_task("", total=fitting.max_passes, completed=fitting.passes)
        self.bar.disable |= self.module.workspace.rank > 0
        self.bar.start()

    def on_train_epoch_end(self, *_: Any) -> None:
        latest = [f"{name} {score:.4f}" for name, score in self.module.scores.items()][-1:]
        self.bar.update(self.task, completed=self.module.fitting.passes, description="".join(latest))

    def on_train_end(self, *_: Any) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
