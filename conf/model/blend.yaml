name: blend
linked_tags: 2000 # the commonest, for the linear model; its memory goes with the square
tags_weight: 0.45 # of the tags' own tf-idf against the aspects, in finding similar tracks
max_passes: 200 # of each aspect model
