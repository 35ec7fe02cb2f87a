# SSVEP. Name each class by its flicker; a class without one is rest. Add your own --window.
#   pada run ssvep raw/ ssvep/ --events 13Hz=2,21Hz=3,17Hz=4,rest=1
# trca needs a flicker whose phase is locked to the cue. Flicker above 25 Hz needs a wider band and a higher rate.
preprocess:
  band: [1, 50]
  sfreq: 125
  window: [0.14, 2.14]  # the visual pathway delays the response by about 0.14 s
  ica: false
train:
  model: fbcca
study:
  models: [fbcca, cca, trca]
