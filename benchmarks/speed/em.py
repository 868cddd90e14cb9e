"""EM beside scikit-learn's KL-NMF and enstop's pLSA, on generated counts."""

import importlib
import multiprocessing
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import sparse

import mudsem_torch as ms
from benchmarks.generated import halves, perplexity, planted
from benchmarks.speed import Row, peak_megabytes, seconds

K = 100


@cache
def counts() -> sparse.csr_matrix:
    """100,000 tracks, 20,000 Zipf words, 4.5 million non-zeros."""
    return sparse.csr_matrix(planted(100_000, 20_000, K, draws=55).counts)


def scikit_learn(steps: int, k: int = K):
    from sklearn.decomposition import NMF

    warnings.filterwarnings("ignore", module="sklearn")
    return NMF(
        k, solver="mu", beta_loss="kullback-leibler", init="random", max_iter=steps, tol=0, random_state=0
    )


def fit_enstop(module: str, matrix: sparse.csr_matrix, passes: int) -> None:
    """Its third variant, block_parallel_plsa, overflows past 65,535 tracks."""
    fit, weights = importlib.import_module(f"enstop.{module}").plsa_fit, np.ones(matrix.shape[0], np.float32)
    fit(matrix, K, weights, n_iter=passes, n_iter_per_test=10**6, random_state=0)


FITS: dict[str, Callable[[sparse.csr_matrix, int], object]] = {
    "scikit-learn": lambda matrix, passes: scikit_learn(passes).fit(matrix),
    "enstop": partial(fit_enstop, "plsa"),
    "enstop, streamed": partial(fit_enstop, "streamed_plsa"),
    "default": lambda matrix, passes: ms.AspectModel(K, max_passes=passes).fit(matrix),
    "plain": lambda matrix, passes: ms.AspectModel.plain(K, max_passes=passes).fit(matrix),
}


def one_pass() -> Iterator[Row]:
    """A peer's pass is a fifth of the difference between fits of six passes and of one: no set-up counts."""
    peers = {}
    for name in ("scikit-learn", "enstop", "enstop, streamed"):
        FITS[name](counts()[:500], 2)
        peers[name] = (
            seconds(partial(FITS[name], counts(), 6)) - seconds(partial(FITS[name], counts(), 1))
        ) / 5
    fastest = min(peers, key=peers.__getitem__)
    others = "; ".join(f"{name} {time:.2f} s" for name, time in peers.items() if name != fastest)
    for name, model in (("plain", ms.AspectModel.plain(K)), ("default", ms.AspectModel(K))):
        fitting = model.start_fit(counts())
        fitting.step()
        yield Row(
            f"EM pass, {name}", seconds(fitting.step, 41), fastest, peers[fastest], others, must=20, aim=40
        )


def from_10_to_1000() -> Iterator[Row]:
    """Our whole default fit, start and all, beside as many of scikit-learn's passes, timed as above."""
    for tracks, words in ((2000, 1000), (20_000, 30_000)):
        matrix = sparse.csr_matrix(planted(tracks, words, 60, draws=30, seed=1).counts)
        for k in (10, 300, 1000):
            (fitting := ms.AspectModel(k).start_fit(matrix)).run()
            one, six = (
                seconds(partial(scikit_learn(steps, k).fit, matrix), 3 if k == 10 else 1) for steps in (1, 6)
            )
            ours = seconds(partial(ms.AspectModel(k).fit, matrix), 3 if k < 1000 else 1)
            theirs = one + (six - one) / 5 * (fitting.passes - 1)
            yield Row(
                f"Whole fit, {tracks:,} tracks, k={k}",
                ours,
                "scikit-learn",
                theirs,
                f"{fitting.passes} passes",
            )


def folding_in() -> Iterator[Row]:
    """The same aspects and the same number of steps. Quality is the perplexity of words that were hidden."""
    from enstop.plsa import plsa_refit

    model = ms.AspectModel(K).fit(counts())
    seen, hidden = halves(planted(100_000, 20_000, K, draws=110).counts)
    seen, aspects = sparse.csr_matrix(seen), np.ascontiguousarray(model.word_given_aspect.numpy().T)
    nmf = scikit_learn(model.fold_in_steps)
    nmf.components_, nmf.n_components_, nmf._n_components = aspects, K, K
    systems = {
        "ours": lambda matrix: model.transform(matrix).numpy(),
        "scikit-learn": nmf.transform,
        "enstop": lambda matrix: plsa_refit(
            matrix, aspects, np.ones(matrix.shape[0], np.float32), model.fold_in_steps, 10**6, random_state=0
        ),
    }
    quality = {
        name: perplexity(fold(seen[:5000]), aspects.T, hidden[:5000]) for name, fold in systems.items()
    }
    ours = seconds(partial(systems.pop("ours"), seen), 7)
    for name, fold in systems.items():
        note = f"perplexity {quality['ours']:.0f} against {quality[name]:.0f}"
        yield Row("Folding in", ours, name, seconds(partial(fold, seen)), note, must=20, aim=40)


def memory() -> Iterator[Row]:
    """Each fit runs in a process of its own. The counts are in the peak; imports and compilers are not."""
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        sparse.save_npz(path := Path(folder, "counts.npz"), counts(), compressed=False)
        ours, theirs = (pool.apply(_peak_megabytes, (name, path)) for name in ("default", "enstop"))
    yield Row("Peak memory of the fit", ours, "enstop", theirs, unit="MB", must=5, aim=10)


def _peak_megabytes(name: str, path: Path) -> float:
    FITS[name](sparse.csr_matrix(planted(600, 300, 10, draws=40).counts), 2)
    return peak_megabytes(lambda: FITS[name](sparse.load_npz(path), 5))
