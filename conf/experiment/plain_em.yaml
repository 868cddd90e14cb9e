# @package _global_
# Levy's aspect model as the thesis has it: maximum likelihood EM from a random start, on raw word counts.
defaults:
  - override /model: aspect

model:
  start: random
  cross_fit: false
  track_prior: 0.0
  word_prior: 0.0
  patience: 10
  fold_in_steps: 20

data:
  terms: words
  weighting: raw
  min_tracks: 5
