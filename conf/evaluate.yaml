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


      Example (in a checkout, python evaluate.py is the same):
        mudsem evaluate run=runs/mine protocol=search
