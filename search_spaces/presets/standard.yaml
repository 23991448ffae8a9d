# The quick models, made wider and trained on 16 times as much audio. For a night's run or a GPU.
corpus: {train: 2000, validation: 50, dev: 100, test: 200}
test_noises: 3
rooms: {observed: 16, added: 32, dev: 2, test: 4}
model: {name: cnn_blstm}
models:
  cnn_blstm:
    {window_ms: 32, hop_ms: 16, bands: 64, channels: [16], kernel: [5, 3], local_path: true,
     hidden: 128, layers: 1}
  conv_tasnet:
    {window_ms: 4, filters: 128, bottleneck: 48, hidden: 96, blocks: 7, repeats: 1,
     identity_start: true}
  demucs: {hidden: 24, depth: 4, stride: 4, resample: 1, layers: 1, residual: true}
  mask_dnn: {hidden: 300, layers: 2, context: 3}
training:
  steps: 11200
  batch_size: 16
  segment_s: 2
  learning_rate: 3e-3
  schedule: warmup_linear
  beta2: 0.99
  weight_decay: 0.5
  validate_every: 800
  validation_pairs: 192
resources: {checkpoint_s: 30}
