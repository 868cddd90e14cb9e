# @package _global_
# Study I: wrapper selection, by all six methods.
defaults:
  - override /model: regressor

model:
  method: ridge
data:
  descriptors: 66
then:
  selection:
    classifiers: [knn, bayes, svm]
    directions: [backward, forward]
    per_class: 16
    splits: 4
