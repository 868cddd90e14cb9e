defaults: [act, _self_]

name: slp
regressor: pls # or svr
audio_weight: null # against the tags, where a track has both; null is fitted to the ratings, or else 0.7
second_stage: true # if there are ratings, regress them on the mood space and answer in their units
