"""The `mudsem` command. Queries use an ordinary grammar, since Hydra's refuses `björk` and `r&b`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import mudsem_torch as ms
from mudsem_torch.cli.audio import extract, regions
from mudsem_torch.cli.catalogue import add, check, compare, export, remove, serve
from mudsem_torch.cli.console import plain_errors, spare_the_collector
from mudsem_torch.cli.options import (
    NEW,
    All,
    Audio,
    AudioWeight,
    Columns,
    Device,
    Explain,
    Features,
    Format,
    Out,
    Run,
    Tags,
    Top,
    Tracks,
    check_out,
    new_tracks,
    one_of,
    write,
)
from mudsem_torch.errors import MudsemError

app = typer.Typer(
    help="Find music by meaning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
    queries: Annotated[
        list[Path] | None, typer.Option(help="A file with one query a line, or a table with a query column.")
    ] = None,
    top: Top = 10,
    without: Annotated[
        list[str] | None, typer.Option(help="A word or a tag to avoid. Repeat it for several.")
    ] = None,
    explain: Explain = False,
    audio_weight: AudioWeight = None,
    method: Annotated[str | None, typer.Option(help="likelihood, latent or words; see the manual.")] = None,
    form: Format = None,
    out: Out = None,
    device: Device = "cpu",
) -> None:
    """Find tracks by keywords.

    Example: mudsem search runs/mine "sad piano" --without vocals --explain
    """
    from mudsem_torch.data.lists import read_list

    one_of({"the words to look for": words, "--queries": queries})
    check_out(out, form, run, queries)
    library = ms.load(run, device)
    texts = (
        [" ".join(words)]
        if words
        else [text for path in queries or () for text in read_list(path.expanduser(), "query")]
    )
    options = {"without": without or (), "explain": explain, "audio_weight": audio_weight, "method": method}
    table = library.search_many(texts, top, strict=not queries, **options)
    if not queries:
        write(table.drop("query"), form, out)
        return
    write(table, form, out)
    if unanswered := len(set(texts) - set(table["query"].to_pylist())):
        raise MudsemError(f"{unanswered:,} of the queries got no answer")


@app.command()
def similar(
    run: Run,
    tracks: Tracks = None,
    every: All = False,
    tags: Tags = None,
    audio: Audio = None,
    features: Features = None,
    columns: Columns = None,
    other_artists: Annotated[
        bool, typer.Option("--other-artists", help="Leave the track's artist out.")
    ] = False,
    explain: Explain = False,
    audio_weight: AudioWeight = None,
    top: Top = 10,
    form: Format = None,
    out: Out = None,
    device: Device = "cpu",
) -> None:
    """Find the tracks most like a track.

    Example: mudsem similar runs/mine --track 007 --other-artists
    """
    one_of({"--track": tracks, "--all": every, NEW: tags or audio or features})
    check_out(out, form, run, tags, features, audio)
    library, asked = ms.load(run, device), tracks or new_tracks(tags, audio, features, columns)
    table = library.similar_many(
        asked,
        top,
        other_artists=other_artists,
        explain=explain,
        audio_weight=audio_weight,
        strict=bool(tracks),
    )
    one_file = audio and len(audio) == 1 and audio[0].expanduser().is_file() and len(asked) == 1
    write(table.drop("query") if one_file or len(tracks or []) == 1 else table, form, out)


@app.command()
def annotate(
    run: Run,
    tracks: Tracks = None,
    every: All = False,
    tags: Tags = None,
    audio: Audio = None,
    features: Features = None,
    columns: Columns = None,
    top: Top = 10,
    form: Format = None,
    out: Out = None,
    device: Device = "cpu",
) -> None:
    """Suggest tags that tracks do not have yet.

    Example: mudsem annotate runs/mine --tags new_tracks.csv --format csv
    """
    one_of({"--track": tracks, "--all": every, NEW: tags or audio or features})
    check_out(out, form, run, tags, features, audio)
    library, asked = ms.load(run, device), tracks or new_tracks(tags, audio, features, columns)
    write(library.annotate_many(asked, top, strict=bool(tracks)), form, out)


@app.command()
def mood(
    run: Run,
    tracks: Tracks = None,
    tags: Tags = None,
    audio: Audio = None,
    features: Features = None,
    columns: Columns = None,
    terms: Annotated[str, typer.Option(help="Mood words to weigh too, as in happy,dark.")] = "",
    form: Format = None,
    out: Out = None,
    device: Device = "cpu",
) -> None:
    """Give the valence, arousal and tension of the whole catalogue, of some tracks, or of new ones.

    Example: mudsem mood runs/mine --audio new_music/ --terms happy,dark
    """
    if tracks:
        one_of({"--track": tracks, NEW: tags or audio or features})
    check_out(out, form, run, tags, features, audio)
    library, asked = ms.load(run, device), tracks or new_tracks(tags, audio, features, columns)
    write(
        library.mood_many(asked, terms=[term.strip() for term in terms.split(",") if term.strip()]), form, out
    )


@app.command()
def aspects(run: Run, top: Top = 10, form: Format = None, out: Out = None) -> None:
    """List each aspect's likeliest terms.

    Example: mudsem aspects runs/mine --top 5
    """
    check_out(out, form, run)
    write(ms.load(run).aspects(top), form, out)


for command in (extract, regions, check, add, remove, export, compare, serve):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    spare_the_collector()
    with plain_errors():
        app(arguments, prog_name="mudsem")
