task: separation
methods: [snmf_speaker, snmf_phoneme, dnn, ideal_mask]
metrics: [sdr, sir, sar, snr, stoi]
figures: [spectrograms]
model: {name: mask_dnn}
presets:
  paper: {training: {steps: 20000, batch_size: 16, segment_s: 2, learning_rate: 1e-3, validate_every: 500}}
  standard:
    nmf: {atoms: 124, phoneme_atoms: 124, sparsity: 0.03, window_ms: 100, high_pass_hz: 0, exponent: 0.6, mask_power: 2}
    training: {steps: 4800, learning_rate: 3e-3, weight_decay: 0.1, validation_pairs: 48}
  quick:
    # Chosen on dev sentences. The report's own settings are those of the paper preset.
    nmf: {atoms: 124, phoneme_atoms: 124, sparsity: 0.03, window_ms: 100, high_pass_hz: 0, exponent: 0.6, mask_power: 2, iterations: 40}
    training: {steps: 600, learning_rate: 3e-3, weight_decay: 0.1, validation_pairs: 16}
  smoke: {corpus: {train: 3, dev: 2, test: 2}}
