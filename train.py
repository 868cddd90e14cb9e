"""Train a model: `python train.py model=aspect k=100`. See conf/train.yaml."""

import sys
from pathlib import Path

from mudsem_torch.cli.train import main

if __name__ == "__main__":
    main(sys.argv[1:], Path(__file__).parent / "conf")
