name: act
dimensions: 3 # of the mood space
method: pmi # or Saari's svd_mds; svd or mds alone; norms, which takes the reference as it is
reference: russell # russell4, or a table of word, valence and arousal
moods: null # a file with a mood word and its forms on each line; null is the built-in list
min_term_tracks: null # null is a five-hundredth of the tracks with any mood word, from 2 to 100
