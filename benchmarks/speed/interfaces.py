"""Every feature through every interface, on small and large generated catalogues.

A program's peer is the same work in Python, plus the import that the program cannot avoid.
"""

import http.client
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import mudsem_torch as ms
from benchmarks.speed import EVALUATE, MUDSEM, TRAIN, Row, process, scratch, seconds, server, tables_of
from mudsem_torch.library.registry import MODELS

PROTOCOLS = {
    "blend": ("search", "retrieval", "annotation", "sparse_tags", "emotion_space"),
    "aspect": ("perplexity",),
    "slp": ("mood", "selection"),
}
FILES = {"tags": "tags.csv", "tracks": "tracks.csv", "features": "features.parquet", "ratings": "ratings.csv"}


def everything() -> Iterator[Row]:
    floors = {
        name: min(process(sys.executable, "-c", f"import {name}").seconds for _ in range(3))
        for name in ("torch", "pytorch_lightning")
    }
    for tracks in (2000, 100_000):
        runs, sources = (
            scratch() / f"runs-{tracks}",
            {key: tables_of(tracks) / name for key, name in FILES.items()},
        )
        runs.mkdir()
        for work, command, in_python in (*_trainings(runs, sources), *_commands(runs, sources)):
            floor = "pytorch_lightning" if command[:2] == TRAIN else "torch"
            whole, alone = process(*command).seconds, seconds(in_python)
            yield Row(
                f"{work}, {tracks:,} tracks",
                whole,
                f"Python, and `import {floor}`",
                alone + floors[floor],
                f"{alone:.3g} s in Python",
            )
        yield from _requests(runs, tracks)


Task = tuple[str, list, Callable[[], object]]


def _trainings(runs: Path, sources: dict[str, Path]) -> Iterator[Task]:
    data = [f"data.{key}={path}" for key, path in sources.items()]
    for model in MODELS:
        command = [*TRAIN, f"model={model}", *data, f"out={runs / model}", "trainer.accelerator=cpu"]
        yield (
            f"`train.py model={model}`",
            command,
            lambda model=model: ms.train(ms.read_catalogue(**sources), model, device="cpu"),
        )
    for model, protocols in PROTOCOLS.items():
        for name in protocols:
            command = [*EVALUATE, f"run={runs / model}", f"protocol={name}", "device=cpu"]
            yield (
                f"`evaluate.py protocol={name}`",
                command,
                lambda run=runs / model, name=name: ms.evaluate(ms.load(run), name),
            )


def _commands(runs: Path, sources: dict[str, Path]) -> Iterator[Task]:
    blend, slp, tags, out = runs / "blend", runs / "slp", sources["tags"], f"--out={runs / 'answer.csv'}"
    (words := runs / "queries.txt").write_text(
        "\n".join(queries := [f"tag{n} tag{n + 1}" for n in range(200, 400)])
    )
    (new := runs / "new.csv").write_text("track,tag\nnew,tag5\nnew,tag7\n")
    library, track = partial(ms.load, blend), _first_track(tags)
    tasks = {
        "search": ([blend, "tag50"], lambda: library().search("tag50")),
        "search --queries": ([blend, f"--queries={words}", out], lambda: library().search_many(queries)),
        "similar": ([blend, "--track", track], lambda: library().similar(track)),
        "annotate": ([blend, "--track", track], lambda: library().annotate(track)),
        "annotate --all": ([blend, "--all", out], lambda: library().annotate_many()),
        "mood": ([slp, out], lambda: ms.load(slp).mood_many()),
        "aspects": ([blend], lambda: library().aspects()),
        "export": ([blend, out], lambda: library().export()),
        "check": ([f"--tags={tags}"], lambda: ms.check(tags=tags)),
        "add": ([blend, f"--tags={new}"], lambda: library().add(ms.read_catalogue(tags=new))),
        "remove": ([blend, "--track=new"], lambda: library().remove([track])),
    }
    for name, (arguments, in_python) in tasks.items():
        yield f"`mudsem {name}`", [MUDSEM, name.split()[0], *arguments], in_python


def _requests(runs: Path, tracks: int) -> Iterator[Row]:
    """One client, so this is the delay of a request."""
    blend, slp, track = (
        ms.load(runs / "blend"),
        ms.load(runs / "slp"),
        _first_track(tables_of(tracks) / "tags.csv"),
    )
    asks = {
        "search?q=tag50": partial(blend.search, "tag50"),
        f"similar?track={track}": partial(blend.similar, track),
        f"annotate?track={track}": partial(blend.annotate, track),
        f"mood?track={track}": partial(slp.mood, track),
    }
    with server(runs / "blend", runs / "slp") as port:
        connection = http.client.HTTPConnection("127.0.0.1", port)

        def get(path: str) -> None:
            connection.request("GET", f"/api/{path}")
            if (response := connection.getresponse()).status != 200:
                raise SystemExit(f"{path}: {response.read().decode()}")
            json.load(response)

        for path, in_python in asks.items():
            ours, theirs = (1000 * seconds(work, 31) for work in (partial(get, path), in_python))
            yield Row(
                f"HTTP `{path.partition('?')[0]}`, {tracks:,} tracks", ours, "Python", theirs, unit="ms"
            )


def _first_track(tags: Path) -> str:
    with tags.open() as file:
        return file.readlines(200)[1].partition(",")[0]
