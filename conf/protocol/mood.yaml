name: mood
split: all # fits again in repeated folds; or test, or validation
folds: 5
repeats: 2
by_artist: true
analyses: [] # any of baselines, thinning, weights
corpus: null # another run, whose tracks and ratings are scored with this run's model
max_tracks: 20000 # in a fold
seed: 0
