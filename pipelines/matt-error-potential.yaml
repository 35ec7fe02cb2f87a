# MAtt's settings for error potentials after feedback. Add your --events. The classes are
# imbalanced, so read the AUC of `pada evaluate`, not the accuracy.
preprocess:
  band: [1, 40]
  sfreq: 128
  window: [0, 1.25]
  ica: false
train:
  model: matt
  epochs: 130
  validation_share: 0.25
matt:
  spatial_maps: 22
  temporal_maps: 16
  kernel: 64
  attention_size: 8
  windows: 3
