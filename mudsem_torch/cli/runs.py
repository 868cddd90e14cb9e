"""A run folder's own records: its config and its metrics."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from mudsem_torch.errors import MudsemError
from mudsem_torch.files import remove_drafts, replacing, write_json

CONFIG, METRICS, SWEEP = "config.yaml", "metrics.json", "multirun.yaml"
PENDING = ".pending.yaml"  # the config, while the data is being read
DATA_PATHS = ("tags", "tracks", "audio", "features", "ratings", "root")  # the keys under `data` with paths
MODEL_PATHS = ("moods", "reference", "genre_terms")  # the keys under `model` that may have one
SOURCES = ("name", *DATA_PATHS, "columns", "scales")
DATA_SETTINGS = ("terms", "weighting", "min_tracks", "min_words", "descriptors")
SETTINGS = ("k", "seed", "scale", "muswords", "codebook_size", "codebook_threshold", "split")
_GROUPS = {
    "model": ["name"],
    "data": [*SOURCES, *DATA_SETTINGS],
    "trainer": ["devices"],
    "then": [],
    "record": ["hashes"],
}


def new_folder() -> Path:
    """A name under runs/ that nothing has yet."""
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    names = (Path("runs", f"{stamp}_{number}" if number > 1 else stamp) for number in count(1))
    return next(name for name in names if not name.exists())


def check_empty(folder: Path) -> None:
    """What a run or a sweep leaves if it fails before it begins does not count."""
    if folder.exists() and (
        not folder.is_dir()
        or any(
            not re.match(rf"{SWEEP}|\.running|\.+(pending|config)\.yaml", path.name)
            for path in folder.iterdir()
        )
    ):
        advice = f", or continue that run with resume={folder}" * has_begun(folder)
        raise MudsemError(f"{folder} already holds something. Choose another out={advice}")


def has_begun(folder: Path) -> bool:
    return (folder / CONFIG).exists()


@contextmanager
def pending(folder: Path, config: dict[str, Any]) -> Iterator[None]:
    """Let a run be resumed before it has begun, as when its audio takes hours. A refusal leaves nothing."""
    made: list[Path] | None = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    write_config(folder, config, PENDING)
    try:
        yield
    except KeyboardInterrupt:
        made = None
        raise _interrupted(folder) from None
    finally:
        if made is not None:
            (folder / PENDING).unlink(missing_ok=True)
            with suppress(OSError):  # unless the run has put something there
                for path in made:
                    path.rmdir()


def _interrupted(folder: Path) -> KeyboardInterrupt:
    return KeyboardInterrupt(f"interrupted. Continue with resume={folder}")


@contextmanager
def claim(folder: Path, resumed: bool) -> Iterator[None]:
    """Be the one process that trains in the folder. If it is cut short, say how to go on."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".running").acquire(timeout=0)
    except Timeout:
        raise MudsemError(f"another process is training in {folder}") from None
    with lock:
        if not resumed:
            check_empty(folder)
        remove_drafts(folder)
        try:
            yield
        except KeyboardInterrupt:
            raise _interrupted(folder) from None
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise
            raise MudsemError(f"{error}. Put that right, and continue with resume={folder}") from None


def settings_of(config: dict[str, Any]) -> dict[str, Any]:
    """What decides the model, but for the trainer's limit on passes, by dotted name."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if key not in ("record", "trainer", "stream", "then"):
            inner = value if isinstance(value, dict) else {"name": value}
            flat |= {key if name == "name" else f"{key}.{name}": setting for name, setting in inner.items()}
    return flat


def differences(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    """The settings and kinds of data in which two runs differ. Data is known by content, not by path."""
    ours, theirs = (
        {
            name: value
            for name, value in settings_of(config).items()
            if name.removeprefix("data.") not in DATA_PATHS
        }
        | config["record"]["hashes"]
        | {"trainer.max_epochs": config["trainer"].get("max_epochs")}
        for config in (one, other)
    )
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


def write_config(folder: Path, config: dict[str, Any], name: str = CONFIG) -> None:
    with replacing(folder / name) as draft:
        draft.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8")


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / (CONFIG if has_begun(folder) else PENDING)
    try:
        config = yaml.safe_load(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        cause = "it is a sweep, so repeat its command" if (folder / SWEEP).exists() else f"it has no {CONFIG}"
        raise MudsemError(f"there is no run to resume in {folder}: {cause}") from None
    except yaml.YAMLError as error:
        raise MudsemError(f"{path} is damaged: {error}") from None
    if not isinstance(config, dict) or not (
        config.keys() >= {*SETTINGS, "start_from", *_GROUPS}
        and all(
            isinstance(config[group], dict) and config[group].keys() >= {*keys}
            for group, keys in _GROUPS.items()
        )
    ):
        raise MudsemError(f"{path} is damaged, or is not the config of a run")
    return config


def belongs_to_run(path: Path, run: Path) -> bool:
    """Whether a file is one that training or evaluation made or read. Both paths are resolved."""
    run = run.parent if (run / "manifest.json").exists() and run.name == "model" else run
    kept = [run / name for name in (CONFIG, METRICS, "model", "evaluation", "tensorboard")]
    kept += run.glob("checkpoint*.ckpt")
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
