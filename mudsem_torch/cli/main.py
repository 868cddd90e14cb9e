"""The `mudsem` command. Queries use an ordinary grammar, since Hydra's refuses `björk` and `r&b`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import mudsem_torch as ms
from mudsem_torch.cli.console import plain_errors
from mudsem_torch.errors import MudsemError

app = typer.Typer(
    help="Find music by meaning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Form(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Run = Annotated[Path, typer.Argument(help="A run folder.", show_default=False)]
Top = Annotated[int, typer.Option(help="How many answers to give for each question.")]
Format = Annotated[
    Form | None, typer.Option("--format", help="By default a table, or what --out's suffix says.")
]
Out = Annotated[Path | None, typer.Option(help="Write to this file in place of stdout.")]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:N or auto. A GPU pays off for large batches.")]
Tracks = Annotated[list[str] | None, typer.Option("--track", help="A track's id. Repeat it for several.")]
All = Annotated[bool, typer.Option("--all", help="Answer for every track in the catalogue.")]

_HYDRA = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mudsem_torch {ms.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command(context_settings=_HYDRA)
def train(context: typer.Context) -> None:
    """Train a model, as train.py does."""
    from mudsem_torch.cli.train import main

    main(context.args)


@app.command(context_settings=_HYDRA)
def evaluate(context: typer.Context) -> None:
    """Score a run, as evaluate.py does."""
    from mudsem_torch.cli.evaluate import main

    main(context.args)


@app.command()
def search(
    run: Run,
    words: Annotated[list[str] | None, typer.Argument(help="What to look for.", show_default=False)] = None,
    queries: Annotated[Path | None, typer.Option(help="A text file with one query a line.")] = None,
    top: Top = 10,
    method: Annotated[str | None, typer.Option(help="likelihood, latent or words; see the manual.")] = None,
    form: Format = None,
    out: Out = None,
    device: Device = "cpu",
) -> None:
    """Find tracks by keywords.

    Example: mudsem search runs/mine "sad piano" --top 20
    """
    from mudsem_torch.data.formats import read_lines

    _one_of({"the words to look for": words, "--queries": queries})
    _check_out(out, run, queries)
    library = ms.load(run, device)
    if queries is None:
        _write(
            library.search_many([" ".join(words or [])], top, method=method, strict=True).drop("query"),
            form,
            out,
        )
        return
    texts = read_lines(queries.expanduser())
    table = library.search_many(texts, top, method=method)
    _write(table, form, out)
    if unanswered := len(set(texts) - set(table["query"].to_pylist())):
        raise MudsemError(f"{unanswered:,} of the queries got no answer")


@app.command()
def similar(
    run: Run,
    tracks: Tracks = None,
    every: All = False,
    other_artists: Annotated[
        bool, typer.Option("--other-artists", help="Leave the track's artist out.")
    ] = False,
    top: Top = 10,
    form: Format = None,
    out: Out = None,
    device: Device = "cpu",
) -> None:
    """Find the tracks most like a track.

    Example: mudsem similar runs/mine --track 007 --other-artists
    """
    _one_of({"--track": tracks, "--all": every})
    _check_out(out, run)
    table = ms.load(run, device).similar_many(tracks, top, other_artists=other_artists, strict=not every)
    _write(table.drop("query") if tracks and len(tracks) == 1 else table, form, out)


@app.command()
def annotate(
    run: Run,
    tracks: Tracks = None,
    every: All = False,
    tags: Annotated[Path | None, typer.Option(help="A tags table of new tracks.")] = None,
    columns: Annotated[
        list[str] | None, typer.Option("--column", help="Ours=yours, as in track=Song.")
    ] = None,
    top: Top = 10,
    form: Format = None,
    out: Out = None,
    device: Device = "cpu",
) -> None:
    """Suggest tags that tracks do not have yet.

    Example: mudsem annotate runs/mine --tags new_tracks.csv --format csv
    """
    _one_of({"--track": tracks, "--all": every, "--tags": tags})
    _check_out(out, run, tags)
    library = ms.load(run, device)
    names = {ours: theirs for ours, _, theirs in (column.partition("=") for column in columns or [])}
    asked = ms.read_catalogue(tags=tags, columns=names) if tags else tracks
    _write(library.annotate_many(asked, top, strict=bool(tracks)), form, out)


@app.command()
def aspects(run: Run, top: Top = 10, form: Format = None, out: Out = None) -> None:
    """List each aspect's likeliest terms.

    Example: mudsem aspects runs/mine --top 5
    """
    _check_out(out, run)
    _write(ms.load(run).aspects(top), form, out)


def main(arguments: Sequence[str] | None = None) -> None:
    with plain_errors():
        app(arguments, prog_name="mudsem")


def _one_of(choices: dict[str, object]) -> None:
    if sum(map(bool, choices.values())) != 1:
        raise MudsemError(f"give one of these: {', '.join(choices)}")


def _check_out(out: Path | None, run: Path, *inputs: Path | None) -> None:
    """An answer must not take the place of what it was made from."""
    if out is None:
        return
    target, run = out.expanduser().resolve(), run.expanduser().resolve()
    kept = [run / name for name in ("config.yaml", "metrics.json", "checkpoint.ckpt", "manifest.json")]
    kept += [path.expanduser().resolve() for path in inputs if path]
    if target in kept or any(
        (folder / "manifest.json").exists() for folder in target.parents if folder.is_relative_to(run)
    ):
        raise MudsemError(f"--out {out} would overwrite an input or a part of the run")


def _write(table: object, form: Form | None, out: Path | None) -> None:
    from mudsem_torch.cli.output import write_table

    write_table(table, form, out and out.expanduser())
