name: annotation
split: null # test, validation or all (which fits again); null is test, if the run has test tracks
top: 10
untagged: null # the share of tracks to strip of all tags; null is 0.3 if there is sound
max_tracks: 5000
seed: 0
