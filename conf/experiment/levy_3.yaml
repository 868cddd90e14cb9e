# @package _global_
# Chapter 3: query by example with muswords in a vector space. At this scale the words do not count.
defaults:
  - override /model: vector_space

muswords: ${if_given:${data.audio},distance} # with no audio, features
scale: 1000
data:
  terms: words
  weighting: raw
  min_tracks: 5
then:
  retrieval: {}
