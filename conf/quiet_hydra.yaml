# The programs make their own folders, once the input has been checked, and print their own notes.
defaults:
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    subdir: .
  job:
    config:
      override_dirname:
        kv_sep: "-"
        item_sep: _
