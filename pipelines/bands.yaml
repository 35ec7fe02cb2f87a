# Alpha against beta against the whole band. The report gives precision and recall per class.
#   pada run bands raw/ bands/
study:
  models: [pada]
  variants:
    alpha: {band: [8, 13]}
    beta: {band: [13, 30]}
