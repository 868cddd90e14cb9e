"""The Lightning modules. An epoch is one pass of the same `Fitting` that `Model.fit` steps through."""

from typing import Any

import pytorch_lightning as pl
import torch

from mudsem_torch.data.split import TRAIN, VALIDATION
from mudsem_torch.mood.from_tags import TagMood
from mudsem_torch.muswords.track_map import TrackMap
from mudsem_torch.pipeline import Job
from mudsem_torch.workspace import Workspace


class FitModule(pl.LightningModule):
    def __init__(self, job: Job, workspace: Workspace) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.job, self.workspace = job, workspace
        self.scores: dict[str, float] = {}

    def setup(self, stage: str) -> None:
        self.fitting = self.job.start(self.trainer.strategy.root_device, self.workspace)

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

    def results(self) -> tuple[dict[str, float], dict[str, Any]]:
        """The finished model's own scores and figures, by name."""
        return {}, {}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"fitting": self.fitting.state_dict(), "ranks": self.workspace.ranks}
        checkpoint["callbacks"] = {}  # so that each resume gets the whole of trainer.max_time

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.fitting.load_state_dict(checkpoint["fitting"])


class MapModule(FitModule):
    """For `model=som`. It draws the U-matrix and the hit map, and measures the map's two errors."""

    def results(self) -> tuple[dict[str, float], dict[str, Any]]:
        from mudsem_torch.plots.maps import plot_units

        model, job = self.job.model, self.job
        assert isinstance(model, TrackMap)
        points, present = model.points(job.catalogue, job.vocabulary)
        scores = {}
        for split, part in (("train", TRAIN), ("validation", VALIDATION)):
            if len(some := points[present & torch.from_numpy(job.parts == part).to(present.device)]):
                scores[f"{split}/map/quantisation_error"] = model.map.quantisation_error(some)
                scores[f"{split}/map/topographic_error"] = model.map.topographic_error(some)
        grid = model.map.positions.cpu().numpy(), model.map.grid == "hexagonal"
        note = " (generated data)" * job.catalogue.generated
        figures = {
            "u_matrix": plot_units(
                *grid, model.map.u_matrix().cpu().numpy(), f"U-matrix{note}", "distance to neighbours"
            ),
            "hit_map": plot_units(
                *grid, model.map.hits(points[present]).cpu().numpy(), f"Hit map{note}", "tracks"
            ),
        }
        return scores, figures


class MoodModule(FitModule):
    """For the models with a mood space. It draws the circumplex, and keeps the measures of the fit."""

    def results(self) -> tuple[dict[str, float], dict[str, Any]]:
        from mudsem_torch.plots.circumplex import plot_circumplex

        model, catalogue = self.job.model, self.job.catalogue
        assert isinstance(model, TagMood)
        placed = model.act.idf.cpu().numpy() > 0
        points, uses = (
            model.act.positions[:, :2].cpu().numpy(),
            model.terms.count(catalogue).rows_per_column().numpy(),
        )
        title = "Mood words" + " (generated data)" * catalogue.generated
        return self.scores, {
            "circumplex": plot_circumplex(
                model.act.placed, points[placed], uses[placed], model.act.anchors, title
            )
        }


def module_for(job: Job, workspace: Workspace) -> FitModule:
    if isinstance(job.model, TagMood):
        return MoodModule(job, workspace)
    return (MapModule if isinstance(job.model, TrackMap) else FitModule)(job, workspace)
