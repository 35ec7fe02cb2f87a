# BCI Competition IV 2a by the competition's rule: train on the first day, test on the second.
#   pada preprocess moabb:BNCI2014_001 2a.h5 --pipeline bci-2a-sessions
preprocess:
  window: [0, 4]
  test_sessions: [2]
