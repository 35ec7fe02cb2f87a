# Zhou et al. 2016 as in the PADA paper: three classes, all sessions pooled and split 1:1 at random.
#   pada preprocess moabb:Zhou2016 zhou.h5 --pipeline zhou2016
preprocess:
  # The paper does not give its window; this is the whole imagery period.
  window: [0, 5]
  split: random
