import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import mudsem_torch as ms
from mudsem_torch.audio import extraction
from tests.signals import noise, two_kinds, write


def entries():
    return [
        path for path in Path(os.environ["MUDSEM_CACHE"]).glob("descriptors-*/*/*") if path.name[0] != "."
    ]


def values(table):
    return np.column_stack(table.columns[2:])


def test_a_file_gives_the_same_alone_and_among_others_on_any_device(tmp_path, monkeypatch, device):
    together = ms.extract(two_kinds(tmp_path, 2), 66, device=device)
    monkeypatch.setenv("MUDSEM_CACHE", str(tmp_path / "another cache"))
    alone = ms.extract(tmp_path / "rumble1.wav", 66, device="cpu")
    assert together["track"].to_pylist() == ["hiss0", "hiss1", "rumble0", "rumble1"]
    np.testing.assert_allclose(values(together)[3], values(alone)[0], rtol=5e-3, atol=1e-3)


def test_a_rerun_reads_only_what_is_new_changed_or_damaged(tmp_path, monkeypatch):
    first = ms.extract(two_kinds(tmp_path, 2))
    read, decode = [], extraction.decode
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(
        extraction, "decode", lambda path, spool: read.append(path.stem) or decode(path, spool)
    )
    assert ms.extract(tmp_path) == first
    assert not read
    entries()[0].write_bytes(b"half")
    ms.extract(tmp_path)
    assert len(read) == 1
    write(tmp_path / "hiss0.wav", noise(3, seed=9))
    write(tmp_path / "new.wav", noise(3))
    assert ms.extract(tmp_path)["rms_mean_of_means"][0].as_py() == pytest.approx(0.1, rel=0.02)
    assert read[1:] == ["hiss0", "new"]


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch, caplog):
    path = write(tmp_path / "a.wav", noise(2))
    monkeypatch.setenv("MUDSEM_CACHE", str(path))
    assert ms.extract(path)["status"].to_pylist() == ["ok"]
    assert "nothing is cached" in caplog.text


def test_after_a_kill_two_jobs_finish_the_rest_once(tmp_path):
    folder = two_kinds(tmp_path / "music", 30, seconds=10)

    def start(name):
        command = [
            sys.executable,
            "-m",
            "mudsem_torch",
            "extract",
            folder,
            "--device=cpu",
            "--out",
            tmp_path / name,
        ]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    killed = start("killed.csv")
    while not entries():
        assert killed.poll() is None
        time.sleep(0.002)
    killed.kill()
    killed.communicate(timeout=60)  # returns when its workers are gone too
    done = len(entries())
    notes = [job.communicate(timeout=120)[1] for job in [start("one.csv"), start("other.csv")]]
    assert sorted(int(note.split()[0]) for note in notes) == [done, 60]
    assert (tmp_path / "one.csv").read_text() == (tmp_path / "other.csv").read_text()
