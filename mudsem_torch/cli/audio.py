"""The commands that look at audio with no model."""

from pathlib import Path
from typing import Annotated

import typer

import mudsem_torch as ms
from mudsem_torch.cli.options import Device, Format, Out, check_out, write
from mudsem_torch.errors import MudsemError


def extract(
    audio: Annotated[list[Path], typer.Argument(help="Folders or files.", show_default=False)],
    preset: Annotated[int, typer.Option(help="How many descriptors: 66, 128 or 178.")] = 178,
    form: Format = None,
    out: Out = None,
    device: Device = "auto",
) -> None:
    """Write each audio file's descriptors, as a table that data.features takes.

    Example: mudsem extract music/ --out features.parquet
    """
    check_out(out, form, None, audio)
    table = ms.extract(audio, preset, device=device)
    write(table, form, out)
    if table.columns[-1].null_count == len(table):
        raise MudsemError("none of the files has usable audio")


def regions(
    file: Annotated[Path, typer.Argument(help="An audio file.", show_default=False)],
    out: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")] = Path("regions.png"),
) -> None:
    """Plot a file's MFCCs, boundary function and regions of interest, and list the regions.

    Example: mudsem regions music/007.mp3 --out 007.png
    """
    import tempfile

    import pyarrow as pa
    import torch

    from mudsem_torch.audio.decode import RATE, USABLE, decode
    from mudsem_torch.audio.regions import FRAME, WINDOW, find_regions
    from mudsem_torch.plots import save_figure
    from mudsem_torch.plots.regions import plot_regions

    with tempfile.TemporaryDirectory() as folder:
        recording = decode(file.expanduser(), Path(folder, "samples"))
        if recording.status not in USABLE:
            raise MudsemError(f"{file} is {recording.status}")
        found = find_regions(recording, torch.device("cpu"))
    seconds = found.frames.numpy() * FRAME / RATE
    spans = [(seconds[at], seconds[at : at + WINDOW][-1] + FRAME / RATE) for at in found.starts.tolist()]
    curves = seconds[WINDOW:][: len(found.boundary)], found.boundary.numpy(), found.smoothed.numpy()
    save_figure(plot_regions(file.name, seconds, found.mfccs.numpy(), *curves, spans), out.expanduser())
    write(
        pa.Table.from_pylist([{"start": f"{start:.1f}", "stop": f"{stop:.1f}"} for start, stop in spans]),
        None,
        None,
    )
