# MAtt's settings for SSVEP, made for eight occipital channels. Add your --events. MAtt's authors
# cut four 1 s pieces from each trial and held out a session; here each trial gives one piece.
preprocess:
  band: [1, 50]
  sfreq: 125
  window: [1, 2]
  ica: false
train:
  model: matt
  epochs: 180
  validation_share: 0.25
matt:
  spatial_maps: 125
  temporal_maps: 15
  kernel: 36
  attention_size: 12
  windows: 7
