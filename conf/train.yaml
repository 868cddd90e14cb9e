defaults:
  - quiet_hydra
  - _self_
  - model: blend
  - data: demo
  - experiment: null

k: null # the number of aspects, or the rank; null is the model's own default
seed: 0
scale: null # a track's musword count over the mean word count; 0 is tags only; null is 1 if there is sound
muswords: null # features, distance, vq, rhythm, distance_rhythm or vq_rhythm; null is features
codebook_size: null # the most muswords of each kind; null is 256 for features and 1000 for the others
codebook_threshold: 0.6 # of distance muswords, as a share of the track's best
out: null # the run's folder, or the sweep's; null is a new one under runs/
resume: null # a run to continue
start_from: null # an earlier run of the same model and k, whose aspects are the start
stream: null # aspect and blend keep the counts on disk while fitting; null does if they would not fit
then: {} # protocols to run afterwards, each with its options: then.search.split=test

data:
  tags: null # a path, or a list of them
  tracks: null
  audio: null # a folder of music
  features: null # your own descriptors or embeddings
  ratings: null
  scales: null # the columns of the ratings to use; null is all
  root: null # a public data set's folder, file or archive
  columns: {} # our column names to yours: data.columns.track=Song
  terms: both # words, tags or both
  weighting: sqrt # of the counts: sqrt, log, raw or binary
  min_tracks: null # that a term must be on; null is a thousandth of the tagged tracks, from 1 to 5
  min_words: 1 # that a track must have to be trained on
  descriptors: 178 # taken from audio, where features are needed and none are given: 66, 128 or 178

split: # by artist
  validation: 0.1
  test: 0.1
  max_tracks: 5000 # in each of the two
  seed: 0

trainer: # arguments of Lightning's Trainer
  accelerator: auto
  devices: 1 # on each machine; aspect, blend and som can use several
  max_epochs: null # takes the place of model.max_passes

hydra:
  sweep:
    dir: ${out}
  help:
    header: |
      Train a model and index a catalogue.


      Examples (in a checkout, python train.py is the same):
        mudsem train model=aspect k=100 data.tags=tags.csv out=runs/mine
        mudsem train -m model=aspect,lsa k=20,100
