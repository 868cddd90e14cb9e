"""`evaluate.py` and `mudsem evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

import mudsem_torch as ms
from mudsem_torch.cli import runs
from mudsem_torch.cli.console import notes, plain_errors
from mudsem_torch.cli.overrides import CONF, CommandLine, launch, plain
from mudsem_torch.errors import check_keys
from mudsem_torch.files import write_json


def main(arguments: Sequence[str], conf: Path = CONF) -> None:
    with plain_errors():
        launch(task, "evaluate", CommandLine(arguments), conf)


def task(config: DictConfig) -> float:
    """Print one protocol's scores, keep them in the run folder, and return the first."""
    values = check_keys("setting", plain(config), ("run", "protocol", "device"))

    from mudsem_torch.devices import describe_device
    from mudsem_torch.library.storage import find_model

    run, options = Path(values["run"]).expanduser(), dict(values["protocol"])
    library = ms.load(run, values["device"])
    notes().info("Scoring %s on %s", library, describe_device(library.model.device))
    return run_protocol(library, options.pop("name"), options, find_model(run).parent)


def run_protocol(library: "ms.Library", protocol: str, options: dict[str, Any], run: Path) -> float:
    """Print the scores, and keep them with their tables and figures under the run's `evaluation/`."""
    import pyarrow as pa

    from mudsem_torch.cli.output import write_table
    from mudsem_torch.cli.summary import print_report

    report = ms.evaluate(library, protocol, **options)
    print_report(report)
    folder, stem = run / "evaluation", f"{report.protocol}-{report.split}"
    rows = [
        {"system": system, "metric": name, "score": float(score)}
        for system, scores in report.scores.items()
        for name, score in scores.items()
    ]
    try:
        folder.mkdir(exist_ok=True)
        about = {
            name: getattr(report, name) for name in ("protocol", "split", "scores", "sizes", "generated")
        }
        write_json(folder / f"{stem}.json", about | {"options": options})
        for name, table in ({"scores": pa.Table.from_pylist(rows)} | report.tables).items():
            write_table(table, out=folder / f"{stem}-{name}.csv")
        for name, figure in report.figures.items():
            figure.savefig(folder / f"{stem}-{name}.png", dpi=130)
        runs.add_metrics(run, report.flat() | {"generated_data": int(report.generated)})
        notes().info("The tables%s are in %s", " and figures" * bool(report.figures), folder)
    except OSError as error:
        notes().warning("the scores cannot be kept in %s: %s", run, error.strerror)
    return report.main
