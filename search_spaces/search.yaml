title: Search for the best NyTT settings
description: An Optuna search over SNR_y, the added noise and the number of iterations

# The data stays as in the paper's matched cell. Put n_obs or snr_x in the space to get a winner
# for each of several conditions.
search:
  trials: 30
  objectives: si_sdr
  space:
    n_add: all
    iterations: {low: 1, high: 4}
    snr_y:
      - {low: -10, high: 0}
      - {low: -5, high: 5}
      - {low: -5, high: 15}
      - {low: 0, high: 10}
      - {low: 5, high: 15}
    snr_y_later:
      choices: [{low: -5, high: 5}, {low: -5, high: 15}, [0, 5, 10, 15], {low: 5, high: 20}]
      when: {iterations: [2, 3, 4]}
seeds: 3  # fresh ones, on which the winner meets the paper's default on test
