"""The tag models on real tags beside the simple peers, by the protocols of `evaluate.py` with their defaults.

The blend's search and similarity were designed on the artists of `first_half`. The other half confirms them.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

import mudsem_torch as ms
from benchmarks import public
from benchmarks.quality import SEEDS, Table
from benchmarks.quality.peers import PEERS
from mudsem_torch.data.split import artist_groups

TASKS = {
    "search": ("Keyword search, r-precision", {"r_precision": ""}),
    "retrieval": ("Similar tracks, mAP", {"genre_map": ", genre", "artist_map": ", artist"}),
    "annotation": ("Suggested tags, nDCG@10", {"ndcg_at_10": ""}),
}
MODELS = ("blend", "aspect", "lsa", "nmf")


def first_half(catalogue: ms.Catalogue) -> np.ndarray:
    artists = artist_groups(catalogue)
    return np.random.default_rng(5).random(artists.max() + 1)[artists] < 0.5


def tag_models() -> Iterator[Table]:
    """A seed sets the model's start and the protocol's masks. Sound is left out."""
    catalogues = {
        "Last.fm": public.lastfm(),
        "Last.fm, other half": public.lastfm().select(np.flatnonzero(~first_half(public.lastfm()))),
        "Jamendo": public.jamendo(),
        "CAL500": public.cal500(),
        "Last.fm moods": public.lastfm_moods(),
    }
    tables = {protocol: Table(title) for protocol, (title, _) in TASKS.items()}
    for model, name, seed in product(MODELS, catalogues, SEEDS):
        library = ms.train(catalogues[name], model, seed=seed, scale=0)
        for protocol, (_, metrics) in TASKS.items():
            if (name, protocol) == ("CAL500", "retrieval"):  # it has no artists or genres
                continue
            options = {} if protocol == "retrieval" else {"untagged": 0}
            peers = (
                {peer: partial(make, seed=seed) for peer, make in PEERS.items()}
                if model == MODELS[-1]
                else {}
            )
            scores = ms.evaluate(library, protocol, seed=seed, peers=peers, **options).scores
            systems = {f"`{model}`": next(iter(scores.values()))}
            if peers:
                systems |= {peer: scores[peer] for peer in peers} | {
                    "tf-idf": scores["tfidf"],
                    "popularity": scores["popularity"],
                }
            for system, metric in product(systems, metrics):
                if metric in systems[system]:
                    tables[protocol].add(system, name + metrics[metric], systems[system][metric])
    yield from tables.values()
