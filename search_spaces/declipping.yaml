title: NyTT for declipping
description: CTT, NyTT and five iterations, by how hard the targets are clipped (Table 7, Figure 10)

task: declipping
iterations: 5
grid:
  snr_x: [15, 7, 3]
figures: [iterations, sweep, by_input_snr]

claims:
  - name: works
    text: NyTT undoes clipping
    methods: [nytt, unprocessed]
    axis: method
    equals: nytt
  - name: targets
    text: It does better with less clipped targets
    methods: nytt
    axis: snr_x
    equals: 15
    against: 3
  - name: iterating
    text: IterNyTT improves on NyTT
    methods: [iter_nytt, nytt]
    axis: method
    equals: iter_nytt

published:
  source: Fujimura and Toda (arXiv:2503.14854), Table 7
  axes: [snr_x]
  metrics: [si_sdr, pesq, stoi]
  rows:
    - [unprocessed, ~, 6.41, 1.89, 0.866]
    - [ctt, ~, 16.59, 3.53, 0.965]
    - [nytt, 15, 15.27, 3.21, 0.959]
    - [nytt, 7, 12.44, 2.65, 0.941]
    - [nytt, 3, 10.09, 2.28, 0.915]
