title: Adapting a model to other noise, with no clean audio
description: A CTT model of one noise family, adapted to noisy speech in another, by four methods

# The model is pretrained in another family than the test noise. The noisy speech that it adapts to
# is in the test noise. NyTT and Fast IterNyTT add the noise that pretraining had.
pretraining: {noise: other_noise}
n_obs: test_noise
n_add: other_noise
methods: [pretrained, nytt, remixit, remixed2remixed, fast_iter_nytt]
costs: true
figures: [by_input_snr, loss_curves]

# The learning rate had the best mean over the methods on dev, of 1e-4, 1e-3 and 5e-3.
presets:
  quick: {pretraining: {steps: 1400, learning_rate: 5e-3}, training: {steps: 700, learning_rate: 1e-3}}

claims:
  - {name: NyTT, text: NyTT improves the pretrained model, methods: [nytt, pretrained], axis: method, equals: nytt}
  - {name: RemixIT, text: RemixIT improves it, methods: [remixit, pretrained], axis: method, equals: remixit}
  - {name: Remixed2Remixed, text: Remixed2Remixed improves it, methods: [remixed2remixed, pretrained], axis: method, equals: remixed2remixed}
  - {name: Fast, text: Fast IterNyTT improves it, methods: [fast_iter_nytt, pretrained], axis: method, equals: fast_iter_nytt}
  - {name: remixing twice, text: Remixed2Remixed beats RemixIT, methods: [remixed2remixed, remixit], axis: method, equals: remixed2remixed}
