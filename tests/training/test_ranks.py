"""Several CPU ranks on gloo, over the loopback interface."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch

import mudsem_torch as ms
from mudsem_torch.workspace import Workspace
from tests.conftest import TRAIN

CPU = "trainer.accelerator=cpu"


def same_model(run, library, atol=1e-6):
    torch.testing.assert_close(
        ms.load(run).model.state_dict(), library.model.state_dict(), rtol=1e-3, atol=atol
    )


def by_hand(*ranks):
    """Start a process for each (environment, arguments), and return their exit codes and messages."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(spare.getsockname()[1])}
    shared = os.environ | meeting | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    processes = [
        subprocess.Popen(
            [*TRAIN, CPU, *arguments.split()], env=shared | own, stderr=subprocess.PIPE, text=True
        )
        for own, arguments in ranks
    ]
    messages = [process.communicate(timeout=120)[1] for process in processes]
    return [process.returncode for process in processes], messages


@pytest.mark.parametrize("lengths", [[1, 1, 1, 1], [0, 9, 1, 0, 1, 0], [5], [0, 0]])
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_shares_cover_each_row_once(lengths, ranks):
    offsets, rows = torch.tensor([0, *lengths]).cumsum(0), list(range(len(lengths)))
    shares = [rows[Workspace(rank=rank, ranks=ranks).share(offsets)] for rank in range(ranks)]
    assert [row for share in shares for row in share] == rows
    assert all(sum(lengths[row] for row in share) <= sum(lengths) / ranks + max(lengths) for share in shares)


def test_three_ranks_share_the_tracks_and_both_stages_resume_to_the_one_process_model(mudsem, demo):
    assert (
        mudsem(
            "train", CPU, "model=aspect", "k=12", "trainer.devices=3", "trainer.max_epochs=3", "out=run"
        ).code
        == 0
    )
    same_model("run", ms.train(demo, "aspect", k=12, max_passes=3, device="cpu"))
    held = [len(torch.load(path)["fitting"]["first"]["own_aspects"]) for path in Path("run").glob("*.ckpt")]
    training = ms.load("run").tracks.to_pandas().query("split == 'train'").index
    assert sum(held) == 2 * demo.tagged()[training].sum()
    assert len(set(held)) == 3
    assert max(held) < sum(held) / 2

    resumed = mudsem("train", "resume=run", "trainer.max_epochs=200", "stream=true")
    assert (resumed.code, "first pass" in resumed.err) == (0, False)
    same_model("run", whole := ms.train(demo, "aspect", k=12, device="cpu"))
    assert "beginning at the first pass" in mudsem("train", "resume=run", "trainer.devices=1").err
    same_model("run", whole, atol=0)


@pytest.mark.parametrize(("model", "atol"), [("som", 2e-3), ("blend", 1e-6)])
def test_two_ranks_give_the_one_process_model_in_a_slurm_job_of_one_task_too(
    mudsem, demo, monkeypatch, model, atol
):
    for name in ("NTASKS", "JOB_NAME", "NODEID", "LOCALID", "PROCID") if model == "som" else ():
        monkeypatch.setenv(f"SLURM_{name}", "1" if name == "NTASKS" else "0")
    assert mudsem("train", CPU, f"model={model}", "k=20", "trainer.devices=2", "out=run").code == 0
    ours, alone = ms.load("run").model, ms.train(demo, model, k=20, device="cpu").model
    assert Path("run/checkpoint-1.ckpt").exists()
    name = "map.units" if model == "som" else "space.parts.3.components"
    torch.testing.assert_close(ours.get_buffer(name), alone.get_buffer(name), rtol=1e-3, atol=atol)


def test_torchrun_runs_a_sweep_past_a_failed_job_and_with_more_ranks_than_tracks(mudsem):
    Path("tags.csv").write_text("track,tag\na,rock\na,loud\na,live\nb,jazz\n")
    torchrun = "-m torch.distributed.run --standalone --local-addr=127.0.0.1 --nproc-per-node=3 --".split()  # noqa: SIM905
    settings = [CPU, "--multirun", "model=aspect", "k=1,2,3", "data.tags=tags.csv", "out=sweep"]
    Path("sweep/k-1/taken").mkdir(parents=True)  # which the first rank alone finds
    Path("sweep/multirun.yaml").touch()
    done = subprocess.run([sys.executable, *torchrun, TRAIN[1], *settings], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("Fitted"), done.stderr.count("and 2 more")) == (1, 2, 2)
    same_model("sweep/k-3", ms.train(ms.read_catalogue(tags="tags.csv"), "aspect", k=3, device="cpu"))


def test_two_machines_as_slurm_describes_them(mudsem, demo):
    job = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "1", "SLURM_NNODES": "2", "SLURM_LOCALID": "0"}
    tasks = [job | {"SLURM_JOB_NAME": "fit", "SLURM_PROCID": rank, "SLURM_NODEID": rank} for rank in "01"]
    codes, _ = by_hand(*((task, "model=aspect k=8 scale=0 trainer.num_nodes=2") for task in tasks))
    assert codes == [0, 0]
    (run,) = Path("runs").iterdir()
    same_model(run, ms.train(demo, "aspect", k=8, scale=0, device="cpu"))


def test_two_machines_that_each_start_their_own_ranks(mudsem, demo):
    settings = "model=aspect k=8 scale=0 trainer.num_nodes=2 trainer.devices=2 out=run"
    codes, messages = by_hand(*(({"NODE_RANK": node}, settings) for node in "01"))
    assert codes == [0, 0], messages
    assert len(list(Path("run").glob("*.ckpt"))) == 4
    same_model("run", ms.train(demo, "aspect", k=8, scale=0, device="cpu"))


def test_ranks_that_disagree_stop_and_write_nothing(mudsem):
    Path("one.csv").write_text("track,tag\na,rock\nb,jazz\n")
    Path("other.csv").write_text("track,tag\na,rock\nb,folk\n")
    codes, messages = by_hand(
        ({"LOCAL_RANK": "0"}, "model=aspect k=2 data.tags=one.csv trainer.devices=2 out=run"),
        ({"LOCAL_RANK": "1"}, "model=aspect k=3 data.tags=other.csv trainer.devices=2 out=run"),
    )
    assert codes == [1, 1]
    assert all("the ranks disagree on 'k', 'tags'" in text and "Traceback" not in text for text in messages)
    assert not Path("run").exists()


def test_a_killed_rank_stops_the_run_with_a_message(mudsem):
    endless = ["model=aspect", "k=8", "model.tolerance=0", "model.max_passes=100000", "trainer.devices=2"]
    process = subprocess.Popen([*TRAIN, CPU, *endless, "out=run"], stderr=subprocess.PIPE, text=True)
    while not Path("run/checkpoint-1.ckpt").exists():
        assert process.poll() is None
        time.sleep(0.02)
    both = [first := psutil.Process(process.pid), *first.children()]
    addresses = {link.laddr.ip for rank in both for link in rank.net_connections()}
    both[1].kill()
    message = process.communicate(timeout=60)[1]
    assert addresses == {"127.0.0.1"}
    assert (process.returncode, "lost contact" in message, "Traceback" in message) == (1, True, False)


def test_a_model_that_cannot_be_sharded_is_refused(mudsem):
    assert "can use several: aspect" in mudsem("train", CPU, "model=lsa", "trainer.devices=2").err
