name: retrieval
split: all # or test, or validation
max_tracks: 20000 # more are sampled, by artist
max_queries: 2000
seed: 0
