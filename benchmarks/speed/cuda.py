"""The Triton kernel beside our torch reference on the same GPU, on generated counts."""

from collections.abc import Iterator
from unittest import mock

import mudsem_torch as ms
from benchmarks.generated import planted
from benchmarks.speed import Row, seconds
from mudsem_torch.counts import as_counts


def one_pass() -> Iterator[Row]:
    """A million tracks, 100,000 words, 50 million non-zeros, k=100."""
    counts = as_counts(planted(1_000_000, 100_000, 100, draws=58).counts).to("cuda")
    for name, model in (("plain", ms.AspectModel.plain(100)), ("default", ms.AspectModel(100))):
        fitting = model.start_fit(counts)
        work = {f"GPU EM pass, {name}": fitting.step}
        if name == "default":
            work["GPU folding in"] = lambda model=model: model.transform(counts)
            work["GPU whole fit"] = lambda: ms.AspectModel(100).fit(counts)
        for label, step in work.items():
            times = []
            for backend in ("triton", "torch"):
                with mock.patch("mudsem_torch.kernels.backend_for", return_value=backend):
                    step()
                    times.append(seconds(step, 5) * 1000)
            yield Row(
                label, times[0], "torch reference", times[1], f"{counts.nnz / 1e6:.0f}M non-zeros", "ms"
            )
