# BCI Competition IV 2a as in the PADA paper: four classes, both sessions pooled and split 1:1 at random.
#   pada preprocess moabb:BNCI2014_001 2a.h5 --pipeline bci-2a
# The competition's GDF files work too, with A01E.mat and the other label files beside them.
preprocess:
  # The paper gives 900 samples and not their place; these end with the imagery.
  window: [0.4, 4]
  split: random
