"""The default fit beside 200 Gibbs sweeps of tomotopy's LDA, in time and in held-out perplexity."""

import copy
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

import mudsem_torch as ms
from benchmarks import public
from benchmarks.generated import halves, perplexity, planted
from benchmarks.speed import Row, seconds
from mudsem_torch.counts import as_counts
from mudsem_torch.data.split import TEST, halve_tags
from mudsem_torch.models.em import fold_in
from mudsem_torch.pipeline import Job, Settings

K, SEEDS = 100, 3


class Task(NamedTuple):
    training: sparse.csr_array
    seen: sparse.csr_array
    hidden: sparse.csr_array


def real_task(catalogue: ms.Catalogue) -> Task:
    """The test artists' tracks, halved by whole tags. LDA needs whole numbers, so each term counts once."""
    job = Job(catalogue, Settings("aspect", weighting="binary"))
    test = halve_tags(catalogue.select(np.flatnonzero(job.parts == TEST)), seed=0)
    training, seen, hidden = (
        job.vocabulary.encode(part).to_scipy() for part in (catalogue.select(job.training), *test)
    )
    known = np.flatnonzero(seen.sum(1))
    return Task(training[np.flatnonzero(training.sum(1))], seen[known], hidden[known])


def planted_task() -> Task:
    counts = planted(22_000, 5000, K, draws=40).counts
    counts = counts[:, np.flatnonzero(counts[:20_000].sum(0))]
    seen, hidden = halves(counts[20_000:])
    known = np.flatnonzero(seen.sum(1))
    return Task(counts[:20_000], seen[known], hidden[known])


def time_to_perplexity() -> Iterator[Row]:
    tasks = {
        "Last.fm": real_task(public.lastfm()),
        "Jamendo": real_task(public.jamendo()),
        "generated": planted_task(),
    }
    for name, task in tasks.items():
        ms.AspectModel(K, max_passes=2).fit(task.training)
        runs = []
        for seed in range(SEEDS):
            their_time, target = lda(task, seed)
            runs.append((their_time, target, *ours(task, seed, target)))
        their_time, target, reached, whole, final = np.mean(runs, axis=0)
        spreads = np.std(runs, axis=0)
        note = f"whole fit {whole:.2f} s; perplexity {final:.1f} ± {spreads[4]:.1f}"
        note += f" against {target:.1f} ± {spreads[1]:.1f}"
        yield Row(f"Fit to LDA's perplexity, {name}", reached, "tomotopy", their_time, note, must=10, aim=30)


def ours(task: Task, seed: int, target: float) -> tuple[float, float, float]:
    """The time to the target (infinite if it is missed), the whole fit's time, and its perplexity."""
    model, started = ms.AspectModel(K, seed), []
    elapsed = seconds(lambda: started.append(model.start_fit(task.training)))
    stages = []
    while not started[0].done:
        elapsed += seconds(started[0].step)
        stages.append((elapsed, copy.deepcopy(model)))
    elapsed += seconds(started[0].finish)

    def score(model: ms.AspectModel) -> float:
        return perplexity(model.transform(task.seen).numpy(), model.word_given_aspect.numpy(), task.hidden)

    return next((time for time, stage in stages if score(stage) <= target), np.inf), elapsed, score(model)


def lda(task: Task, seed: int) -> tuple[float, float]:
    """Its time and perplexity. It gets the best of its own inference and nine settings of ours."""
    import tomotopy

    def documents(counts: sparse.csr_array) -> list[list[str]]:
        tokens = np.repeat(counts.indices, counts.data.astype(int)).astype(str)
        return [part.tolist() for part in np.split(tokens, counts.sum(1).cumsum().astype(int)[:-1])]

    model = tomotopy.LDAModel(k=K, seed=seed + 1)
    for document in documents(task.training):
        model.add_doc(document, ignore_empty_words=True)
    time = seconds(lambda: model.train(200, workers=torch.get_num_threads()))

    words = np.full((task.training.shape[1], K), 1e-10, np.float32)
    words[list(map(int, model.used_vocabs))] = np.transpose(
        [model.get_topic_word_dist(topic) for topic in range(K)]
    )
    candidates = [np.array(model.infer([model.make_doc(document) for document in documents(task.seen)])[0])]
    for prior, steps in product((0.3, 1, 3), (3, 5, 15)):
        candidates.append(fold_in(as_counts(task.seen), torch.from_numpy(words), prior, steps).numpy())
    return time, min(perplexity(vectors, words, task.hidden) for vectors in candidates)
