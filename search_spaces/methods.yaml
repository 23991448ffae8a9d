title: NyTT among its rivals
description: CTT, Noise2Noise, MixIT, NyTT, IterNyTT, RemixIT and ours, with their costs (section 2)

methods: [ctt, noise2noise, mixit, nytt, iter_nytt, remixit, fast_iter_nytt]
costs: true
figures: [by_input_snr, loss_curves]

# The paper describes the rivals but does not train them, so only IterNyTT has a published effect.
claims:
  - {name: IterNyTT, text: IterNyTT beats NyTT, methods: [iter_nytt, nytt], axis: method, equals: iter_nytt}
  - name: Noise2Noise
    text: Clean targets beat a second noisy take, which Noise2Noise says they should not
    methods: [ctt, noise2noise]
    axis: method
    equals: ctt
  - {name: MixIT, text: "NyTT, the simpler method, beats MixIT", methods: [nytt, mixit], axis: method, equals: nytt}
  - {name: RemixIT, text: RemixIT improves on its NyTT teacher, methods: [remixit, nytt], axis: method, equals: remixit}
  - {name: Fast, text: Fast IterNyTT beats IterNyTT, methods: [fast_iter_nytt, iter_nytt], axis: method, equals: fast_iter_nytt}

published:
  source: Fujimura and Toda (arXiv:2503.14854), Table 4
  axes: []
  metrics: [si_sdr, pesq, stoi]
  rows:
    - [unprocessed, 10.27, 1.48, 0.874]
    - [ctt, 17.58, 2.67, 0.944]
    - [nytt, 15.87, 2.32, 0.927]
    - [iter_nytt, 17.11, 2.45, 0.934]
