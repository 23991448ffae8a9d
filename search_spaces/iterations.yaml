title: IterNyTT over five iterations
description: The targets' quality and the test scores at each iteration, with a control (Figure 4)

iterations: 5
controls: true
figures: [iterations, by_input_snr, loss_curves]

claims:
  - name: targets
    text: Iterating improves the targets
    methods: [iter_nytt, nytt]
    axis: method
    equals: iter_nytt
    split: targets
  - name: test
    text: Iterating improves the test scores
    methods: [iter_nytt, nytt]
    axis: method
    equals: iter_nytt
  - name: control
    text: It does so beyond what the later iterations' SNR_y gives by itself
    methods: [iter_nytt, nytt_control]
    axis: method
    equals: iter_nytt

published:
  source: Fujimura and Toda (arXiv:2503.14854), Table 4, which stops at three iterations
  axes: [iteration]
  metrics: [si_sdr, pesq, stoi]
  rows:
    - [unprocessed, ~, 10.27, 1.48, 0.874]
    - [ctt, ~, 17.58, 2.67, 0.944]
    - [nytt, 1, 15.87, 2.32, 0.927]
    - [iter_nytt, 3, 17.11, 2.45, 0.934]
