"""From a catalogue and settings to a fitted library. `train.py` and the protocols take this same road."""

from typing import Any

from mudsem_torch.data.catalogue import Catalogue
from mudsem_torch.devices import Device, choose_device
from mudsem_torch.errors import MudsemError
from mudsem_torch.library import Library
from mudsem_torch.pipeline.job import Job
from mudsem_torch.pipeline.settings import Settings
from mudsem_torch.workspace import Workspace

__all__ = ["Job", "Settings", "train"]


def train(
    catalogue: Catalogue,
    model: str = "blend",
    *,
    device: Device = None,
    start_from: Library | None = None,
    stream: bool | None = None,
    **settings: Any,
) -> Library:
    """Fit a model to the catalogue's training tracks, and index every track.

    Args:
        model: a name in `library.registry.MODELS`, such as "aspect".
        device: by default a GPU, if there is one.
        start_from: an earlier library of the same model and k, whose aspects are the start.
        stream: keep the counts on disk while fitting; by default, if they would not fit on the device.
        settings: k, seed and the other fields of `Settings`, and the model's own options.
    """
    if not isinstance(catalogue, Catalogue):
        raise MudsemError("train takes a catalogue: pass it read_catalogue(tags=...)")
    device = choose_device(device)
    job = Job(catalogue, Settings.of(model=model, **settings), device, start_from)
    job.start(device, Workspace(stream)).run()
    return job.library()
