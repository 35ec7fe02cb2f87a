# The simulated cohort of `pada demo`, with training shortened to keep the demo brief.
preprocess:
  band: [4, 38]
train:
  epochs: 90
