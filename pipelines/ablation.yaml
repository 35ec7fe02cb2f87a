# The PADA paper's ablation ladder. The run named pada is the whole model: the last rung, with SEPM.
#   pada run ablation raw/ ablation/
study:
  models: [pada]
  variants:
    1-base: {amplifier: false, stream1: false, stream2: false, sepm: false}
    2-amplifier: {stream1: false, stream2: false, sepm: false}
    3-stream1: {stream2: false, sepm: false}
    4-stream2: {sepm: false}
