defaults:
  - quiet_hydra
  - _self_
  - protocol: retrieval

run: ??? # a run folder
device: auto

hydra:
  sweep:
    dir: runs/evaluations
  help:
    header: |
      Score a run beside tf-idf and popularity.

        python evaluate.py run=runs/mine protocol=search
