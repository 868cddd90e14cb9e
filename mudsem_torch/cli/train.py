"""`train.py` and `mudsem train`."""

import json
import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

import mudsem_torch as ms
from mudsem_torch.cli import runs
from mudsem_torch.cli.console import notes, plain_errors
from mudsem_torch.cli.evaluate import run_protocol
from mudsem_torch.cli.overrides import CONF, CommandLine, launch, plain
from mudsem_torch.cli.runs import DATA_PATHS, MODEL_PATHS
from mudsem_torch.errors import MudsemError, check_integer, check_keys

_SOURCES = ("name", *DATA_PATHS, "columns", "scales")
_DATA_SETTINGS = ("terms", "weighting", "min_tracks", "min_words", "descriptors")
_SETTINGS = ("k", "seed", "scale", "muswords", "codebook_size", "codebook_threshold", "split")
_KEYS = ("model", *_SETTINGS, "out", "resume", "start_from", "data", "trainer", "then")


def main(arguments: Sequence[str], conf: Path = CONF) -> None:
    with plain_errors():
        command = CommandLine(arguments)
        if command.text("resume"):
            if others := [
                key for key in command.overrides if key != "resume" and not key.startswith("trainer.")
            ]:
                raise MudsemError(
                    f"a resumed run keeps its settings, and only trainer.* can change: not {others[0]}"
                )
        else:
            _set_defaults(command)
        _read.cache_clear()
        launch(task, "train", command, conf)


def task(config: DictConfig) -> float:
    """Train once, and return the main validation score for a sweeper to maximise."""
    values, hydra = dict(check_keys("setting", plain(config), _KEYS)), HydraConfig.get()
    if values["resume"]:
        folder = Path(values["resume"]).expanduser()
        saved = runs.read_config(folder)
        typed = {override.lstrip("+").partition("=")[0] for override in hydra.overrides.task}
        saved["trainer"] |= {
            key: value for key, value in values["trainer"].items() if f"trainer.{key}" in typed
        }
        return _train(saved, folder)

    data = values["data"] = dict(check_keys("data setting", values["data"], _SOURCES + _DATA_SETTINGS))
    data |= {key: _absolute(data[key]) for key in DATA_PATHS}
    for key in values["model"].keys() & MODEL_PATHS:
        if isinstance(source := values["model"][key], str) and Path(source).expanduser().is_file():
            values["model"][key] = _absolute(source)
    values["start_from"] = _absolute(values["start_from"])
    folder = Path(values.pop("out")).expanduser()
    del values["resume"]
    if hydra.mode != RunMode.MULTIRUN:
        return _train(values, folder)
    name = re.sub(r"[^\w.+-]+", "-", hydra.job.override_dirname).strip("-.")[-150:] or "job"
    folder /= f"{name}_{hydra.job.num}" if (folder / name).exists() else name
    notes().info("\nJob %d: %s", hydra.job.num + 1, folder)
    try:
        return _train(values, folder)
    except MudsemError as error:
        notes().error("%s", error)
        raise MudsemError(f"job {hydra.job.num + 1} of the sweep failed; see above") from None


def _set_defaults(command: CommandLine) -> None:
    overrides = command.overrides
    if "data" not in overrides and any(f"data.{key}" in overrides for key in DATA_PATHS if key != "root"):
        overrides["data"] = "table"
    folder = Path(command.text("out") or runs.new_folder()).expanduser()
    runs.check_empty(folder)
    overrides["out"] = str(folder)
    if command.sweeping:  # a job's folder is named after the settings that vary
        fixed = [
            key.lstrip("+")
            for key, _, value in (override.partition("=") for override in command.for_hydra())
            if value and not re.search(r"[,(]", re.sub(r"'(\\.|[^'])*'|\[.*\]|\{.*\}", "", value))
        ]
        overrides["hydra.job.config.override_dirname.exclude_keys"] = f"[{','.join(map(repr, fixed))}]"


def _train(config: dict[str, Any], folder: Path) -> float:
    from mudsem_torch.cli.summary import print_summary
    from mudsem_torch.data.split import PARTS
    from mudsem_torch.evaluation import PROTOCOLS, validation_reports
    from mudsem_torch.pipeline import Job

    settings, data = _settings(config), config["data"]
    check_keys("protocol", config["then"], PROTOCOLS)
    catalogue = _read(json.dumps({key: data[key] for key in _SOURCES}))
    resumed, hashes = "record" in config, catalogue.hashes()
    if resumed and (
        changed := [name for name in hashes if hashes[name] != config["record"]["hashes"].get(name)]
    ):
        raise MudsemError(
            f"the {' and '.join(changed)} have changed since {folder} began, so it cannot be resumed"
        )
    job = Job(
        catalogue,
        settings,
        "cpu" if config["trainer"].get("accelerator") == "cpu" else "auto",
        config["start_from"] and ms.load(config["start_from"]),
    )
    sizes = {name: int((job.parts == part).sum()) for part, name in enumerate(PARTS)}
    config |= {
        "k": job.model.options.get("k"),
        "scale": job.settings.scale,
        "muswords": job.settings.muswords,
    }
    config["record"] = {
        "version": ms.__version__,
        "generated_data": catalogue.generated,
        "split": sizes,
        "hashes": hashes,
    }

    from mudsem_torch.training.trainer import Training

    training = Training(job, folder, config["trainer"])
    if not resumed:
        runs.claim(folder)
    runs.write_config(folder, config)
    _list_faults(job.catalogue, folder / "audio_faults.csv")
    start = time.perf_counter()
    try:
        passes = training.run()
    except (KeyboardInterrupt, SystemExit):
        raise MudsemError(f"interrupted. Continue with resume={folder}") from None
    metrics = {"passes": passes, "fit_seconds": round(time.perf_counter() - start, 3)}
    library = _save(job, folder / "model")

    reports = validation_reports(library)
    metrics |= {
        "generated_data": int(catalogue.generated),
        "tracks": len(library),
        "terms": len(job.vocabulary),
    }
    metrics |= {
        name: score for report in reports for name, score in report.flat().items()
    } | training.report()
    runs.add_metrics(folder, metrics)
    training.board.show_run(library, _hparams(config), metrics)
    print_summary(library, reports, metrics, folder)
    for protocol, options in config["then"].items():
        print()
        run_protocol(library, protocol, options or {}, folder)
    return reports[0].main if reports and reports[0].protocol != "perplexity" else math.nan


def _save(job: Any, folder: Path) -> "ms.Library":
    """If tracks were added or removed before a resume, the new model indexes the edited catalogue."""
    from mudsem_torch.library import storage

    with storage.writing(folder):
        if (folder / storage.MANIFEST).exists() and (edited := ms.load(folder).index).edited:
            index = ms.Library.of(job.weights, edited.catalogue, edited.parts).index
            library = ms.Library(job.weights, replace(index, edited=True))
        else:
            library = job.library()
        storage.write(folder, library.weights, library.index)
    return library


def _list_faults(catalogue: "ms.Catalogue", path: Path) -> None:
    from mudsem_torch.cli.output import write_table

    if "audio_status" in catalogue.tracks.column_names:
        files = catalogue.tracks.select(["track", "audio_status", "path"]).drop_null()
        if len(faults := files.filter([status != "ok" for status in files["audio_status"].to_pylist()])):
            write_table(faults.rename_columns({"audio_status": "status"}), out=path)
            notes().info("The audio files with faults are listed in %s", path)


def _settings(config: dict[str, Any]) -> Any:
    from mudsem_torch.library.registry import options_of
    from mudsem_torch.pipeline import Settings

    options = dict(config["model"])
    name = options.pop("name")
    if (epochs := config["trainer"].get("max_epochs")) is not None:
        check_integer("trainer.max_epochs", epochs, 1)
        options |= {"max_passes": epochs} if "max_passes" in options_of(name) else {}
    data = {key: config["data"][key] for key in _DATA_SETTINGS}
    return Settings.of(**options | data | {"model": name} | {key: config[key] for key in _SETTINGS})


@lru_cache(maxsize=1)
def _read(sources: str) -> "ms.Catalogue":
    """Cached, so that the jobs of a sweep parse the tables once."""
    catalogue = ms.read_catalogue(**json.loads(sources))
    origin = "Generated" if catalogue.generated else "Read"
    notes().info("%s %s tracks with %s tags", origin, f"{len(catalogue):,}", f"{len(catalogue.tags):,}")
    return catalogue


def _absolute(paths: Any) -> Any:
    """So that a run can be resumed from another folder."""
    if isinstance(paths, list):
        return [_absolute(path) for path in paths]
    return None if paths is None else str(Path(str(paths)).expanduser().absolute())


def _hparams(config: dict[str, Any]) -> dict[str, Any]:
    """The same names for every run: the usual settings, and whatever else the sweep varies."""
    data, hydra = config["data"], HydraConfig.get()
    shown = {"model": config["model"]["name"], "k": config["k"] or 0, "seed": config["seed"]}
    shown |= {
        "scale": float(config["scale"] or 0),
        "muswords": config["muswords"] if config["scale"] else "none",
        "data": data["name"] + " (generated)" * config["record"]["generated_data"],
        "data.terms": data["terms"],
    }
    for key in (override.lstrip("+").partition("=")[0] for override in hydra.overrides.task):
        group, _, name = key.partition(".")
        if key.startswith("codebook_"):
            shown[key] = config[key] or 0
        elif group in ("model", "data", "split", "trainer") and name in config[group]:
            value = config[group][name]
            shown[key] = value if isinstance(value, int | float) else str(value)
    return shown
