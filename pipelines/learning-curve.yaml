# Accuracy against the number of training trials. The smaller training sets lie inside the larger,
# and all are tested on the same trials.
#   pada run learning-curve raw/ curve/
preprocess:
  train_trials: 12
study:
  models: [pada, ts-lr]
  vary: [pada, ts-lr]
  variants:
    4-trials: {train_trials: 4}
    8-trials: {train_trials: 8}
    20-trials: {train_trials: 20}
