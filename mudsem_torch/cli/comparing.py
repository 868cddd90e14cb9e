"""The finished runs under a folder, as one table."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from mudsem_torch.cli import runs
from mudsem_torch.cli.console import notes
from mudsem_torch.errors import MudsemError, near_spellings, some

LOWER_IS_BETTER = ("perplexity", "error", "seconds", "stress", "misfit", "davies_bouldin")


def compare(folder: Path, metric: str | None) -> tuple[list[dict[str, Any]], list[str], str]:
    """A row for each group of runs that differ only in seed; the settings that vary; the metric."""
    found = {}
    for path in sorted(folder.rglob(runs.CONFIG)):
        if (path.parent / runs.METRICS).exists():
            found[path.parent] = _settings(runs.read_config(path.parent)), runs.read_metrics(path.parent)
        elif not path.parent.name.startswith("."):
            notes().warning("%s has not finished", path.parent)
    if not found:
        raise MudsemError(f"there is no finished run in {folder}")
    metric = _choose(metric, [name for _, metrics in found.values() for name in metrics])
    if lacking := [str(run) for run, (_, metrics) in found.items() if metric not in metrics]:
        notes().warning("there is no %s for %s", metric, some(lacking, 3))
    scored = [(settings, metrics) for settings, metrics in found.values() if metric in metrics]

    values = defaultdict(set)  # a model's own options vary only among its runs
    for settings, _ in scored:
        for name, value in settings.items():
            values[name, settings["model"] * name.startswith("model.")].add(json.dumps(value))
    varying = list(
        dict.fromkeys(["model", "k", *(name for (name, _), seen in values.items() if len(seen) > 1)])
    )
    groups = defaultdict(list)
    for settings, metrics in scored:
        groups[json.dumps([settings.get(name) for name in varying])].append(metrics)
    rows: list[dict[str, Any]] = [
        dict(zip(varying, json.loads(key), strict=True))
        | {
            "runs": len(group),
            "mean": float(np.mean([metrics[metric] for metrics in group])),
            "spread": float(np.std([metrics[metric] for metrics in group], ddof=1))
            if len(group) > 1
            else None,
            "seconds": float(np.mean([metrics.get("fit_seconds", 0) for metrics in group])),
        }
        for key, group in groups.items()
    ]
    rows.sort(key=lambda row: row["mean"], reverse=not any(word in metric for word in LOWER_IS_BETTER))
    if any(metrics.get("generated_data") for _, metrics in scored):
        notes().info("These figures come from generated data.")
    return [row | {"best": "*" * (row["mean"] == rows[0]["mean"])} for row in rows], varying, metric


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    """All but the seeds, and with the trainer's limit on passes."""
    flat = {name: value for name, value in runs.settings_of(config).items() if not name.endswith("seed")}
    return flat | {"trainer.max_epochs": config["trainer"].get("max_epochs")}


def _choose(asked: str | None, names: list[str]) -> str:
    """By its whole name or its last part. By default the first validation score, which `train.py` returns."""
    names = list(dict.fromkeys(names))
    if asked is None:
        return next((name for name in names if name.startswith("validation/")), "fit_seconds")
    fitting = [name for name in names if name == asked] or [
        name for name in names if name.endswith(f"/{asked}")
    ]
    if len(fitting) > 1:
        raise MudsemError(f"{asked!r} could be {some(fitting)}")
    if not fitting:
        hint = near_spellings(asked, {*names, *(name.rpartition("/")[2] for name in names)})
        raise MudsemError(f"no run has a metric {asked!r}{hint}")
    return fitting[0]
