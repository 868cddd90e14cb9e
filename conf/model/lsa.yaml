name: lsa
normalise: true # scale each track to unit length first
iterations: 6 # of the randomised SVD
