# The experiments of the PADA paper's section 4, in its order, on your own data. Each has its own table, figure
# and correction. It needs braindecode, and the deep baselines take hours on a CPU; --models chooses fewer.
#   pada run paper raw/ paper/
noise:
  kind: [white, in-band, pink, mains, blink, muscle, channel-shift, channel-loss, bad-channel, pops, bridge]
  levels: [0, 0.1, 0.2, 0.3, 0.4, 0.5]
study:
  models: [pada, matt, secnet, eegnet, shallow, tcnet, atcnet, conformer, fbcsp, ts-lr]
  experiments:
    comparison:
    noise:
      measure: noise
    bands:
      variants:
        alpha: {band: [8, 13]}
        beta: {band: [13, 30]}
    ablation:
      variants:
        1-base: {amplifier: false, stream1: false, stream2: false, sepm: false}
        2-amplifier: {stream1: false, stream2: false, sepm: false}
        3-stream1: {stream2: false, sepm: false}
        4-stream2: {sepm: false}
    channels:
      title: Fewer channels
      variants:
        3-channels: {central_channels: 3}
    loso:
      title: Leave one subject out
      settings: {protocol: loso}
    cost:
      measure: cost
