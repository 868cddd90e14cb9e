name: aspect
start: clusters # or random
cross_fit: true # explain each half of a track's words with the aspects of the other half
track_prior: 1.0 # pseudo-counts a track, in units of the mean count
word_prior: 0.02 # pseudo-counts for each word in each aspect
beta: 1.0 # below 1, tempered EM
cooling: 1.0 # below 1, multiplies beta whenever the held-out likelihood stalls
max_passes: 200
patience: 3 # stop when this many passes together gain less than the tolerance
tolerance: 0.003 # nats a held-out word
fold_in_steps: 5
stages: 2 # with muswords: 2 learns the aspects from words alone, 1 from words and muswords
