# @package _global_
# Chapter 6: the space of emotion words, and what they say of genre.
defaults:
  - override /model: lsa

k: 40
scale: 0
data:
  terms: words
  weighting: raw
  min_tracks: 5
then:
  emotion_space: { min_tracks: 50, rank: 40, plotted_words: 14 }
