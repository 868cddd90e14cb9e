"""The options that commands share, and what is done with them."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import mudsem_torch as ms
from mudsem_torch.errors import MudsemError


class Form(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Paths = list[Path] | None
Run = Annotated[Path, typer.Argument(help="A run folder.", show_default=False)]
Top = Annotated[int, typer.Option(help="How many answers to give for each question.")]
Format = Annotated[
    Form | None, typer.Option("--format", help="By default a table, or what --out's suffix says.")
]
Out = Annotated[
    Path | None, typer.Option(help="Write to a .csv, .tsv, .json, .jsonl, .parquet, .npz or .txt file.")
]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:N or auto. A GPU pays off for large batches.")]
Tracks = Annotated[list[str] | None, typer.Option("--track", help="A track's id. Repeat it for several.")]
All = Annotated[bool, typer.Option("--all", help="Answer for every track in the catalogue.")]
Tags = Annotated[list[Path] | None, typer.Option(help="A tags table of new tracks. Repeat it for several.")]
Audio = Annotated[
    list[Path] | None, typer.Option(help="A file or a folder of new tracks. Repeat it for several.")
]
Features = Annotated[
    list[Path] | None, typer.Option(help="A features table of new tracks. Repeat it for several.")
]
Columns = Annotated[list[str] | None, typer.Option("--column", help="Ours=yours, as in track=Song.")]
Explain = Annotated[bool, typer.Option("--explain", help="Say which tags and which aspect made each hit.")]
AudioWeight = Annotated[float | None, typer.Option(help="The sound's share of the evidence, from 0 to 1.")]

NEW = "--tags, --audio or --features"


def one_of(choices: dict[str, object]) -> None:
    if sum(map(bool, choices.values())) != 1:
        raise MudsemError(f"give one of these: {'; '.join(choices)}")


def column_names(columns: list[str] | None) -> dict[str, str]:
    return {ours: theirs for ours, _, theirs in (column.partition("=") for column in columns or [])}


def new_tracks(tags: Paths, audio: Paths, features: Paths, columns: list[str] | None) -> Any:
    """A catalogue, or None if no source is given."""
    if tags or audio or features:
        return ms.read_catalogue(tags=tags, audio=audio, features=features, columns=column_names(columns))
    return None


def check_out(out: Path | None, form: Form | None, run: Path | None, *inputs: Paths) -> None:
    """An answer must not take the place of what it was made from, or of what the run was."""
    if out is None:
        return
    from mudsem_torch.cli.output import form_of
    from mudsem_torch.cli.runs import belongs_to_run

    target = out.expanduser().resolve()
    if target in [path.expanduser().resolve() for paths in inputs for path in paths or ()] or (
        run and belongs_to_run(target, run.expanduser().resolve())
    ):
        raise MudsemError(f"--out {out} would overwrite an input or a part of the run")
    form_of(out, form)


def write(table: Any, form: Form | None, out: Path | None) -> None:
    from mudsem_torch.cli.output import write_table

    write_table(table, form, out and out.expanduser())
