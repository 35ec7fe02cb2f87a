# All channels against the few nearest to C3 and C4.
#   pada run fewer-channels raw/ channels/
study:
  models: [pada, ts-lr]
  vary: [pada, ts-lr]
  variants:
    8-channels: {central_channels: 8}
    4-channels: {central_channels: 4}
    2-channels: {central_channels: 2}
