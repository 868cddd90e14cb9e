"""`python -m mudsem_torch.cli.rank FOLDER`: one of the further ranks that a training starts for itself."""

import json
import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from mudsem_torch.cli.console import notes, plain_errors
from mudsem_torch.cli.one_run import fit_together, make_job
from mudsem_torch.library.contents import map_catalogue
from mudsem_torch.training.ranks import RankLost, leave
from mudsem_torch.training.trainer import Training


def main(shared: Path) -> None:
    """The first rank has checked everything, and does all the talking unless the fault is here."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    notes().setLevel(logging.ERROR)
    config, folder = json.loads((shared / "run.json").read_bytes())
    with plain_errors(), suppress(RankLost, KeyboardInterrupt):
        job = make_job(config, map_catalogue(shared))
        training = Training(job, Path(folder), config["trainer"], config["stream"])
        os.write(1, b"ready")
        os.dup2(2, 1)
        fit_together(training, config, Path(folder), lambda: None)
        leave()
        os._exit(0)  # the first rank is waiting, and there is nothing to tidy


if __name__ == "__main__":
    main(Path(sys.argv[1]))
