# The P300. Targets are rare, so read the AUC or the balanced accuracy, not the accuracy.
#   pada run p300 raw/ p300/ --events non-target=1,target=2
preprocess:
  band: [1, 30]
  sfreq: 128
  window: [0, 0.8]
  ica: false
train:
  model: xdawn
study:
  models: [xdawn, waveform]
  metric: balanced_accuracy
