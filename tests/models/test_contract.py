"""What every model promises."""

import copy
import io

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import mudsem_torch as ms
from benchmarks.generated import planted
from mudsem_torch.counts import Counts
from tests.conftest import needs_cuda

MAKERS = {
    "aspect": lambda **more: ms.AspectModel(7, **more),
    "plain": lambda **more: ms.AspectModel.plain(7, **more),
    "tempered": lambda **more: ms.AspectModel(7, cooling=0.9, **more),
    "lsa": lambda **more: ms.LSA(7, **more),
    "nmf": lambda **more: ms.NMF(7, **more),
    "nmf_kl": lambda **more: ms.NMF(7, loss="kl", **more),
    "vector_space": lambda **_: ms.VectorSpace(),
}
COUNTS = planted(900, 200, 6, 25).counts


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def dense(vectors):
    return (vectors.to_dense() if isinstance(vectors, Counts) else vectors).cpu()


def same_state(one, other):
    return all(torch.equal(value, other.state_dict()[name]) for name, value in one.state_dict().items())


def test_one_seed_gives_one_model_and_leaves_the_global_generator_alone(make, device):
    before = torch.get_rng_state()
    one, same, other = (make(seed=seed).to(device).fit(COUNTS) for seed in (1, 1, 2))
    assert same_state(one, same)
    assert same_state(one, other) == isinstance(one, ms.VectorSpace)
    assert torch.equal(before, torch.get_rng_state())


def test_a_track_is_the_same_alone_and_in_a_batch_and_changes_nothing(make, device):
    model = make().to(device).fit(COUNTS)
    before = copy.deepcopy(model)
    batch = dense(model.transform(COUNTS))
    for row in (0, 450, 899):
        torch.testing.assert_close(dense(model.transform(COUNTS[[row]]))[0], batch[row], rtol=1e-4, atol=1e-6)
    assert same_state(model, before)


def test_no_counts_give_a_row_of_zeros(make, device):
    model = make().to(device).fit(COUNTS)
    assert not dense(model.transform(np.zeros((2, 200)))).any()
    assert len(model.transform(np.zeros((0, 200)))) == 0


def test_a_fit_that_is_saved_and_restored_ends_as_an_unbroken_one(make, device):
    first, stored = make().to(device).start_fit(COUNTS), io.BytesIO()
    while first.passes < 3 and not first.done:
        first.step()
    torch.save(first.state_dict(), stored)
    stored.seek(0)
    second = make().to(device).start_fit(COUNTS)
    second.load_state_dict(torch.load(stored, "cpu", weights_only=True))
    second.run()
    assert same_state(second.model, make().to(device).fit(COUNTS))


@pytest.mark.parametrize("counts", [np.ones((1, 1)), np.ones((3, 2)), np.eye(3), np.diag([0, 1e12, 1e-6])])
def test_k_may_exceed_tiny_and_degenerate_data(make, counts):
    vectors = dense(make().fit(counts).transform(counts))
    assert vectors.isfinite().all()
    assert vectors[-1].any()


def test_misuse_is_named(make):
    with pytest.raises(ms.MudsemError, match="not been fitted"):
        make().transform(COUNTS)
    with pytest.raises(ms.MudsemError, match="every count is zero"):
        make().fit(np.zeros((3, 3)))
    with pytest.raises(ms.MudsemError, match="fitted to 200 columns, but was given 3"):
        make().fit(COUNTS).transform(np.ones((1, 3)))


class NoTensorWithoutADevice(TorchFunctionMode):
    """Finds most device mix-ups on a machine with no GPU."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        factories = "empty zeros ones full arange rand randn randint randperm tensor eye linspace"
        if function in [getattr(torch, name) for name in factories.split()]:
            assert "device" in (kwargs or {}), f"{function.__name__} was given no device"
        return function(*args, **kwargs or {})


def test_every_new_tensor_names_its_device(make):
    with NoTensorWithoutADevice():
        assert len(make().fit(COUNTS).transform(COUNTS)) == 900
        with pytest.raises(AssertionError, match="no device"):
            torch.zeros(1)


@needs_cuda
def test_cuda_gives_the_model_that_the_cpu_gives(make):
    on_cpu, on_gpu = (dense(model.fit(COUNTS).transform(COUNTS)) for model in (make(), make().cuda()))
    torch.testing.assert_close(on_gpu, on_cpu, rtol=0, atol=5e-3)
