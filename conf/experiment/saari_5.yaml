# @package _global_
# Study V: SLP beside BL1 and BL2, and the weight of sound against tags.
defaults:
  - override /model: slp

model:
  method: svd_mds
  audio_weight: 0.7
  second_stage: false
data:
  descriptors: 128
then:
  mood: { analyses: [baselines, weights] }
