title: NyTT for dereverberation
description: CTT, NyTT and five iterations, by the RT60 of the targets (Table 6, Figure 9)

task: dereverberation
iterations: 5
grid:
  rt60_obs:
    - {low: 0.2, high: 0.5}
    - {low: 0.5, high: 0.8}
    - {low: 0.8, high: 1.1}
figures: [iterations, sweep, by_input_snr]

claims:
  - name: works
    text: NyTT removes reverberation
    methods: [nytt, unprocessed]
    axis: method
    equals: nytt
  - name: targets
    text: It does better with less reverberant targets
    methods: nytt
    axis: rt60_obs
    equals: "[0.2,0.5)"
    against: "[0.8,1.1)"
  - name: iterating
    text: IterNyTT improves on NyTT
    methods: [iter_nytt, nytt]
    axis: method
    equals: iter_nytt

published:
  source: Fujimura and Toda (arXiv:2503.14854), Table 6
  axes: [rt60_obs]
  metrics: [si_sdr, pesq, stoi, srmr]
  rows:
    - [unprocessed, ~, -5.32, 1.59, 0.834, 4.84]
    - [ctt, ~, 3.83, 2.23, 0.918, 8.81]
    - [nytt, "[0.2,0.5)", 1.69, 1.95, 0.902, 7.59]
    - [nytt, "[0.5,0.8)", 0.51, 1.74, 0.882, 6.01]
    - [nytt, "[0.8,1.1)", -1.39, 1.57, 0.840, 4.85]
