"""A run folder's own records: its config and its metrics."""

import json
import time
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from mudsem_torch.errors import MudsemError
from mudsem_torch.files import replacing, write_json

CONFIG, METRICS = "config.yaml", "metrics.json"
DATA_PATHS = (
    "tags",
    "tracks",
    "audio",
    "features",
    "ratings",
    "root",
)  # the keys under `data` that hold paths
MODEL_PATHS = ("moods", "reference", "genre_terms")  # the keys under `model` that may


def new_folder() -> Path:
    """A name under runs/ that nothing has yet."""
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    names = (Path("runs", f"{stamp}_{number}" if number > 1 else stamp) for number in count(1))
    return next(name for name in names if not name.exists())


def check_empty(folder: Path) -> None:
    """A sweep whose jobs all failed leaves just Hydra's record of it, which does not count."""
    if folder.exists() and (
        not folder.is_dir() or any(path.name != "multirun.yaml" for path in folder.iterdir())
    ):
        advice = f", or continue that run with resume={folder}" * (folder / CONFIG).exists()
        raise MudsemError(f"{folder} already holds something. Choose another out={advice}")


def claim(folder: Path) -> None:
    """Make the folder ours. Of two runs that start at once, just one gets it."""
    check_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / CONFIG).touch(exist_ok=False)
    except FileExistsError:
        raise MudsemError(f"another run has just taken {folder}. Choose another out=") from None


def write_config(folder: Path, config: dict[str, Any]) -> None:
    with replacing(folder / CONFIG) as draft:
        draft.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8")


def read_config(folder: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load((folder / CONFIG).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise MudsemError(f"there is no run to resume in {folder}: it has no {CONFIG}") from None
    except yaml.YAMLError as error:
        raise MudsemError(f"{folder / CONFIG} is damaged: {error}") from None
    if not isinstance(config, dict) or "record" not in config:
        raise MudsemError(f"{folder / CONFIG} is not the config of a run")
    return config


def belongs_to_run(path: Path, run: Path) -> bool:
    """Whether a file is one that training or evaluation made or read. Both paths are resolved."""
    run = run.parent if (run / "manifest.json").exists() and run.name == "model" else run
    kept = [run / name for name in (CONFIG, METRICS, "checkpoint.ckpt", "model", "evaluation", "tensorboard")]
    kept += [run] * (run / "manifest.json").exists()
    if (run / CONFIG).exists() and path.exists():
        data = read_config(run)["data"]
        sources = (data[key] if isinstance(data[key], list) else [data[key]] for key in DATA_PATHS)
        kept += [Path(source).resolve() for listed in sources for source in listed if source]
    return any(map(path.is_relative_to, kept))


def read_metrics(folder: Path) -> dict[str, float]:
    try:
        return json.loads((folder / METRICS).read_bytes()) if (folder / METRICS).exists() else {}
    except ValueError as error:
        raise MudsemError(f"{folder / METRICS} is damaged: {error}") from None


def add_metrics(folder: Path, metrics: dict[str, float]) -> None:
    """Scores of an earlier model, which a resumed run has since improved on, are dropped."""
    with FileLock(folder / ".lock"):
        earlier = read_metrics(folder)
        same_model = "passes" not in metrics or metrics["passes"] == earlier.get("passes")
        write_json(folder / METRICS, earlier | metrics if same_model else metrics)
