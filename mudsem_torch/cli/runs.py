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


def add_metrics(folder: Path, metrics: dict[str, float], replace: bool = False) -> None:
    with FileLock(folder / ".lock"):
        path = folder / METRICS
        try:
            earlier = json.loads(path.read_bytes()) if path.exists() and not replace else {}
        except ValueError as error:
            raise MudsemError(f"{path} is damaged: {error}") from None
        write_json(path, earlier | metrics)
