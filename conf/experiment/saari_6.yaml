# @package _global_
# Study VI: ACT+SLPwg with six genres from audio, beside the SVM taggers and shuffled genres.
defaults:
  - override /model: genre_slp

model:
  method: mds
  reference: russell4
  regressor: svr
  audio_weight: 1.0
  second_stage: false
  genres_from: audio
data:
  descriptors: 178
then:
  mood: { analyses: [baselines], repeats: 1 }
