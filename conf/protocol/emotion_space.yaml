name: emotion_space
words: null # a file with an emotion word and its forms on each line; null is the built-in mood words
min_tracks: null # that a word must be on; null is one in 500 of the tracks with any, from 2 to 100
rank: 40 # of the LSA
plotted_words: 14 # the commonest, for the correspondence analysis
max_tracks: 3000
seed: 0
