# MAtt's settings for SSVEP, made for eight occipital channels. Add your --events. MAtt's authors
# held out a session. As they do, it trains on 1 s pieces; a test trial gets the mean of its pieces' scores.
preprocess:
  band: [1, 50]
  sfreq: 125
  window: [1, 5]
  ica: false
train:
  model: matt
  piece: 1
  epochs: 180
  validation_share: 0.25
matt:
  spatial_maps: 125
  temporal_maps: 15
  kernel: 36
  attention_size: 12
  windows: 7
