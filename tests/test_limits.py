"""Past a stated limit comes a message, with little memory to spare and no long wait."""

import gzip
import json
import subprocess
import sys
import tarfile
import wave
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CAPPED = """
import contextlib, io, json, resource, sys, psutil
from mudsem_torch.cli.main import main

def run(arguments):
    with contextlib.redirect_stderr(io.StringIO()) as notes, contextlib.redirect_stdout(notes):
        try:
            main(arguments)
        except SystemExit as stop:
            return stop.code, notes.getvalue()

run("train model=aspect k=2 data.tags=tags.csv out=run trainer.accelerator=cpu".split())
run("train model=lsa k=2 out=demo trainer.accelerator=cpu".split())
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 600_000_000, -1))
print(json.dumps({name: run(arguments.split()) for name, arguments in json.load(sys.stdin).items()}))
"""
CASES = {
    "tag": ("check --tags long_tag.csv", "has 1,001 characters; the limit is 1,000"),
    "id": ("check --tags long_id.jsonl", "has 10,000,000 characters; the limit is 1,000"),
    "query": (f"search run {'a' * 1001}", "at most 1,000 characters"),
    "avoided word": (f"search run rock --without {'a' * 1001}", "at most 1,000 characters"),
    "top": ("search run rock --top 100000001", "from 1 to 100,000,000"),
    "answers": ("similar demo --all --top 6000", "36,000,000 answers needs about"),
    "k": ("train k=5001", "from 1 to 5,000"),
    "units": ("train model=som k=20001", "from 1 to 20,000"),
    "audio length": ("regions long.wav", "too_long"),
    "sample rate": ("regions fast.wav", "bad_rate"),
    "json": ("check --tags deep.jsonl", "nested too deeply"),
    "last.fm json": ("check --data lastfm --root deep.json", "RecursionError"),
    "gzip": ("check --tags bomb.csv.gz", "over 300 times its size"),
    "zip": ("check --data lastfm --root bomb.zip", "over 300 times its size"),
    "tar": ("check --data lastfm --root bomb.tar.gz", "over 300 times its size"),
    "workbook": ("check --tags bomb.xlsx", "over 300 times its size"),
    "far cell": ("check --tags far.xlsx", "as far as column XFD and row 1,048,576"),
    "parquet": ("check --tags bomb.parquet", "over 300 times its size"),
    "device": ("check --tags /dev/zero", "is a device"),
}


def write_files(folder):
    million = gzip.compress(b"a" * 1_000_000)
    (folder / "tags.csv").write_text(f"track,tag\na,rock\nb,jazz\nb,{'a' * 1000}\n")
    (folder / "long_tag.csv").write_text(f"track,tag\na,{'a' * 1001}\n")
    (folder / "long_id.jsonl").write_text(json.dumps({"track": "a" * 10_000_000, "tag": "rock"}))
    for name in ("deep.jsonl", "deep.json"):
        (folder / name).write_text('{"track": "a", "tags": ' + "[" * 100_000)
    (folder / "bomb.csv.gz").write_bytes(million * 10_000)
    (member := tarfile.TarInfo("a.json")).size = 5_000_000_000
    (folder / "bomb.tar.gz").write_bytes(gzip.compress(member.tobuf()) + million * 5000)
    with zipfile.ZipFile(folder / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.json", bytes(150_000_000))
    (folder / "bomb.xlsx").write_bytes((folder / "bomb.zip").read_bytes())
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "track"
    book.save(folder / "far.xlsx")
    same = pa.chunked_array([pa.array(np.zeros(1 << 20, np.int8))] * 70)
    pq.write_table(pa.table({"track": same, "tag": same}), folder / "bomb.parquet")
    for name, rate, frames in (("long.wav", 1000, 6 * 3600 * 1000 + 1000), ("fast.wav", 100_000_000, 1000)):
        with wave.open(str(folder / name), "wb") as file:
            file.setparams((1, 1, rate, 0, "NONE", ""))
            file.writeframes(bytes(frames))


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("limits"))
    commands = json.dumps({name: command for name, (command, _) in CASES.items()})
    done = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input=commands,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on a process's data")
@pytest.mark.parametrize("limit", CASES)
def test_past_a_limit(outcomes, limit):
    code, message = outcomes[limit]
    assert (code, CASES[limit][1] in message, len(message) < 400) == (1, True, True), message[:400]
