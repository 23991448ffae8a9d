task: dereverberation
model: {name: conv_tasnet}
training: {loss: snr}
metrics: [si_sdr, pesq, stoi, srmr]
presets:
  # The whole batch would take 23 GB.
  paper: {training: {epochs: 850, batch_size: 12, micro_batch_size: 4}}
  standard: {training: {steps: 7200, batch_size: 8, weight_decay: 0}}
  quick: {training: {steps: 900, batch_size: 8, weight_decay: 0, validate_every: 300, validation_pairs: 48}}
