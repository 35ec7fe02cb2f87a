# The recipe of the shipped `imagery` decoder: one model for any cap, and for the classes of all its data sets.
#   pada preprocess physionet/ cohort.h5 --pipeline imagery --events left=T1,right=T2,rest=T0
#   pada train cohort.h5 [more.h5 ...] --pipeline imagery --out base
#   pada train person.h5 --from base
preprocess:
  band: [8, 30]
  window: [0.5, 4]
  ica: false
  split: none
train:
  model: pada-plus
  protocol: pooled
  sites: [F7, F8, F3, F4, T7, T8, C3, C4, P7, P8, P3, P4]
  epochs: 12
  learning_rate: 0.002
  recombine: 0
  training_noise: 0
pada_plus:
  windows: 3
  temporal_maps: 16
