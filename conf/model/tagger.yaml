name: tagger
max_tags: 300 # the commonest
cost: 0.1 # each SVM's, times its number of inputs
stages: 2
