title: Noisy targets beside a few clean ones
description: A tenth of the targets clean, and the rest absent, noisy, enhanced or clean (Table 5)

methods: few_clean
snr_x: 5
clean_share: 0.1
grid:
  targets: [clean, noisy, clean+noisy, clean+enhanced, clean+clean]
training: {patience: 300}
costs: true
figures: [sweep, loss_curves]
presets:
  paper: {corpus: {train: 1000}, training: {epochs: 20000}}
  standard: {training: {steps: 22400, validate_every: 400}}
  quick: {training: {steps: 2800, validate_every: 100}}

claims:
  - name: both
    text: The few clean and the noisy targets together beat either alone
    methods: few_clean
    axis: targets
    equals: clean+noisy
    against: [clean, noisy]
  - name: enhanced
    text: Enhancing the noisy targets with a model of the clean ones is better still
    methods: few_clean
    axis: targets
    equals: clean+enhanced
    against: clean+noisy

published:
  source: Fujimura and Toda (arXiv:2503.14854), Table 5, whose best epochs are 3,816, 1,302, 2,350, 11,626 and 11,593
  axes: [targets]
  metrics: [si_sdr, pesq, stoi]
  rows:
    - [unprocessed, ~, 10.27, 1.48, 0.874]
    - [few_clean, clean, 13.82, 2.03, 0.910]
    - [few_clean, noisy, 13.68, 1.88, 0.906]
    - [few_clean, clean+noisy, 14.35, 2.00, 0.914]
    - [few_clean, clean+enhanced, 16.45, 2.33, 0.935]
    - [few_clean, clean+clean, 17.13, 2.56, 0.942]
