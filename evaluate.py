"""Score a run: `python evaluate.py run=runs/mine protocol=retrieval`. See conf/evaluate.yaml."""

import sys
from pathlib import Path

from mudsem_torch.cli.evaluate import main

if __name__ == "__main__":
    main(sys.argv[1:], Path(__file__).parent / "conf")
