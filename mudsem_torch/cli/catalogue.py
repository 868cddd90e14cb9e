"""The commands around a training: check the data before it; then edit, export, compare and serve."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import mudsem_torch as ms
from mudsem_torch.cli.console import notes
from mudsem_torch.cli.options import (
    Audio,
    Columns,
    Device,
    Features,
    Format,
    Out,
    Run,
    Tags,
    Tracks,
    check_out,
    column_names,
    one_of,
    write,
)
from mudsem_torch.errors import MudsemError

TracksTable = Annotated[list[Path] | None, typer.Option("--tracks", help="A tracks table.")]


class What(StrEnum):
    tracks = "tracks"
    terms = "terms"
    moods = "moods"


def check(
    tags: Annotated[list[Path] | None, typer.Option(help="A tags table. Repeat it for several.")] = None,
    tracks: TracksTable = None,
    audio: Annotated[list[Path] | None, typer.Option(help="A folder of music.")] = None,
    features: Annotated[list[Path] | None, typer.Option(help="A features table.")] = None,
    ratings: Annotated[list[Path] | None, typer.Option(help="A ratings table.")] = None,
    data: Annotated[str, typer.Option(help="A built-in data set, as for train.py.")] = "table",
    root: Annotated[list[Path] | None, typer.Option(help="That data set's folder, file or archive.")] = None,
    columns: Columns = None,
    k: Annotated[int, typer.Option("--k", "-k", help="For the estimate of memory.")] = 100,
    form: Format = None,
    out: Out = None,
    device: Device = "auto",
) -> None:
    """Report unmatched ids, duplicates, bad audio, tag statistics and the memory that training will need.

    Example: mudsem check --tags tags.csv --tracks tracks.csv --audio music/ --k 200
    """
    check_out(out, form, None, tags, tracks, features, ratings, root)
    sources = {
        "tags": tags,
        "tracks": tracks,
        "audio": audio,
        "features": features,
        "ratings": ratings,
        "root": root,
    }
    write(ms.check(k=k, device=device, name=data, columns=column_names(columns), **sources), form, out)


def add(
    run: Run,
    tags: Tags = None,
    tracks: TracksTable = None,
    audio: Audio = None,
    features: Features = None,
    columns: Columns = None,
    device: Device = "cpu",
) -> None:
    """Fold new or changed tracks into a run's index. What is given of a track takes the place of what it had.

    Example: mudsem add runs/mine --tags new_tags.csv --tracks new_tracks.csv --audio new_music/
    """
    from mudsem_torch.data.sources import read_sources

    if not (tags or tracks or audio or features):
        raise MudsemError("give some of these: --tags, --tracks, --audio, --features")
    with ms.editing(run, device) as library:
        known = library.index.catalogue.tracks["track"].to_pylist()
        sources = read_sources(
            tags=tags,
            tracks=tracks,
            audio=audio,
            features=features,
            columns=column_names(columns),
            known=known,
        )
        added = library.add(sources.catalogue())
    notes().info(
        "Added %s tracks and changed %s; the index has %s",
        *(f"{count:,}" for count in (*added[:2], len(library))),
    )
    if added.unknown_tags and "search" in library.weights.answers:
        notes().info(
            "The %s unknown tags are found by exact match until you train again",
            f"{len(added.unknown_tags):,}",
        )


def remove(
    run: Run,
    tracks: Tracks = None,
    listed: Annotated[
        list[Path] | None,
        typer.Option("--tracks", help="A file of ids, one a line, or a table with a track column."),
    ] = None,
) -> None:
    """Take tracks out of a run's index. If one of the ids is unknown, nothing is removed.

    Example: mudsem remove runs/mine --track 007 --track 008
    """
    from mudsem_torch.data.lists import read_list

    one_of({"--track": tracks, "--tracks": listed})
    with ms.editing(run) as library:
        known = set(library.index.catalogue.tracks["track"].to_pylist() if listed else ())
        count = library.remove(
            tracks or [id for path in listed or () for id in read_list(path.expanduser(), "track", known)]
        )
    notes().info("Removed %s tracks; the index has %s", f"{count:,}", f"{len(library):,}")


def export(
    run: Run,
    what: Annotated[
        What | None, typer.Option(help="By default a mood model's moods, and else track vectors.")
    ] = None,
    form: Format = None,
    out: Out = None,
) -> None:
    """Write track vectors, term vectors or moods, with their ids.

    Example: mudsem export runs/mine --what terms --out terms.parquet
    """
    check_out(out, form, run)
    write(ms.load(run).export(what), form, out)


def compare(
    folder: Annotated[Path, typer.Argument(help="A sweep, or any folder of runs.", show_default=False)],
    metric: Annotated[
        str | None, typer.Option(help="Its name in metrics.json, or the last part of that.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="By default compare.png in the folder.")] = None,
    form: Format = None,
    out: Out = None,
) -> None:
    """Show runs as one table, with the mean and spread over seeds, and plot the metric against k and scale.

    Example: mudsem compare runs/sweep --metric genre_map
    """
    import pyarrow as pa

    from mudsem_torch.cli import comparing
    from mudsem_torch.plots import save_figure
    from mudsem_torch.plots.sweep import plot_sweep

    folder = folder.expanduser()
    for config in folder.rglob("config.yaml"):
        check_out(out, form, config.parent)
    rows, settings, metric = comparing.compare(folder, metric)
    notes().info("Comparing %s", metric)
    text = [name for name in settings if name not in ("k", "scale")]
    shown = [row | {name: None if row[name] is None else str(row[name]) for name in text} for row in rows]
    write(pa.Table.from_pylist(shown), form, out)
    save_figure(plot_sweep(rows, settings, metric), plot := (plot or folder / "compare.png").expanduser())
    notes().info("The plot is in %s", plot)


def serve(
    run: Run,
    mood_run: Annotated[
        Path | None, typer.Argument(help="A mood model's run, for the map.", show_default=False)
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    host: Annotated[
        str, typer.Option(help="There is no login: any other address opens the catalogue to it.")
    ] = "127.0.0.1",
    device: Device = "cpu",
) -> None:
    """Serve a read-only HTTP API, and a page to browse the catalogue.

    Example: mudsem serve runs/mine runs/mood --port 8000
    """
    try:
        from mudsem_torch.serve.server import run_server
    except ModuleNotFoundError as error:
        raise MudsemError(f'serving needs {error.name}: pip install "mudsem-torch[serve]"') from None
    run_server(run, mood_run, host, port, device)
