# A few steps on a few utterances: shows that everything runs, and nothing more.
corpus: {train: 12, validation: 2, dev: 4, test: 4}
model: {hop_ms: 16, bands: 32, channels: [4], kernel: [3, 3], local_path: true, hidden: 8, layers: 1}
training:
  steps: 12
  batch_size: 4
  segment_s: 0.5
  learning_rate: 1e-2
  validate_every: 4
  validation_pairs: 4
