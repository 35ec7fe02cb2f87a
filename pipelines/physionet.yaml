# PhysioNet's motor imagery, from its EDF files or from moabb:PhysionetMI.
#   pada preprocess moabb:PhysionetMI physionet.h5 --pipeline physionet
preprocess:
  # The cue appears on the left or the right of the screen. Low frequencies and the first half
  # second hold eye movement and visual responses, which a decoder would take for imagery.
  band: [8, 30]
  window: [0.5, 4]
