"""An installed copy, outside the checkout. It borrows this environment's dependencies."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import mudsem_torch as ms
from tests.conftest import ROOT


def run(*command, **options):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=clean, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def wheel_from_the_sdist(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def last_commit(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel_from_the_sdist, last_commit])
def test_it_trains_sweeps_and_searches_from_an_empty_folder(tmp_path, source):
    venv.create(home := tmp_path / "environment")
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = "-m pip install --no-deps --no-build-isolation --ignore-installed".split()  # noqa: SIM905
    run(home / "bin/python", *install, source(tmp_path / "dist"))
    (empty := tmp_path / "empty").mkdir()
    where = run(home / "bin/python", "-c", "import mudsem_torch; print(mudsem_torch.__path__[0])", cwd=empty)
    assert Path(where.stdout.strip()) == packages / "mudsem_torch"
    shipped = [path for folder in ("conf", "mudsem_torch") for path in (ROOT / folder).rglob("*.*")]
    for path in shipped if source is wheel_from_the_sdist else [ROOT / "mudsem_torch/py.typed"]:
        inside = str(path.relative_to(ROOT)).removeprefix("mudsem_torch/")
        assert "__pycache__" in inside or (packages / "mudsem_torch" / inside).exists()

    def mudsem(arguments):
        return run(home / "bin/mudsem", *arguments.split(), cwd=empty)

    assert mudsem("--version").stdout == f"mudsem_torch {ms.__version__}\n"
    trained = mudsem("train model=aspect k=100")
    assert not {"\r", "\x1b", "━"} & set(trained.stdout + trained.stderr)
    assert len(mudsem(f"search {next(empty.glob('runs/*'))} piano --top 3").stdout.splitlines()) == 4
    assert mudsem("train -m model=lsa k=2,3 scale=0 out=sweep").stdout.count("Fitted lsa") == 2
