"""`train.py` and `mudsem train`: from the command line to the config of each run."""

import os
import re
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from mudsem_torch.cli import runs, sweep_jobs
from mudsem_torch.cli.console import plain_errors
from mudsem_torch.cli.overrides import CONF, CommandLine, launch, plain
from mudsem_torch.cli.runs import DATA_PATHS, MODEL_PATHS
from mudsem_torch.errors import MudsemError, check_keys

_KEYS = ("model", *runs.SETTINGS, "out", "resume", "start_from", "stream", "data", "trainer", "then")


def main(arguments: Sequence[str], conf: Path = CONF) -> None:
    if Path("/sys/kernel/mm/transparent_hugepage").exists():  # torch must be told to use them
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with plain_errors(), _terminating_as_ctrl_c():
        command = CommandLine(arguments)
        if command.text("resume"):
            fixed = [
                key for key in command.overrides if not re.match(r"resume$|stream$|\+*(trainer|then)\.", key)
            ]
            if fixed or command.sweeping:
                raise MudsemError(
                    f"in a resumed run, only stream, then.* and trainer.* can change: not {[*fixed, '-m'][0]}"
                )
            return launch(resume, "train", command, conf)
        folder = _set_defaults(command)
        if not command.sweeping:
            return launch(begin, "train", command, conf)
        with sweep_jobs.sweeping(folder) as sweep:
            return launch(lambda config: _sweep_job(config, sweep), "train", command, conf)


def begin(config: DictConfig) -> float:
    values, folder = _settled(config)
    return _train(values | {"record": {"hashes": {}}}, folder)


def resume(config: DictConfig) -> float:
    values, typed = plain(config), _typed()
    saved: dict[str, Any] = {"stream": None} | runs.read_config(folder := Path(values["resume"]).expanduser())
    saved["trainer"] |= {key: value for key, value in values["trainer"].items() if f"trainer.{key}" in typed}
    saved["then"] |= values["then"]
    return _train(saved | {key: values[key] for key in {"stream"} & {*typed}}, folder)


def _train(config: dict[str, Any], folder: Path) -> float:
    with nullcontext() if (begun := config["record"]["hashes"]) else runs.pending(folder, config):
        from mudsem_torch.cli.one_run import prepare, train

        earlier = dict(config) if begun else None
        return train(prepare(config), config, folder, _typed(), earlier)


def _sweep_job(config: DictConfig, sweep: sweep_jobs.Sweep) -> float:
    """Returns the main validation score, for a sweeper to maximise."""
    values, folder = _settled(config)
    name = sweep_jobs.job_name(HydraConfig.get().job.override_dirname)
    return sweep_jobs.run_job(values, folder / name, _typed(), sweep)


def _settled(config: DictConfig) -> tuple[dict[str, Any], Path]:
    """The plain config with absolute paths, so that it can be resumed from anywhere; and `out`."""
    values = dict(check_keys("setting", plain(config), _KEYS))
    for group in ("model", "trainer", "then"):
        if not isinstance(values.get(group), dict):
            raise MudsemError(f"{group} is a group of settings, as in {group}.NAME=VALUE")
    values["trainer"].setdefault("devices", 1)
    data = values["data"] = dict(
        check_keys("data setting", values["data"], runs.SOURCES + runs.DATA_SETTINGS)
    )
    data |= {key: _absolute(data[key]) for key in DATA_PATHS}
    for key in values["model"].keys() & MODEL_PATHS:
        if isinstance(source := values["model"][key], str) and Path(source).expanduser().is_file():
            values["model"][key] = _absolute(source)
    values["start_from"] = _absolute(values["start_from"])
    del values["resume"]
    return values, Path(values.pop("out")).expanduser()


def _set_defaults(command: CommandLine) -> Path:
    overrides = command.overrides
    if "data" not in overrides and any(f"data.{key}" in overrides for key in DATA_PATHS if key != "root"):
        overrides["data"] = "table"
    folder = Path(command.text("out") or runs.new_folder()).expanduser()
    if not (command.sweeping and (folder / runs.SWEEP).exists()):
        runs.check_empty(folder)
    overrides["out"] = str(folder)
    if command.sweeping:  # a job's folder is named after the settings that vary
        fixed = [
            key.lstrip("+")
            for key, _, value in (override.partition("=") for override in command.for_hydra())
            if value and not re.search(r"[,(]", re.sub(r"'(\\.|[^'])*'|\[.*\]|\{.*\}", "", value))
        ]
        overrides["hydra.job.config.override_dirname.exclude_keys"] = f"[{','.join(map(repr, fixed))}]"
    return folder


@contextmanager
def _terminating_as_ctrl_c() -> Iterator[None]:
    """So that a scheduler's SIGTERM, too, ends the workers and removes what they shared."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _typed() -> list[str]:
    return [override.lstrip("+").partition("=")[0] for override in HydraConfig.get().overrides.task]


def _absolute(paths: Any) -> Any:
    if isinstance(paths, list):
        return [_absolute(path) for path in paths]
    return None if paths is None else str(Path(str(paths)).expanduser().absolute())
