"""Queries in process, through the command and over HTTP, on generated catalogues."""

import asyncio
import re
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import torch

import mudsem_torch as ms
from benchmarks import public
from benchmarks.generated import planted_catalogue
from benchmarks.speed import MUDSEM, Row, peak_megabytes, process, scratch, seconds, server
from mudsem_torch.library.top import top_scores
from mudsem_torch.pipeline import Job, Settings

WORDS = [f"tag{int(rank)}" for rank in np.geomspace(1, 5000, 32)]
CLIENTS = 16


@cache
def trained(model: str, tracks: int = 100_000) -> ms.Library:
    return ms.train(planted_catalogue(tracks, 20_000), model, device="cpu")


def each(ask: Callable[[str], object], questions: list[str]) -> float:
    """Milliseconds a question."""
    ask(questions[0])
    return seconds(lambda: [ask(question) for question in questions], 5) / len(questions) * 1000


def in_a_million() -> Iterator[Row]:
    library = trained.__wrapped__("aspect", 1_000_000)
    vectors, words = library.index.vectors.numpy(), library.model.components.numpy()

    def with_numpy(word: str) -> np.ndarray:
        return np.argpartition(vectors @ words[library.weights.vocabulary.numbers[word]], -10)[-10:]

    for work, ask in (
        ("Search in a million tracks", library.search),
        (
            "The same, scoring every track",
            lambda word: top_scores(library.ranker.search([library.ranker.parse(word)]), 10),
        ),
    ):
        targets = {"must": 1, "aim": 3} if ask == library.search else {}
        yield Row(work, each(ask, WORDS), "NumPy", each(with_numpy, WORDS), unit="ms", **targets)


def served() -> Iterator[Row]:
    """100,000 tracks. The HTTP clients share the machine with the server."""
    for model in ("aspect", "blend"):
        trained(model).save(run := scratch() / f"served-{model}")
        ours, bare = (
            statistics.median(process(*command).seconds for _ in range(7))
            for command in ([MUDSEM, "search", run, "tag50"], [sys.executable, "-c", "import torch"])
        )
        yield Row(f"`mudsem search`, `{model}`", ours, "`import torch`", bare, must=1 / 1.5)
        in_process = each(trained(model).search, WORDS)
        with server(run) as port:
            asyncio.run(_clients(port))
            over_http = (
                seconds(lambda port=port: asyncio.run(_clients(port)), 3) / CLIENTS / len(WORDS) * 1000
            )
        yield Row(
            f"Search over HTTP, {CLIENTS} clients, `{model}`",
            over_http,
            "in process",
            in_process,
            unit="ms",
            aim=0.5,
        )


async def _clients(port: int) -> None:
    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for word in WORDS:
            writer.write(f"GET /api/search?q={word} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            if not head.startswith(b"HTTP/1.1 200"):
                raise SystemExit(head.decode())
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))


def blend() -> Iterator[Row]:
    """What the blend costs, beside one aspect model. Both have k=100."""

    def fit(catalogue: ms.Catalogue, model: str) -> float:
        jobs = [Job(catalogue, Settings(model)) for _ in range(4 if len(catalogue) < 50_000 else 2)]
        jobs.pop().start(torch.device("cpu")).run()
        return seconds(lambda: jobs.pop().start(torch.device("cpu")).run(), len(jobs))

    wide = planted_catalogue(50_000, 110_000, 60)
    for name, catalogue in (
        ("Last.fm", public.lastfm()),
        ("Jamendo", public.jamendo()),
        ("50,000 generated tracks", wide),
    ):
        yield Row(
            f"`blend` fit, {name}", fit(catalogue, "blend"), "`aspect`", fit(catalogue, "aspect"), must=1 / 8
        )
    ours, theirs = (
        peak_megabytes(partial(ms.train, wide, model, min_tracks=2, device="cpu"))
        for model in ("blend", "aspect")
    )
    terms = len(Job(wide, Settings(min_tracks=2)).vocabulary)
    yield Row(f"`blend` peak memory, {terms:,} terms", ours, "`aspect`", theirs, unit="MB")

    ids = [f"t{number:07}" for number in range(0, 100_000, 5000)]
    for query, questions in (("search", WORDS), ("similar", ids), ("annotate", ids)):
        ours, theirs = (each(getattr(trained(model), query), questions) for model in ("blend", "aspect"))
        yield Row(f"`blend` {query}, 100,000 tracks", ours, "`aspect`", theirs, unit="ms", must=1 / 3)
