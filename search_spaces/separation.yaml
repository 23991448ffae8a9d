title: Two speakers from one microphone
description: Sparse NMF and a network, by sex, sentence and level (Chen and Cleary's I to VIII)

task: separation
grid:
  pairing: [FM, FF, MM]
  sentences: [different, same]
  level_db: [0, 3, 6, 9]
  speaker: [first, second]
presets:
  smoke: {grid.level_db: [0, 6]}

claims:
  - name: works
    text: Speaker dictionaries separate a woman from a man
    methods: [snmf_speaker, unprocessed]
    axis: method
    equals: snmf_speaker
    where: {pairing: FM, sentences: different, level_db: 0}
    metrics: [sdr, stoi]
  - name: phonemes
    text: Phoneme dictionaries do better than speaker dictionaries
    methods: [snmf_phoneme, snmf_speaker]
    axis: method
    equals: snmf_phoneme
    where: {level_db: 0}
    metrics: [sdr, stoi]
  - name: network
    text: The network does better than phoneme dictionaries
    methods: [dnn, snmf_phoneme]
    axis: method
    equals: dnn
    where: {level_db: 0}
    metrics: [sdr, stoi]
  - name: level
    text: The second speaker comes out better 9 dB up
    methods: snmf_phoneme
    axis: level_db
    equals: 9
    against: 0
    where: {pairing: FM, sentences: different, speaker: second}
    metrics: [sar, snr, stoi]

published:
  source: Chen and Cleary (ECE 6255 project report, 2019)
  axes: [pairing, sentences, level_db, speaker]
  metrics: [sar, sdr, snr, stoi]
  rows:
    - [snmf_phoneme, FM, different, 0, first, 10.13, 10.12, 6.26, 0.686]
    - [snmf_phoneme, FM, different, 0, second, 9.93, 9.81, 8.66, 0.817]
    - [snmf_speaker, FM, different, 0, first, 1.90, 1.81, -3.18, 0.531]
    - [snmf_speaker, FM, different, 0, second, 0.098, 0.097, -2.625, 0.522]
    - [snmf_phoneme, FM, same, 0, first, 11.410, 11.120, 6.011, 0.704]
    - [snmf_phoneme, FM, same, 0, second, 6.756, 6.570, 4.462, 0.878]
    - [snmf_speaker, FM, same, 0, first, 1.274, 1.132, -2.083, 0.542]
    - [snmf_speaker, FM, same, 0, second, 0.183, 0.153, -1.052, 0.572]
    - [snmf_phoneme, FF, different, 0, ~, 4.097, 3.868, 1.655, 0.685]
    - [snmf_speaker, FF, different, 0, ~, -1.075, -1.510, -1.572, 0.469]
    - [snmf_phoneme, MM, different, 0, ~, 10.021, 9.564, 6.589, 0.754]
    - [snmf_speaker, MM, different, 0, ~, 0.041, -0.351, -1.539, 0.489]
    - [snmf_phoneme, MM, same, 0, ~, 8.548, 8.017, 4.9532, 0.7103]
    - [snmf_speaker, MM, same, 0, ~, -0.9665, -1.569, -2.6304, 0.4537]
    - [snmf_phoneme, FF, same, 0, ~, 5.403, 4.985, 4.235, 0.713]
    - [snmf_speaker, FF, same, 0, ~, -2.991, -3.514, -2.136, 0.490]
    - [snmf_phoneme, FM, different, 3, first, 8.230, ~, 3.948, 0.649]
    - [snmf_phoneme, FM, different, 6, first, 6.706, ~, 2.510, 0.607]
    - [snmf_phoneme, FM, different, 9, first, 5.478, ~, 1.221, 0.560]
    - [snmf_phoneme, FM, different, 3, second, 11.655, ~, 10.109, 0.849]
    - [snmf_phoneme, FM, different, 6, second, 13.363, ~, 11.786, 0.875]
    - [snmf_phoneme, FM, different, 9, second, 14.975, ~, 13.121, 0.896]
