# The design of the PADA paper's 227-subject study: Neuroscan at 69 electrodes against FCz, four
# two-class tasks, 12 training trials each. Copy it, and fill in your lab's trigger codes:
#   pada inspect raw/
#   pada template neuroscan-227 > raw/pada.yaml
preprocess:
  # THE TRIGGER CODES ARE YOURS TO FILL IN: the paper does not give them.
  tasks:
    hands-classic: {left: YOUR_CODE_1, right: YOUR_CODE_2}
    feet-classic: {left: YOUR_CODE_3, right: YOUR_CODE_4}
    hands-cep: {left: YOUR_CODE_5, right: YOUR_CODE_6}
    feet-cep: {left: YOUR_CODE_7, right: YOUR_CODE_8}
  # Eye, mastoid, cerebellar, heart and muscle channels and the flat reference are left out unasked.
  band: [0.5, 45]
  sfreq: 250
  # The paper does not give its window either.
  window: [0, 3]
  train_trials: 12
