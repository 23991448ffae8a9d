title: NyTT by the SNR of its targets
description: SNR_x from -5 to 20 dB for each observed noise, with CTT as the clean end (Figure 7)

methods: [ctt, nytt]
same_snr_y: true
grid:
  n_obs: all
  snr_x: [-5, 0, 5, 10, 15, 20]
figures: [sweep]

claims:
  - name: SNR_x
    text: NyTT is better with targets at 20 dB than at -5 dB
    methods: nytt
    axis: snr_x
    equals: 20
    against: -5
    hold: n_obs
  - name: matched
    text: SNR_x matters more when the observed noise matches the test noise
    methods: nytt
    axis: snr_x
    equals: 20
    against: -5
    hold: n_obs
    more_where: {n_obs: test_noise}
