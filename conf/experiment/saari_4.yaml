# @package _global_
# Study IV: SLP through a layer of ten dimensions, and on to the ratings.
defaults:
  - override /model: slp

model:
  method: svd_mds
  dimensions: 10
  audio_weight: 1.0
data:
  descriptors: 128
then:
  mood: { folds: 2, repeats: 50 }
