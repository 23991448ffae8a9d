# A small model that learns in seconds on one core. Chosen on dev data.
corpus: {train: 300, validation: 20, dev: 24, test: 64}
model:
  window_ms: 32
  hop_ms: 16
  bands: 64
  channels: [8]
  kernel: [5, 3]
  local_path: true
  hidden: 64
  layers: 1
training:
  steps: 1400
  batch_size: 16
  segment_s: 1
  learning_rate: 5e-3
  schedule: warmup_linear
  beta2: 0.99
  weight_decay: 0.5
  validate_every: 200
  validation_pairs: 96
resources: {checkpoint_s: 5}
