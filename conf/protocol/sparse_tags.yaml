name: sparse_tags
split: all # fits again for each fold and each number of words; or test, or validation
kept: [0, 1, 5] # words that a masked track keeps
max_tracks: 3000
seed: 0
