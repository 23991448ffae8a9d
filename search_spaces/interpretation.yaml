title: What a NyTT model learns
description: Whether NyTT is Noise2Noise, by its signals and by its loss (Tables 2 and 3, Figure 3)

methods: [noisy_target, more_noisy, output, nytt]
cases:
  Time: {}
  Spec: {training.loss: spectrogram, model.real_mask: true}
figures: [spectrograms, by_input_snr]

claims:
  - name: test
    text: The output for y is no cleaner than the noisy target x, so it does not estimate the speech
    methods: [noisy_target, output]
    axis: method
    equals: noisy_target
    where: {case: Time}
  - name: train
    text: The same holds on the training utterances
    methods: [noisy_target, output]
    axis: method
    equals: noisy_target
    where: {case: Time}
    split: train
  - name: Spec
    text: NyTT works with a loss on amplitudes, where the noise has no zero mean
    methods: [nytt, unprocessed]
    axis: method
    equals: nytt
    where: {case: Spec}
  - name: Time
    text: The time-domain loss does better still
    methods: nytt
    axis: case
    equals: Time

published:
  source: Fujimura and Toda (arXiv:2503.14854), Tables 2 and 3
  axes: [case, split]
  metrics: [si_sdr, pesq, stoi]
  rows:
    - [unprocessed, ~, test, 9.67, 1.48, 0.874]
    - [noisy_target, Time, train, 7.33, 1.35, 0.838]
    - [more_noisy, Time, train, -2.13, 1.07, 0.666]
    - [output, Time, train, 6.16, 1.37, 0.776]
    - [noisy_target, Time, test, 9.67, 1.48, 0.874]
    - [more_noisy, Time, test, -1.58, 1.08, 0.696]
    - [output, Time, test, 7.76, 1.47, 0.811]
    - [nytt, Time, test, 15.89, 2.33, 0.928]
    - [nytt, Spec, test, 14.94, 2.10, 0.923]
