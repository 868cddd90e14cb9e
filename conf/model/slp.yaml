defaults: [act, _self_]

name: slp
regressor: pls # or svr
audio_weight: 0.7 # against the tags, for a track that has both
second_stage: true # if there are ratings, regress them on the mood space and answer in their units
