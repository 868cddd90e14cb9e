# @package _global_
# Study III: ACT across corpora. then.mood.corpus=RUN scores it on that run's tracks; without, on its own.
defaults:
  - override /model: act

k: 16
model:
  method: svd_mds
then:
  mood: { corpus: null }
