title: Advice against training
description: How well `nytt advise` ranks every pairing of observed and added noise

methods: nytt
metrics: si_sdr
grid:
  n_obs: all
  n_add: all
advice: true
figures: [heat_map, noise_map]
