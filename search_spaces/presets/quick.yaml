# Small models that learn in seconds on one core. Chosen on dev data.
corpus: {train: 300, validation: 20, dev: 24, test: 64}
test_noises: 3
rooms: {observed: 4, added: 8, dev: 1, test: 2}
model: {name: cnn_blstm}
models:
  cnn_blstm:
    {window_ms: 32, hop_ms: 16, bands: 64, channels: [8], kernel: [5, 3], local_path: true,
     hidden: 64, layers: 1}
  conv_tasnet:
    {window_ms: 4, filters: 64, bottleneck: 32, hidden: 64, blocks: 6, repeats: 1,
     identity_start: true}
  demucs: {hidden: 16, depth: 3, stride: 4, resample: 1, layers: 1, residual: true}
  mask_dnn: {hidden: 150, layers: 2, context: 3}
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
