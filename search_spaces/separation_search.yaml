title: Search for the best NMF settings
description: An Optuna search over sparsity, atoms, window size, mask power and the spectra's form

task: separation
methods: snmf_speaker
search:
  trials: 40
  objectives: sdr
  space:
    nmf.sparsity: [0, 0.01, 0.03, 0.1, 0.2]
    nmf.atoms: {low: 20, high: 400, log: true}
    nmf.window_ms: [32, 50, 64, 80, 100, 128]
    nmf.mask_power: [1, 1.5, 2, 3, 5, hard]
    nmf.exponent: [0.4, 0.6, 0.8, 1]
    nmf.mel_bands: [~, 80, 200]
presets:
  smoke: {search.trials: 4}
