# The published model, sizes and schedule. Meant for GPUs.
corpus: {train: 10000, validation: 50, dev: 200, test: 1000}
model: {window_ms: 32, hop_ms: 8, channels: [30, 60], kernel: [5, 15], hidden: 300, layers: 2}
training: {epochs: 1500, batch_size: 50, segment_s: 3, learning_rate: 1e-4, validation_pairs: 50}
