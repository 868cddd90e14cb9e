"""The manual's commands and Python run, and its links lead somewhere."""

import io
import json
import re
import shlex
import shutil
import tarfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import uvicorn

import mudsem_torch as ms
from mudsem_torch.library.registry import MODELS
from tests.conftest import ROOT
from tests.oracles import contents
from tests.signals import noise, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"python train.py": "train", "python evaluate.py": "evaluate", "mudsem": ""}
NOT_RUN_HERE = ("python3 -m venv", "pip install", "python -m pytest", "python -m benchmarks", "tensorboard")


@pytest.fixture(scope="module")
def examples(demo, tmp_path_factory):
    """The files that the manual speaks of, from 400 generated tracks of which 80 have audio."""
    folder, some = tmp_path_factory.mktemp("examples"), demo.select(np.flatnonzero(demo.tagged())[::13][:400])
    ids = [f"{number:03}" for number in range(400)]
    tagged = dict(zip(ids, contents(some).values(), strict=True))
    rows = [(track, tag, count) for track, tags in tagged.items() for tag, count in tags.items()]
    tracks = some.tracks.to_pandas().assign(track=ids)
    tables = {
        "tags": pd.DataFrame(rows, columns=["track", "tag", "count"]),
        "tracks": tracks,
        "genres": tracks[["track", "genre"]],
        "ratings": pd.DataFrame(
            np.random.default_rng(0).random((400, 2)), columns=["valence", "arousal"]
        ).assign(track=ids),
        "new_tags": pd.DataFrame({"track": ["new"], "tag": ["piano"]}),
        "new_tracks": pd.DataFrame({"track": ["new"], "artist": ["Demo artist 1"]}),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    for number, name in enumerate(
        [*(f"music/{track}.wav" for track in ids[:80]), "new_music/new.wav", "new_song.mp3"]
    ):
        write(folder / name, noise(1.5, (100 + 20 * number, 400 + 60 * number), seed=number))
    with tarfile.open(folder / "lastfm_subset.tar.gz", "w:gz") as archive:
        for track, tags in tagged.items():
            record = json.dumps({"track_id": track, "tags": [[tag, min(n, 100)] for tag, n in tags.items()]})
            (member := tarfile.TarInfo(f"{track}.json")).size = len(record)
            archive.addfile(member, io.BytesIO(record.encode()))
    return folder


@pytest.fixture(scope="module")
def earlier_runs(examples, tmp_path_factory):
    """For a page that uses a run which another page makes."""
    folder = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MUDSEM_CACHE", str(examples / "cache"))
        tables = {name: examples / f"{name}.csv" for name in ("tags", "tracks", "ratings")}
        catalogue = ms.read_catalogue(audio=examples / "music", **tables)
        for name, model in (("mine", "blend"), ("mood", "slp")):
            ms.train(catalogue, model).save(folder / name)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands(page, mudsem, examples, earlier_runs, monkeypatch):
    monkeypatch.setenv("MUDSEM_CACHE", str(examples / "cache"))
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, sockets: sockets[0].close())
    for path in examples.iterdir():
        Path(path.name).symlink_to(path)
    script = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    for run in earlier_runs.iterdir():
        if f"out=runs/{run.name}" not in script:
            shutil.copytree(run, f"runs/{run.name}")
    for line in filter(None, re.split(r"\n| && ", script.replace(".venv/bin/", ""))):
        if not line.startswith(NOT_RUN_HERE):
            (program,) = filter(line.startswith, PROGRAMS)
            arguments = shlex.split(line.replace(program, PROGRAMS[program], 1), comments=True)
            code, _, err = mudsem(*arguments, *["--port=0"] * (arguments[0] == "serve"))
            assert code == 0, f"{line}\n{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_python_and_links(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(MODELS):
        for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
            exec(code, {})
    for path, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in target.read_text().lower()
