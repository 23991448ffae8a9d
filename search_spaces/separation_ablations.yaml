title: What matters in sparse NMF
description: Sparsity, atoms, window size and mask power, on female and male mixtures

task: separation
methods: snmf_speaker
metrics: [sdr, sir, sar]
grid:
  nmf.window_ms: [50, 100]
  nmf.atoms: [40, 160]
  nmf.mask_power: [1, 2, 5, hard]
  nmf.sparsity: [0, 0.03, 0.1]
figures: [sweep]
presets:
  smoke: {grid.nmf.window_ms: 50}

claims:
  - {name: sparsity, text: Sparsity helps, methods: snmf_speaker, axis: nmf.sparsity, equals: 0, expect: worse}
  - {name: atoms, text: More atoms help, methods: snmf_speaker, axis: nmf.atoms, equals: 160}
  - {name: window, text: A shorter window helps, methods: snmf_speaker, axis: nmf.window_ms, equals: 50}
  - {name: mask, text: A mask power of 5 beats the others, methods: snmf_speaker, axis: nmf.mask_power, equals: 5}
