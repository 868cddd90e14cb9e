name: selection
classifiers: [knn] # any of knn, bayes, svm
directions: [backward] # any of forward, backward
classes: null # scales of the ratings, as in [anger+fear,happy,sad,tender]; null is each scale
per_class: null # the least ambiguous clips to keep; null is as many as the smallest class has, up to 100
splits: 30 # into stratified halves
inner_folds: 4
size_cost: 1.0 # the percent of accuracy that one more feature must gain
seed: 0
