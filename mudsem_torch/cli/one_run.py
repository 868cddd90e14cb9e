"""One training, from its config to a finished run folder."""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

import mudsem_torch as ms
from mudsem_torch.cli import runs
from mudsem_torch.cli.console import notes
from mudsem_torch.cli.evaluate import run_protocol
from mudsem_torch.cli.indexing import Indexing
from mudsem_torch.cli.output import write_table
from mudsem_torch.cli.summary import print_summary
from mudsem_torch.data.split import PARTS
from mudsem_torch.devices import choose_device
from mudsem_torch.errors import MudsemError, check_integer, check_keys, some
from mudsem_torch.evaluation import PROTOCOLS, check_options, validation_reports
from mudsem_torch.files import write_json
from mudsem_torch.library.contents import write_catalogue
from mudsem_torch.library.registry import options_of
from mudsem_torch.pipeline import Job, Settings

if TYPE_CHECKING:  # Lightning takes seconds to import, which a bad file need not wait for
    from mudsem_torch.training.trainer import Training

Config = dict[str, Any]
Reader = Callable[[Config], "ms.Catalogue"]


def read(sources: Config) -> "ms.Catalogue":
    catalogue = ms.read_catalogue(**sources)
    origin = "Generated" if catalogue.generated else "Read"
    notes().info("%s %s tracks with %s tags", origin, f"{len(catalogue):,}", f"{len(catalogue.tags):,}")
    return catalogue


def prepare(config: Config, read: Reader = read) -> Job:
    """Check the settings and read the data. What they settle, and the data's hashes, go into `config`."""
    _settings(config)
    for protocol, options in check_keys("protocol", config["then"], PROTOCOLS).items():
        check_options(protocol, options or {})
    catalogue = read({key: config["data"][key] for key in runs.SOURCES})
    with ThreadPoolExecutor(1) as pool:
        hashes = pool.submit(catalogue.hashes)
        if catalogue.has_audio:  # whose workers are forked, which no thread may be busy for
            hashes.result()
        job = make_job(config, catalogue)
    config |= {
        "k": job.model.options.get("k"),
        "scale": job.settings.scale,
        "muswords": job.settings.muswords,
    }
    config["record"] = {
        "version": ms.__version__,
        "generated_data": catalogue.generated,
        "split": {name: int((job.parts == part).sum()) for part, name in enumerate(PARTS)},
        "hashes": hashes.result(),
    }
    return job


def train(job: Job, config: Config, folder: Path, typed: list[str], earlier: Config | None) -> float:
    """Train in the folder, and return the main validation score.

    Args:
        typed: the keys that the command set, for TensorBoard.
        earlier: the config of a run that has begun there. It must be this same run, which is then continued.
    """
    if earlier and (changed := runs.differences(earlier, config)):
        raise MudsemError(f"{folder} cannot be continued, since it began with other {' and '.join(changed)}")

    from mudsem_torch.training.trainer import Training

    training = Training(job, folder, config["trainer"], config["stream"])
    indexing = Indexing(job, folder)
    with ExitStack() as stack:

        def begin() -> None:
            stack.enter_context(runs.claim(folder, resumed=bool(earlier)))
            runs.write_config(folder, config)
            (folder / runs.PENDING).unlink(missing_ok=True)
            _list_faults(job.catalogue, folder / "audio_faults.csv")
            stack.enter_context(indexing)

        metrics = fit_together(training, config, folder, begin)
        return math.nan if metrics is None else _conclude(training, indexing, config, metrics, typed)


def make_job(config: Config, catalogue: "ms.Catalogue") -> Job:
    device, devices = (
        choose_device("cpu" if config["trainer"].get("accelerator") == "cpu" else "auto"),
        config["trainer"].get("devices"),
    )
    if device.type == "cuda":  # the rank's own, so that the first GPU is not taken up by all
        local = int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)
        listed = devices if isinstance(devices, list) and devices else range(torch.cuda.device_count())
        device = choose_device(f"cuda:{listed[local % len(listed)]}")
    return Job(catalogue, _settings(config), device, config["start_from"] and ms.load(config["start_from"]))


def fit_together(
    training: "Training", config: Config, folder: Path, begin: Callable[[], None]
) -> dict[str, float] | None:
    """Every rank's part. The first, which alone calls `begin`, gets the metrics of the fit."""

    def hand_out(shared: Path) -> list[str]:
        write_catalogue(shared, training.module.job.catalogue)
        write_json(shared / "run.json", [config, str(folder)])
        return [sys.executable, "-P", "-m", "mudsem_torch.cli.rank", str(shared)]

    with training.with_all_ranks(hand_out) as workspace:
        first, *others = map(json.loads, workspace.gather(json.dumps(config)))
        if differing := {name for other in others for name in runs.differences(first, other)}:
            raise MudsemError(
                f"the ranks disagree on {some(sorted(differing))}. Give each the same command and data"
            )
        refusal = None
        try:
            if workspace.rank == 0:
                begin()
        except (MudsemError, OSError) as error:
            refusal = str(error)
        if refusal := workspace.from_first(refusal):
            raise MudsemError(refusal)
        start = time.perf_counter()
        passes = training.run()
    if workspace.rank:
        return None
    training.finish()
    return {"passes": passes, "fit_seconds": round(time.perf_counter() - start, 3)}


def _conclude(
    training: "Training", indexing: Indexing, config: Config, metrics: dict[str, float], typed: list[str]
) -> float:
    job, folder = training.module.job, training.folder
    with indexing.saving() as library:
        reports = validation_reports(library)
    metrics |= {
        "generated_data": int(job.catalogue.generated),
        "tracks": len(library),
        "terms": len(job.vocabulary),
    }
    metrics |= {name: score for report in reports for name, score in report.flat().items()}
    runs.add_metrics(folder, metrics := metrics | training.report())
    training.board.show_run(library, _hparams(config, typed), metrics)
    print_summary(library, reports, metrics, folder)
    for protocol, options in config["then"].items():
        print()
        run_protocol(library, protocol, options or {}, folder)
    score = float(reports[0].main) if reports and reports[0].protocol != "perplexity" else math.nan
    runs.write_config(folder, config | {"record": config["record"] | {"score": score}})
    return score


def _list_faults(catalogue: "ms.Catalogue", path: Path) -> None:
    if "audio_status" in catalogue.tracks.column_names:
        files = catalogue.tracks.select(["track", "audio_status", "path"]).drop_null()
        if len(faults := files.filter([status != "ok" for status in files["audio_status"].to_pylist()])):
            write_table(faults.rename_columns({"audio_status": "status"}), out=path)
            notes().info("The audio files with faults are listed in %s", path)


def _settings(config: Config) -> Settings:
    options = dict(config["model"])
    name = options.pop("name")
    if (epochs := config["trainer"].get("max_epochs")) is not None:
        check_integer("trainer.max_epochs", epochs, 1)
        options |= {"max_passes": epochs} if "max_passes" in options_of(name) else {}
    data = {key: config["data"][key] for key in runs.DATA_SETTINGS}
    return Settings.of(**options | data | {"model": name} | {key: config[key] for key in runs.SETTINGS})


def _hparams(config: Config, typed: list[str]) -> Config:
    """The same names for every run: the usual settings, and whatever else the sweep varies."""
    data = config["data"]
    shown = {"model": config["model"]["name"], "k": config["k"] or 0, "seed": config["seed"]}
    shown |= {
        "scale": float(config["scale"] or 0),
        "muswords": config["muswords"] if config["scale"] else "none",
        "data": data["name"] + " (generated)" * config["record"]["generated_data"],
        "data.terms": data["terms"],
    }
    for key in typed:
        group, _, name = key.partition(".")
        if key.startswith("codebook_"):
            shown[key] = config[key] or 0
        elif group in ("model", "data", "split", "trainer") and name in config[group]:
            value = config[group][name]
            shown[key] = value if isinstance(value, int | float) else str(value)
    return shown
