# @package _global_
# Chapter 2: query by example with an aspect model of words, on artists that it has not seen.
defaults:
  - plain_em

scale: 0
then:
  retrieval: { split: test }
  perplexity: {}
