import logging
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

import mudsem_torch as ms
from mudsem_torch.cli.main import main

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]
TRAIN = [sys.executable, str(ROOT / "train.py")]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("MUDSEM_DATA"):
        pytest.skip("needs the public data sets: set MUDSEM_DATA")
    return Path(os.environ["MUDSEM_DATA"])


@pytest.fixture(scope="session")
def demo():
    return ms.read_catalogue("demo")


@pytest.fixture(scope="session")
def demo_library(demo):
    return ms.train(demo, "aspect", k=30, scale=0, device="cpu")


@pytest.fixture(autouse=True)
def _a_cache_of_its_own(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MUDSEM_CACHE", str(tmp_path_factory.mktemp("cache")))


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def mudsem(capsys, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder. An exception that escapes fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Result(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def _notes_reach_caplog():
    """The command line takes the package's logger over; give it back."""
    log = logging.getLogger("mudsem_torch")
    log.handlers.clear()
    log.propagate = True
