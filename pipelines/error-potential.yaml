# Error potentials after feedback. Errors are rare, so read the AUC or the balanced accuracy, not the accuracy.
#   pada run error-potential raw/ errors/ --events correct=1,error=2
preprocess:
  band: [1, 40]
  sfreq: 128
  window: [0, 1.25]
  ica: false
train:
  model: xdawn
study:
  models: [xdawn, waveform]
  metric: balanced_accuracy
