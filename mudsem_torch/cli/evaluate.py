"""`evaluate.py` and `mudsem evaluate`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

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

    from mudsem_torch.cli.summary import print_report
    from mudsem_torch.devices import describe_device
    from mudsem_torch.library.storage import find_model

    run, options = Path(values["run"]).expanduser(), dict(values["protocol"])
    library = ms.load(run, values["device"])
    notes().info("Scoring %s on %s", library, describe_device(library.model.device))
    report = ms.evaluate(library, options.pop("name"), **options)
    print_report(report)

    folder = find_model(run).parent
    try:
        (folder / "evaluation").mkdir(exist_ok=True)
        write_json(
            folder / "evaluation" / f"{report.protocol}-{report.split}.json",
            asdict(report) | {"options": options},
        )
        runs.add_metrics(folder, report.flat() | {"generated_data": int(report.generated)})
    except OSError as error:
        notes().warning("the scores cannot be kept in %s: %s", folder, error.strerror)
    return report.main
