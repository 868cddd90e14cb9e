"""From a CSV file to the first search: a million generated tracks with 100,000 terms, and a tenth of each."""

import sys
from collections.abc import Iterator

from benchmarks.speed import EVALUATE, MUDSEM, TRAIN, Cost, Row, process, scratch, tables_of

LIMIT = 8 * 2**30 / 1e6
PROTOCOLS = ("search", "retrieval", "annotation", "perplexity", "sparse_tags", "emotion_space")
BARE_FIT = """
import sys, pytorch_lightning, torch, mudsem_torch as ms
from mudsem_torch.pipeline import Job, Settings
catalogue = ms.read_catalogue(tags=sys.argv[1] + "/tags.csv", tracks=sys.argv[1] + "/tracks.csv")
settings = Settings.of(model="aspect", tolerance=float(sys.argv[2]))
Job(catalogue, settings).start(torch.device("cpu")).run()
"""


def train(name: str, tracks: int, *settings: str) -> Cost:
    data = (f"data.{kind}={tables_of(tracks) / kind}.csv" for kind in ("tags", "tracks"))
    return process(*TRAIN, *data, *settings, f"out={scratch() / name}-{tracks}", "trainer.accelerator=cpu")


def a_million() -> Iterator[Row]:
    for model in ("aspect", "blend"):
        costs = []
        for tracks in (100_000, 1_000_000):
            fit = train(model, tracks, f"model={model}")
            search = process(MUDSEM, "search", f"{scratch() / model}-{tracks}", "tag50")
            costs.append(Cost(fit.seconds + search.seconds, max(fit.megabytes, search.megabytes)))
        (tenth, whole), work = costs, f"File to first search, `{model}`"
        yield Row(work, whole.seconds, "a tenth of the data", tenth.seconds, must=1 / 12)
        yield Row(
            f"{work}, memory", whole.megabytes, "a tenth of the data", tenth.megabytes, unit="MB", must=1 / 12
        )
        yield Row(f"{work}, memory", whole.megabytes, "8 GiB", LIMIT, unit="MB", must=1)

    sound = (
        f"data.{name.partition('.')[0]}={tables_of(1_000_000) / name}"
        for name in ("features.parquet", "ratings.csv")
    )
    train("slp", 1_000_000, "model=slp", *sound)
    for model, name in (*(("aspect", name) for name in PROTOCOLS), ("slp", "mood"), ("slp", "selection")):
        cost = process(*EVALUATE, f"run={scratch() / model}-1000000", f"protocol={name}", "device=cpu")
        yield Row(
            f"`protocol={name}`, memory",
            cost.megabytes,
            "8 GiB",
            LIMIT,
            f"{cost.seconds:.1f} s",
            "MB",
            must=1,
        )


def around_the_fit() -> Iterator[Row]:
    """The quickest of three runs each, in turn. The program also indexes, saves and validates."""
    for work, tracks, tolerance in (
        ("200 passes over 100,000 tracks", 100_000, 0),
        ("a million tracks", 1_000_000, 0.003),
    ):
        ours, theirs = [], []
        for turn in range(3):
            ours.append(
                train(f"timed-{turn}", tracks, "model=aspect", f"model.tolerance={tolerance}").seconds
            )
            theirs.append(process(sys.executable, "-c", BARE_FIT, tables_of(tracks), tolerance).seconds)
        yield Row(f"`train.py`, {work}", min(ours), "imports, reading and fit", min(theirs), must=1 / 1.15)
