"""STOI, SRMR and the RIR bank, each on one core, against the usual library."""

import numpy as np
import pyroomacoustics as pra
import pystoi
import torch
from threadpoolctl import threadpool_limits
from torchmetrics.functional.audio import speech_reverberation_modulation_energy_ratio

from benchmarks.common import RATE, noisy, row, speech, timed
from study.degradations import rooms
from study.metrics import score

RIRS_A_BIN = 4


def _metric(name, stock, data, every=1):
    pairs = [(s, noisy(s, i)) for i, (s, _) in enumerate(speech(data)[::every])]
    with threadpool_limits(1):
        stock(*pairs[0]), score(name, *pairs[0], RATE)  # both load what they need
        baseline_s, theirs = timed(lambda: np.array([stock(*pair) for pair in pairs]))
        ours_s, ours = timed(lambda: np.array([score(name, *pair, RATE).value for pair in pairs]))
    errors = {
        "worst_difference": abs(ours - theirs).max(),
        "worst_share": abs(ours / theirs - 1).max(),
    }
    return row(name, baseline_s, ours_s, utterances=len(pairs), **errors)


def stoi(data):
    return _metric("stoi", lambda clean, estimate: pystoi.stoi(clean, estimate, RATE), data)


def srmr(data):
    def stock(_, estimate):
        return float(speech_reverberation_modulation_energy_ratio(torch.from_numpy(estimate), RATE))

    return _metric("srmr", stock, data, every=2)


def rir_bank():
    """The baseline aims each draw at a bin that is still open, and keeps it for any that is."""
    settings, rng = rooms.Rooms(), np.random.default_rng(0)
    bins = settings.bins()

    def stock():
        lacking, draws, overshoot = dict.fromkeys(bins, RIRS_A_BIN), 0, [1.0]
        while open_bins := [span for span, count in lacking.items() if count]:
            place = rooms.draw_room(settings, rng)
            # It learns how far Sabine's formula is off, or some bins would hardly ever fill.
            aim = max(
                rng.uniform(*open_bins[rng.integers(len(open_bins))]) / np.median(overshoot), 0.1
            )
            try:
                absorption, order = pra.inverse_sabine(aim, place[0])
            except ValueError:
                continue
            measured = rooms.measure_rt60(rooms.render(place, absorption, order, RATE), RATE)
            overshoot.append(measured / aim)
            draws += 1
            for low, high in open_bins:
                lacking[low, high] -= low <= measured < high
        return draws

    with threadpool_limits(1):
        ours_s, _ = timed(
            lambda: [rooms.simulate(settings, span, RATE, rng) for span in bins * RIRS_A_BIN]
        )
        baseline_s, draws = timed(stock)
    return row("rir_bank", baseline_s, ours_s, rirs=len(bins) * RIRS_A_BIN, baseline_draws=draws)
