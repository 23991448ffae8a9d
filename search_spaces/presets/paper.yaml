# The published models, sizes and schedule. Meant for GPUs.
corpus: {train: 10000, validation: 50, dev: 200, test: 1000}
model: {name: cnn_blstm}
models:
  cnn_blstm: {window_ms: 32, hop_ms: 8, channels: [30, 60], kernel: [5, 15], hidden: 300, layers: 2}
  conv_tasnet: {window_ms: 1, filters: 512, bottleneck: 128, hidden: 512, blocks: 8, repeats: 3}
  demucs: {hidden: 64, depth: 5, stride: 4, resample: 4, layers: 2}
  mask_dnn: {hidden: 300, layers: 2}
training: {epochs: 1500, batch_size: 50, segment_s: 3, learning_rate: 1e-4, validation_pairs: 50}
