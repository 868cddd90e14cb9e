name: perplexity
split: null # test, validation or all (which fits again); null is test, if the run has test tracks
max_tracks: 20000
seed: 0
