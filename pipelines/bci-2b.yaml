# BCI Competition IV 2b: train on days 1-3, test on days 4-5. Its three channels are too few for ICA.
#   pada preprocess moabb:BNCI2014_004 2b.h5 --pipeline bci-2b
preprocess:
  band: [6, 29]
  test_sessions: [4, 5]
  ica: false
