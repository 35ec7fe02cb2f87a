# MAtt's settings for motor imagery: BCI Competition IV 2a, first day against second.
#   pada preprocess moabb:BNCI2014_001 2a.h5 --pipeline matt-motor-imagery
#   pada train 2a.h5 --pipeline matt-motor-imagery
preprocess:
  band: [4, 38]
  sfreq: 128
  window: [0.5, 4]
  split: session
  ica: false
train:
  model: matt
