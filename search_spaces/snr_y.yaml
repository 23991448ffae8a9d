title: NyTT and CTT by the SNR of the added noise
description: Five ranges of SNR_y for each observed noise, at an SNR_x of 5 dB (Figure 8)

methods: [ctt, nytt]
snr_x: 5
same_snr_y: true
grid:
  n_obs: all
  snr_y:
    - {low: -10, high: -5}
    - {low: -5, high: 0}
    - {low: 0, high: 5}
    - {low: 5, high: 10}
    - {low: 10, high: 15}
figures: [sweep]

claims:
  - name: high
    text: With the test noise observed, NyTT gets worse once SNR_y passes 5 dB
    methods: nytt
    axis: snr_y
    equals: U(0,5)
    against: ["U(5,10)", "U(10,15)"]
    where: {n_obs: test_noise}
  - name: matched
    text: That loss is smaller with other noise observed
    methods: nytt
    axis: snr_y
    equals: U(0,5)
    against: ["U(5,10)", "U(10,15)"]
    hold: n_obs
    more_where: {n_obs: test_noise}
  - name: low
    text: With the test noise observed, SNR_y can also be too low
    methods: nytt
    axis: snr_y
    equals: U(-5,0)
    against: U(-10,-5)
    where: {n_obs: test_noise}
