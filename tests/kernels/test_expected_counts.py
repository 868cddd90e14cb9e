import multiprocessing
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import sparse

from mudsem_torch.counts import as_counts
from mudsem_torch.kernels import backend_for, expected_counts, refit_rows
from mudsem_torch.kernels.threads import run_all
from tests.conftest import needs_cuda
from tests.oracles import awkward_counts, distributions, em_statistics

needs_triton = pytest.mark.skipif(find_spec("triton") is None, reason="needs Triton")


def check_against_dense(backend, device, k, dense):
    tracks, words = distributions((len(dense), k), 1, seed=1), distributions((dense.shape[1], k), 0, seed=2)
    by_track, by_word = em_statistics(dense, tracks, words)
    counts = as_counts(dense).to(device)
    rows, columns = (torch.tensor(factors, dtype=torch.float32, device=device) for factors in (tracks, words))

    expected, predicted = expected_counts(counts, rows, columns, backend=backend)
    np.testing.assert_allclose(expected.cpu(), by_track, rtol=2e-5)
    np.testing.assert_allclose(predicted.cpu(), (tracks @ words.T)[dense > 0], rtol=2e-5)
    total = torch.ones_like(columns)
    expected_counts(counts.transposed(), columns, rows, add_to=total, backend=backend)
    np.testing.assert_allclose(total.cpu(), by_word + 1, rtol=2e-5)

    for steps in (0, 3):
        refit_rows(counts, rows, columns, 0.3, steps, backend)
    for _ in range(3):
        tracks = em_statistics(dense, tracks, words)[0] + 0.3
        tracks /= tracks.sum(1, keepdims=True)
    np.testing.assert_allclose(rows.cpu(), tracks, rtol=1e-4)


@pytest.mark.parametrize("k", [1, 7, 16, 100, 333, 1001])
@pytest.mark.parametrize(
    ("backend", "device"),
    [
        ("torch", "cpu"),
        ("numba", "cpu"),
        pytest.param("torch", "cuda", marks=needs_cuda),
        pytest.param("triton", "cuda", marks=needs_cuda),
    ],
)
def test_back_end_equals_dense_em(backend, device, k):
    check_against_dense(backend, device, k, awkward_counts())


@needs_triton
def test_triton_equals_dense_em_in_its_interpreter():
    code = (
        "from tests.kernels.test_expected_counts import *\n"
        "check_against_dense('triton', 'cpu', 7, awkward_counts(10, 530))"
    )
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=Path(__file__).parents[2], check=True)


@needs_triton
@pytest.mark.parametrize("k", [7, 100, 1000])
def test_triton_compiles_for_an_h100(k):
    import triton
    from triton.backends.compiler import GPUTarget

    from mudsem_torch.kernels.cuda import launch_settings, segment_sums

    constants, warps = launch_settings(k)
    pointers = {"offsets": "*i64", "owners": "*i64", "indices": "*i32"}
    types = {
        name: "constexpr" if name in constants else pointers.get(name, "*fp32")
        for name in segment_sums.arg_names
    }
    source = triton.compiler.ASTSource(segment_sums, types, constants)
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": warps})
    assert ".target sm_90" in compiled.asm["ptx"]
    assert "atom." not in compiled.asm["ptx"]


def large_case(device="cpu"):
    matrix = sparse.random_array((3000, 500), density=0.05, rng=np.random.default_rng(0), dtype=np.float32)
    rows, columns = (
        torch.tensor(distributions((size, 64), 1, seed=size)).float().to(device) for size in matrix.shape
    )
    return as_counts(matrix).to(device), rows, columns


def test_large_inputs_take_the_fused_kernel_and_small_ones_torch(device):
    counts = large_case(device)[0]
    assert backend_for(counts.nnz, device) == {"cpu": "numba", "cuda": "triton"}[device.type]
    assert backend_for(counts[:1].nnz, device) == "torch"


def test_threads_do_not_change_a_bit():
    threads, results = torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            results.append(expected_counts(*large_case())[0])
            assert torch.get_num_threads() == count
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(*results)
    torch.testing.assert_close(results[0], expected_counts(*large_case(), backend="torch")[0])


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_kernel_runs_in_a_forked_worker():
    case = large_case()
    expected = expected_counts(*case)[0].numpy()
    worker = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(expected_counts(*case)[0].numpy(), expected), daemon=True
    )
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


def test_a_job_that_fails_fails_the_call():
    with pytest.raises(ZeroDivisionError):
        run_all([lambda: None, lambda: 1 / 0, lambda: None])
