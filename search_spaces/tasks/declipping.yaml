task: declipping
model: {name: demucs}
training: {loss: l1_stft}
snr_x: 7
snr_y: {low: 1, high: 9}
snr_y_later: {low: 1, high: 9}
test_snr: [1, 3, 7, 15]
presets:
  paper: {training: {epochs: 400, batch_size: 12, segment_s: 2}}
  standard: {training: {steps: 7200, batch_size: 8, segment_s: 1, weight_decay: 0}}
  quick:
    training:
      {steps: 900, batch_size: 8, segment_s: 0.5, weight_decay: 0, validate_every: 300,
       validation_pairs: 48}
