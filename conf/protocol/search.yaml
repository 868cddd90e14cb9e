name: search
split: all # fits again to the masked tracks; or test, or validation
queries: null # a list; null is Levy's or, where few of those fit, the catalogue's commonest tags
min_words: null # that a track must have; null is 15, or fewer if that would leave under a quarter
threshold: 0.05 # the share of its track's top count that a word must exceed in the thresholded truth
thin: true # mask tracks down to their strongest words
untagged: null # the share of tracks to strip of all tags; null is 0.3 if there is sound
max_tracks: 20000
seed: 0
