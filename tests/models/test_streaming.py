import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.overrides import TorchFunctionMode

import mudsem_torch as ms
from benchmarks.generated import planted
from mudsem_torch import kernels, workspace
from mudsem_torch.counts import as_counts
from mudsem_torch.models import shards
from mudsem_torch.pipeline import memory
from tests.conftest import ROOT, needs_cuda

COUNTS = planted(3000, 300, 6, 25).counts
FITS = {
    "aspect": lambda device: ms.AspectModel(7).to(device).start_fit(COUNTS),
    "tempered": lambda device: ms.AspectModel.plain(7, beta=0.9).to(device).start_fit(COUNTS),
    "two_stages": lambda device: ms.AspectModel(7, max_passes=2).to(device).start_fit(COUNTS, muswords=200),
    "nmf": lambda device: ms.NMF(7).to(device).start_fit(COUNTS),
    "nmf_kl": lambda device: ms.NMF(7, loss="kl").to(device).start_fit(COUNTS),
    "som": lambda device: ms.SelfOrganizingMap(20).to(device).start_fit(COUNTS[:, :9].toarray()),
}


@pytest.mark.parametrize("muswords", [0, 100])
def test_streaming_from_read_only_maps_gives_the_same_bits(tmp_path, monkeypatch, device, muswords):
    monkeypatch.setattr(shards, "shard_size", lambda *_, **__: 700)
    parts = {"data": COUNTS.data, "indices": COUNTS.indices, "indptr": COUNTS.indptr}
    for name, part in parts.items():
        np.save(tmp_path / name, part)
    mapped = sparse.csr_array(tuple(np.load(tmp_path / f"{name}.npy", "r") for name in parts), COUNTS.shape)
    assert np.shares_memory(as_counts(mapped).values.numpy(), mapped.data)
    whole, streamed = (
        ms.AspectModel(7).to(device).fit(counts, muswords=muswords, workspace=ms.Workspace(stream))
        for counts, stream in ((COUNTS, False), (mapped, True))
    )
    assert torch.equal(whole.components, streamed.components)
    assert not list(Path(os.environ["MUDSEM_CACHE"]).iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on a process's data")
def test_under_a_cap_on_memory_a_fit_streams_by_itself_or_says_what_would_help():
    """The tracks' factors alone take 400 MB, and the process may take 300 MB more than it has."""
    script = """
import logging, resource, psutil, torch, mudsem_torch as ms
from benchmarks.generated import planted
logging.basicConfig(level="INFO")
torch.set_num_threads(2)
counts = planted(500_000, 500, 10, 3).counts
free = ms.AspectModel(100, max_passes=2).fit(counts)
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 300_000_000, -1))
assert torch.equal(free.components, ms.AspectModel(100, max_passes=2).fit(counts).components)
ms.AspectModel(100).fit(counts, workspace=ms.Workspace(stream=False))
"""
    messages = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stderr
    assert messages.count("Streaming 0.4") == 1
    assert "is free. Set stream=true" in messages.splitlines()[-1]


def test_a_job_that_cannot_fit_says_so_before_it_writes(mudsem, monkeypatch):
    monkeypatch.setattr("mudsem_torch.pipeline.memory.free_bytes", lambda device: 1e7)
    code, _, err = mudsem("train", "model=aspect", "k=1000", "out=run")
    assert (code, Path("run").exists()) == (1, False)
    assert "0.01 GB is free. Lower k" in err


def test_too_small_a_disk_is_named(monkeypatch):
    monkeypatch.setattr(workspace, "free_bytes", lambda device: 0)
    monkeypatch.setattr(shards.shutil, "disk_usage", lambda folder: type("Usage", (), {"free": 1000}))
    with pytest.raises(ms.MudsemError, match="Set MUDSEM_CACHE"):
        ms.AspectModel(7).fit(COUNTS)


class Waits(TorchFunctionMode):
    """Lists the calls whose result a GPU would have to finish before Python could go on."""

    def __init__(self):
        self.calls = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        reads = "item tolist cpu __float__ __int__ __bool__ __index__ nonzero bincount unique masked_select"
        index = args[1] if name in ("__getitem__", "__setitem__") else None
        if (
            name in reads.split()
            or (name == "repeat_interleave" and "output_size" not in kwargs)
            or getattr(index, "dtype", None) == torch.bool
        ):
            self.calls.append(name)
        return function(*args, **kwargs)


def warmed_up(name, device):
    fitting = FITS[name](device)
    for _ in range(3):
        fitting.step()
    return fitting


@pytest.mark.parametrize("name", FITS)
def test_a_pass_reads_from_the_device_once(name, monkeypatch):
    monkeypatch.setattr(kernels, "SMALL_NNZ", np.inf)
    monkeypatch.setattr(shards, "shard_size", lambda *_, **__: 700)
    fitting = warmed_up(name, "cpu")
    with Waits() as waits:
        fitting.step()
    assert len(waits.calls) == 1


@needs_cuda
@pytest.mark.parametrize("name", FITS)
def test_a_pass_waits_for_cuda_once(name, recwarn):
    fitting = warmed_up(name, "cuda")
    torch.cuda.set_sync_debug_mode("warn")
    try:
        fitting.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert sum("called a synchronizing" in str(warning.message) for warning in recwarn) == 1


def test_the_counts_are_part_of_the_room_that_a_job_needs(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda device: 1e8)
    memory.check_room("aspect", {"k": 10}, 100_000, 1000, 100_000, torch.device("cpu"))
    with pytest.raises(ms.MudsemError, match=r"but 0\.10 GB is free"):  # the postings alone are 160 MB
        memory.check_room("aspect", {"k": 10}, 100_000, 1000, 20_000_000, torch.device("cpu"))
