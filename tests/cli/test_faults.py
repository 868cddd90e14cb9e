"""Whatever cuts a run short, a resume gives the unbroken run's result."""

import os
import pickle
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from filelock import FileLock

import mudsem_torch as ms
from mudsem_torch.library import storage
from mudsem_torch.models import em
from tests.conftest import TRAIN
from tests.signals import two_kinds

SMALL = ["model=aspect", "k=8", "scale=0"]
LONG = [*SMALL, "model.tolerance=0", "model.max_passes=600"]


def assert_unbroken(mudsem, settings):
    assert mudsem("train", *settings, "out=whole").code == 0
    ours, whole = ms.load("run"), ms.load("whole")
    assert torch.equal(ours.model.components, whole.model.components)
    assert ours.export() == whole.export()
    assert not [*Path("run").rglob("*.part"), *Path("run").glob(".listing")]


def cut_short(settings, once, how):
    """Signal the whole group, as a terminal does, once something is there."""
    process = subprocess.Popen(
        [*TRAIN, *settings, "out=run"], stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    while not any(once()):
        assert process.poll() is None
        time.sleep(0.002)
    os.killpg(process.pid, how)
    message = process.communicate(timeout=60)[1]
    assert "Traceback" not in message
    return process.returncode, message


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_a_signal_during_training(mudsem, how):
    code, message = cut_short(LONG, lambda: Path().glob("run/*.ckpt"), how)
    assert code == -how if how == signal.SIGKILL else (code, "resume=run" in message) == (130, True)
    assert "resume=run" in mudsem("search", "run", "rock").err
    assert mudsem("train", "resume=run").code == 0
    assert_unbroken(mudsem, LONG)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_a_signal_during_extraction(mudsem, monkeypatch, tmp_path, how):
    settings = ["model=aspect", "k=2", f"data.audio={two_kinds(Path('music'), 12, seconds=20)}"]
    cache = Path(os.environ["MUDSEM_CACHE"])
    assert cut_short(settings, lambda: cache.glob("descriptors*/*/[!.]*"), how)[0] in (130, -how)
    code, _, err = mudsem("train", "resume=run")
    assert (code, "\n0 of 24" in err, "; reading" in err) == (0, False, True)
    monkeypatch.setenv("MUDSEM_CACHE", str(tmp_path / "afresh"))
    assert_unbroken(mudsem, settings)


def test_a_kill_during_saving(mudsem):
    killed = "import os, sys; from mudsem_torch.library import storage\n"
    killed += "storage.write_vectors = lambda *_: os._exit(9)\n"
    killed += "from mudsem_torch.cli.train import main; main(sys.argv[1:])"
    assert subprocess.run([sys.executable, "-c", killed, *SMALL, "out=run"]).returncode == 9
    assert "resume=run" in mudsem("search", "run", "rock").err
    assert mudsem("train", "resume=run").code == 0
    assert len(list(Path("run/model").glob("*-*"))) == 2
    assert_unbroken(mudsem, SMALL)


@contextmanager
def room_for(size):
    """No file may grow past it, which fails as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("size", [100, 100_000, 1_000_000], ids=["config", "checkpoint", "model"])
def test_a_full_disk_leaves_the_last_good_model(mudsem, size):
    assert mudsem("train", *SMALL, "trainer.max_epochs=2", "out=run").code == 0
    before = ms.load("run").export()
    with room_for(size):
        code, _, err = mudsem("train", "resume=run", "trainer.max_epochs=4")
    assert (code, "File too large" in err) == (1, True)
    assert ms.load("run").export() == before
    assert mudsem("train", "resume=run", "trainer.max_epochs=4").code == 0
    assert_unbroken(mudsem, [*SMALL, "trainer.max_epochs=4"])


@pytest.mark.parametrize("model", ["aspect", "blend", "lsa"])
def test_a_nan_stops_the_run_and_saves_no_model(mudsem, monkeypatch, model):
    monkeypatch.setattr(em, "FLOOR", torch.nan)
    monkeypatch.setattr(ms.LSA, "_solve", lambda self, _: self.idf.resize_(1).fill_(torch.nan) is None or {})
    code, _, err = mudsem("train", f"model={model}", "k=4", "scale=0", "out=run")
    assert (code, err.strip().endswith(("is nan", "is not finite"))) == (1, True)
    assert not Path("run/model", storage.MANIFEST).exists()


def test_a_nan_does_not_take_the_place_of_an_edited_run(mudsem, monkeypatch):
    assert mudsem("train", "model=lsa", "k=4", "scale=0", "out=run").code == 0
    assert mudsem("remove", "run", "--track=demo-0007").code == 0
    before = ms.load("run").export()
    monkeypatch.setattr(ms.LSA, "_solve", lambda self, _: self.idf.resize_(1).fill_(torch.nan) is None or {})
    assert "is not finite" in mudsem("train", "resume=run").err
    assert ms.load("run").export() == before


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_checkpoint_or_a_config_that_is_damaged_or_holds_code_is_refused(mudsem):
    assert mudsem("train", *SMALL, "trainer.max_epochs=2", "out=run").code == 0
    checkpoint, config = Path("run/checkpoint.ckpt"), Path("run/config.yaml")
    whole = checkpoint.read_bytes()
    torch.save(torch.load(checkpoint) | {"more": Payload()}, checkpoint)
    flipped = whole[:50_000] + bytes([whole[50_000] ^ 1]) + whole[50_001:]
    for content in (checkpoint.read_bytes(), pickle.dumps(Payload()), whole[:1000], flipped):
        checkpoint.write_bytes(content)
        assert "checkpoint.ckpt is damaged" in mudsem("train", "resume=run").err
    for text in (config.read_text().replace("seed:", "sed:"), "!!python/object/apply:os.mkdir [ran]"):
        config.write_text(text)
        assert "config.yaml is damaged" in mudsem("train", "resume=run").err
    assert not Path("ran").exists()


def test_a_run_has_one_trainer_at_a_time(mudsem):
    assert mudsem("train", *SMALL, "out=run").code == 0
    with FileLock("run/.running"):
        assert "another process is training" in mudsem("train", "resume=run").err


def test_queries_write_nothing_so_a_read_only_folder_will_do(mudsem, demo_library):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in Path("run").rglob("*")}

    demo_library.save("run")
    Path("run/model/.lock").unlink(missing_ok=True)
    before = stamps()
    for path in before:
        path.chmod(0o555)
    for query in (
        "search run rock",
        "similar run --track demo-0007",
        "annotate run --all",
        "aspects run",
        "export run",
    ):
        assert mudsem(*query.split()).code == 0
    assert stamps() == before


def test_running_out_of_time_is_no_finished_run(mudsem):
    code, _, err = mudsem("train", *SMALL, "trainer.max_time=00:00:00:00", "out=run")
    assert (code, "resume=run" in err, Path("run/model").exists()) == (1, True, False)
    assert mudsem("train", "resume=run", "trainer.max_time=null").code == 0
    assert_unbroken(mudsem, SMALL)


def test_a_quick_exit_adds_nothing_to_stderr_and_hides_nothing():
    pytest.importorskip("triton")
    script = """
import atexit, logging, sys, triton
from mudsem_torch.cli.console import spare_the_collector
logging.basicConfig(format="%(message)s")
atexit.register(logging.warning, "last words")
spare_the_collector()
sys.exit(3)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (3, "last words\n")
