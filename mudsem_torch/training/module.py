"""The Lightning module. An epoch is one pass of the same `Fitting` that `Model.fit` steps through."""

from typing import Any

import pytorch_lightning as pl

from mudsem_torch.pipeline import Job


class FitModule(pl.LightningModule):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.job = job
        self.scores: dict[str, float] = {}

    def setup(self, stage: str) -> None:
        self.fitting = self.job.start(self.trainer.strategy.root_device)

    def configure_optimizers(self) -> None:
        """EM needs none."""

    def train_dataloader(self) -> list[int]:
        """One token batch: the counts are already on the device, laid out for the kernel."""
        return [0]

    def training_step(self, batch: int) -> None:
        if not self.fitting.done:
            self.scores = self.fitting.step()
            for logger in self.loggers:
                logger.log_metrics(self.scores, step=self.fitting.passes)
        self.trainer.should_stop |= self.fitting.done

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["fitting"] = self.fitting.state_dict()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.fitting.load_state_dict(checkpoint["fitting"])
