# @package _global_
# Study II: ACT beside its baselines, with thinned tags, and the Hopkins index.
defaults:
  - override /model: act

k: 16
model:
  method: svd_mds
then:
  emotion_space: {}
  mood: { analyses: [baselines, thinning] }
