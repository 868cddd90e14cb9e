name: annotation
split: null # test, validation or all (which fits again); null is test, if the run has test tracks
top: 10
max_tracks: 5000
seed: 0
