import subprocess
import time
from pathlib import Path

import psutil
import pytest
import torch

import mudsem_torch as ms
from tests.conftest import TRAIN
from tests.signals import two_kinds

TAGS = "track,tag\nhiss0,bright\nhiss0,airy\nhiss1,bright\nrumble0,dark\nrumble1,dark\n"
LAUNCHERS = {
    "joblib": ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"],
    "submitit": ["hydra/launcher=submitit_local"],
}


def stamps():
    return {path: path.stat().st_mtime_ns for path in Path("sweep").glob("*/model/manifest.json")}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_parallel_jobs_read_once_and_a_failed_one_costs_no_other(mudsem, launcher):
    Path("tags.csv").write_text(TAGS)
    settings = [
        "-m",
        "model=lsa",
        "k=0,2,3",
        "data.tags=tags.csv",
        f"data.audio={two_kinds(Path('music'), 2)}",
    ]
    done = subprocess.run(
        [*TRAIN, *settings, *LAUNCHERS[launcher], "out=sweep"], capture_output=True, text=True
    )
    notes = done.stderr + "".join(log.read_text() for log in Path("sweep").rglob("*_log.err"))
    assert (done.returncode, "Traceback" in done.stderr, "k must be" in done.stderr) == (1, False, True)
    assert (notes.count("Read 4 tracks"), notes.count("reading 4 on"), notes.count("4 of 4 audio")) == (
        1,
        1,
        1,
    )
    alone = ms.train(ms.read_catalogue(tags="tags.csv", audio="music"), "lsa", k=2)
    torch.testing.assert_close(
        ms.load("sweep/k-2").model.components, alone.model.components.cpu(), atol=1e-3, rtol=0
    )
    assert len(stamps()) == 2
    assert not list(Path("sweep").glob(".catalogues*"))


def test_a_rerun_skips_finished_jobs_and_never_takes_one_for_another(mudsem):
    Path("tags.csv").write_text(TAGS)
    sweep = ["train", "-m", "model=aspect", "data.tags=tags.csv", "out=sweep"]
    assert mudsem(*sweep, "k=2,3").code == 0
    before = stamps()
    code, out, err = mudsem(*sweep, "k=2,3,4")
    assert (code, out.count("Fitted"), err.count("already finished")) == (0, 1, 2)
    assert mudsem(*sweep, "k=2,3", "seed=0,7").out.count("Fitted") == 2
    assert "began with other seed" in mudsem(*sweep, "k=2,3", "seed=1").err
    Path("tags.csv").write_text(TAGS + "hiss1,loud\n")
    assert "began with other tags" in mudsem(*sweep, "k=2,3").err
    assert before.items() < stamps().items()


def test_jobs_whose_names_would_clash_get_a_folder_each(mudsem):
    for name in ("a b.csv", "a-b.csv"):
        Path(name).write_text(f"{TAGS}{name},new\n")
    assert mudsem("train", "-m", "model=lsa", "data.tags=a b.csv,a-b.csv", "out=sweep").code == 0
    assert len(stamps()) == 2


def test_a_job_that_is_killed_costs_no_other_and_the_rerun_continues_it(mudsem, demo):
    settings = [
        "-m",
        "model=aspect",
        "scale=0",
        "k=8",
        "model.tolerance=0",
        "model.max_passes=600,2",
        "out=sweep",
    ]
    process = subprocess.Popen([*TRAIN, *settings], stderr=subprocess.PIPE, text=True)
    while not Path("sweep/model.max_passes-600/checkpoint.ckpt").exists():
        assert process.poll() is None
        time.sleep(0.005)
    psutil.Process(process.pid).children()[0].kill()
    assert "was killed" in process.communicate()[1]
    assert (process.returncode, len(stamps())) == (1, 1)
    assert mudsem("train", *settings).code == 0
    whole = ms.train(demo, "aspect", scale=0, k=8, tolerance=0, max_passes=600)
    assert torch.equal(ms.load("sweep/model.max_passes-600").model.components, whole.model.components.cpu())


def test_a_killed_sweep_leaves_no_worker(mudsem):
    endless = ["-m", "model=aspect", "k=8,9", "model.tolerance=0", "model.max_passes=100000", "out=sweep"]
    process = subprocess.Popen([*TRAIN, *endless, *LAUNCHERS["joblib"]])
    while len(list(Path().glob("sweep/*/config.yaml"))) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    workers = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    left = psutil.wait_procs(workers, timeout=5)[1]
    assert len(workers) >= 4
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
