title: Mismatch between observed, added and test noise
description: CTT, NyTT and IterNyTT over every pairing of observed and added noise (Table 4, Figure 5)

grid:
  n_obs: all
  n_add: all
iterations: 3
switch_added_noise: true
figures: [heat_map, by_input_snr, loss_curves, noise_map]

claims:
  - name: a
    text: NyTT is better when the added noise matches the test noise
    methods: nytt
    axis: n_add
    equals: test_noise
    hold: n_obs
    family: Desirable conditions
    margin: 0.5
  - name: b
    text: NyTT is better when the observed noise differs from the test noise
    methods: nytt
    axis: n_obs
    equals: test_noise
    expect: worse
    hold: n_add
    family: Desirable conditions
    margin: 0.5
  - name: c
    text: IterNyTT is better when its earlier iterations add noise like the observed noise
    methods: iter_nytt
    axis: n_add_first
    equals: n_obs
    hold: [n_obs, n_add_last]
    family: Desirable conditions
    margin: 0.5
    show_targets: true
  # These two need `controls: true`.
  - name: SNR_y
    text: The later iterations' SNR_y improves NyTT by itself
    methods: [nytt_control, nytt]
    axis: method
    equals: nytt_control
    hold: [n_obs, n_add]
  - name: iterating
    text: IterNyTT beats NyTT at the same SNR_y
    methods: [iter_nytt, nytt_control]
    axis: method
    equals: iter_nytt
    hold: [n_obs, n_add]

published:
  source: Fujimura and Toda (arXiv:2503.14854), Table 4
  test_noise: CHiME
  metrics: [si_sdr, pesq, stoi]
  rows:
    - [unprocessed, ~, ~, 10.27, 1.48, 0.874]
    - [ctt, ~, CHiME, 17.58, 2.67, 0.944]
    - [ctt, ~, DEMAND, 15.04, 2.16, 0.926]
    - [nytt, CHiME, CHiME, 15.87, 2.32, 0.927]
    - [nytt, CHiME, DEMAND, 10.27, 1.57, 0.882]
    - [nytt, DEMAND, CHiME, 16.59, 2.53, 0.936]
    - [nytt, DEMAND, DEMAND, 13.56, 1.98, 0.905]
    - [nytt, DCASE, CHiME, 16.75, 2.47, 0.937]
    - [nytt, DCASE, DEMAND, 14.20, 2.06, 0.914]
    - [iter_nytt, CHiME, CHiME, 17.11, 2.45, 0.934]
    - [iter_nytt, CHiME, DEMAND, 9.80, 1.51, 0.877]
    - [iter_nytt, CHiME, CHiME>DEMAND, 10.67, 1.59, 0.881]
    - [iter_nytt, CHiME, DEMAND>CHiME, 14.64, 1.96, 0.915]
    - [iter_nytt, DEMAND, CHiME, 17.20, 2.48, 0.937]
    - [iter_nytt, DEMAND, DEMAND, 14.11, 2.06, 0.917]
    - [iter_nytt, DEMAND, CHiME>DEMAND, 13.85, 1.94, 0.903]
    - [iter_nytt, DEMAND, DEMAND>CHiME, 17.33, 2.56, 0.940]
    - [iter_nytt, DCASE, CHiME, 17.06, 2.45, 0.937]
    - [iter_nytt, DCASE, DEMAND, 13.54, 1.91, 0.908]
