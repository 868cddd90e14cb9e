name: search
split: all # fits again to the masked tracks; or test, or validation
queries: null # a list; null is Levy's or, where few of those fit, the catalogue's commonest tags
min_words: null # that a track must have; null is 15, or fewer if that would leave under a quarter
threshold: 0.05 # the share of its track's top count that a word must exceed in the thresholded truth
max_tracks: 20000
seed: 0
