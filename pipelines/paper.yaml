# The experiments of the PADA paper's section 4 on your own data: rivals, noise, bands, ablation,
# fewer channels and leave-one-subject-out. `pada models` gives its efficiency table.
# It needs braindecode, and the deep rivals take hours on a CPU; --models chooses fewer.
#   pada run paper raw/ paper/
noise:
  kind: [white, in-band, pink, mains, blink, muscle, channel-shift, channel-loss, bad-channel, pops, bridge]
  levels: [0, 0.1, 0.2, 0.3, 0.4, 0.5]
study:
  models: [pada, matt, secnet, eegnet, shallow, tcnet, atcnet, conformer, fbcsp, ts-lr]
  variants:
    alpha: {band: [8, 13]}
    beta: {band: [13, 30]}
    1-base: {amplifier: false, stream1: false, stream2: false, sepm: false}
    2-amplifier: {stream1: false, stream2: false, sepm: false}
    3-stream1: {stream2: false, sepm: false}
    4-stream2: {sepm: false}
    3-channels: {central_channels: 3}
    loso: {protocol: loso}
