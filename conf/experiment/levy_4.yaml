# @package _global_
# Chapter 4: words and muswords in two stages, when a third of the artists are barely tagged.
defaults:
  - plain_em

muswords: ${if_given:${data.audio},distance} # with no audio, features
scale: 1
then:
  sparse_tags: { split: test, kept: [0, 1] }
