title: Fast IterNyTT against NyTT and CTT
description: Our recipe in every pairing of observed and added noise, with its cost

methods: [ctt, nytt, fast_iter_nytt]
grid:
  n_obs: all
  n_add: all
costs: true
figures: [heat_map, by_input_snr]

claims:
  - name: NyTT
    text: Fast IterNyTT beats NyTT
    methods: [fast_iter_nytt, nytt]
    axis: method
    equals: fast_iter_nytt
    hold: [n_obs, n_add]
    show_each: true
  - name: CTT
    text: It beats CTT
    methods: [fast_iter_nytt, ctt]
    axis: method
    equals: fast_iter_nytt
    hold: [n_obs, n_add]
    show_each: true
  # These need their methods added.
  - name: wide NyTT
    text: It beats NyTT that has its loss and SNR_y
    methods: [fast_iter_nytt, wide_nytt]
    optional: true
    axis: method
    equals: fast_iter_nytt
    hold: [n_obs, n_add]
  - name: wide CTT
    text: It beats CTT that has its loss and SNR_y
    methods: [fast_iter_nytt, wide_ctt]
    optional: true
    axis: method
    equals: fast_iter_nytt
    hold: [n_obs, n_add]
