# @package _global_
# Chapter 5: keyword search and annotation, with 30% of the tracks untagged. No artist is kept for testing.
defaults:
  - plain_em

muswords: ${if_given:${data.audio},distance} # with no audio, features
scale: 1
split:
  test: 0.0
then:
  search: { split: all, untagged: 0.3 }
  annotation: { split: all, untagged: 0.3 }
