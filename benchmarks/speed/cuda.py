"""Every model on CUDA against the CPU, and the Triton kernel beside our torch reference. Generated data."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from unittest import mock

import torch

import mudsem_torch as ms
from benchmarks.generated import planted
from benchmarks.speed import Row, scratch, seconds
from mudsem_torch.counts import as_counts
from mudsem_torch.evaluation import validation_reports
from mudsem_torch.library.registry import MODELS

SCORE_SLACK, VECTOR_SLACK = 0.02, 5e-3


def against_the_cpu(device: str = "cuda") -> Iterator[Row]:
    """The same weights must fold in alike. Two fits can part by rounding, so they must just score alike."""
    demo = ms.read_catalogue("demo")
    for model in MODELS:
        fits = [partial(ms.train, demo, model, device=where) for where in (device, "cpu")]
        libraries = [fit() for fit in fits]
        scores = [validation_reports(library)[0].main for library in libraries]
        libraries[1].save(run := scratch() / f"on-cpu-{model}")
        moved, kept = (ms.load(run, where).weights.fold_in(demo) for where in (device, "cpu"))
        moved, kept = (part if isinstance(part, torch.Tensor) else part.to_dense() for part in (moved, kept))
        gap = float((moved.cpu() - kept).norm() / kept.norm())
        note = f"score {scores[0]:.3f} against {scores[1]:.3f}; vectors differ by {gap:.0e}"
        if not (abs(scores[0] - scores[1]) <= SCORE_SLACK and gap <= VECTOR_SLACK):
            raise SystemExit(f"{model} on {device} is not what it is on the CPU: {note}")
        yield Row(f"`{model}` on {device}, 6,000 tracks", seconds(fits[0]), "the CPU", seconds(fits[1]), note)


def one_pass(device: str = "cuda", tracks: int = 1_000_000, words: int = 100_000) -> Iterator[Row]:
    """50 million non-zeros. At the floor, each gathers a track's and a word's factors as fast as a copy."""
    counts = as_counts(planted(tracks, words, 100, draws=60).counts).to(device)
    block = torch.zeros(tracks * 256, device=device)
    bytes_a_ms = 2 * block.nbytes / seconds(partial(block.clone().copy_, block), 9) / 1000
    for k in (10, 100, 1000):
        for name, model in (("plain", ms.AspectModel.plain(k)), ("default", ms.AspectModel(k))):
            step, work = model.start_fit(counts).step, f"GPU EM pass, {name}, k={k}"
            ours, reference = (_milliseconds(step, backend) for backend in (None, "torch"))
            yield Row(work, ours, "torch reference", reference, unit="ms", must=2 * (k == 100))
            yield Row(work, ours, "memory floor", 2 * counts.nnz * (4 * k + 12) / bytes_a_ms, unit="ms")
    model = ms.AspectModel(100).fit(counts)
    for work, run in (("folding in", model.transform), ("whole fit", ms.AspectModel(100).fit)):
        ours, reference = (_milliseconds(partial(run, counts), backend) for backend in (None, "torch"))
        yield Row(f"GPU {work}, k=100", ours, "torch reference", reference, unit="ms")


def _milliseconds(work: Callable[[], object], backend: str | None) -> float:
    with mock.patch("mudsem_torch.kernels.backend_for", return_value=backend) if backend else nullcontext():
        work()
        return 1000 * seconds(work, 5)
