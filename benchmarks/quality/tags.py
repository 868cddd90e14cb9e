"""The tag models on real tags, by the protocols of `evaluate.py` with their defaults."""

from collections.abc import Iterator
from itertools import product

import mudsem_torch as ms
from benchmarks import public
from benchmarks.quality import SEEDS, Table

TASKS = {
    "search": ("Keyword search, r-precision", {"r_precision": ""}),
    "retrieval": ("Similar tracks, mAP", {"genre_map": ", genre", "artist_map": ", artist"}),
    "annotation": ("Suggested tags, nDCG@10", {"ndcg_at_10": ""}),
}
MODELS = ("aspect", "lsa", "nmf")


def tag_models() -> Iterator[Table]:
    """A seed sets the model's start and the protocol's masks. The split stays the same."""
    tables = {protocol: Table(title) for protocol, (title, _) in TASKS.items()}
    catalogues = {"Last.fm": public.lastfm(), "Jamendo": public.jamendo()}
    for model, name, seed in product(MODELS, catalogues, SEEDS):
        library = ms.train(catalogues[name], model, seed=seed)
        for protocol, (_, metrics) in TASKS.items():
            scores = ms.evaluate(library, protocol, seed=seed).scores
            systems = {f"`{model}`": next(iter(scores.values()))}
            if model == MODELS[-1]:
                systems |= {"tf-idf": scores["tfidf"], "popularity": scores["popularity"]}
            for system, metric in product(systems, metrics):
                if metric in systems[system]:
                    tables[protocol].add(system, name + metrics[metric], systems[system][metric])
    yield from tables.values()
