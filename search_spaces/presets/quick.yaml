# A small model that learns in seconds on one core. Chosen on dev data.
corpus: {train: 300, validation: 20, dev: 24, test: 64}
model:
  window_ms: 32
  hop_ms: 16
  bands: 96
  channels: [8]
  kernel: [5, 3]
  local_path: true
  hidden: 64
  layers: 1
training:
  steps: 2000
  batch_size: 8
  segment_s: 1
  learning_rate: 5e-3
  schedule: warmup_linear
  beta2: 0.99
  validate_every: 200
  validation_pairs: 96
resources: {checkpoint_s: 5}
