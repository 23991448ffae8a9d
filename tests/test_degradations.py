"""Clipping and reverberation, against facts worked out another way."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from helpers import make_bank, smoke_spec, sound
from study.audio.bank import Bank, Mixtures, write_bank
from study.degradations.levelled import clip
from study.degradations.reverberation import Reverberation
from study.degradations.rooms import LEAD, Rooms, simulate
from study.degradations.snr import Uniform
from study.errors import BadInput
from study.metrics.si_sdr import si_sdr
from study.stages.degrade import degrade_whole
from study.training.batches import Batches, Data


@given(st.floats(0.1, 50), st.sampled_from(["voice", "traffic", "events"]), st.floats(-80, 20))
def test_clipping_reaches_its_snr_by_one_threshold(snr, kind, level_db):
    clean = sound(kind) * np.float32(10 ** (level_db / 20))
    clipped = clip(torch.from_numpy(clean)[None], torch.tensor([snr]))[0].numpy()
    error = (clean - clipped).astype(float)
    assert 10 * np.log10(np.sum(clean.astype(float) ** 2) / np.sum(error**2)) == pytest.approx(
        snr, abs=0.01
    )
    np.testing.assert_array_equal(clipped, clean.clip(-abs(clipped).max(), abs(clipped).max()))


def test_clipping_silence_gives_silence():
    assert not clip(torch.zeros(1, 99), torch.tensor([3.0])).any()


def t30(rir):
    decay = 10 * np.log10(np.cumsum(rir[::-1].astype(float) ** 2)[::-1])
    fitted = np.flatnonzero((decay - decay[0] < -5) & (decay - decay[0] > -35))
    return -60 / np.polyfit(fitted / 16000, decay[fitted], 1)[0]


@pytest.fixture(scope="module")
def rirs(tmp_path_factory):
    made = [
        simulate(Rooms(), span, 16000, np.random.default_rng(i))
        for i, span in enumerate(Rooms().bins())
    ]
    write_bank(
        folder := tmp_path_factory.mktemp("rirs"), ((r, {"name": "", "rt60_s": s}) for r, s in made)
    )
    return Bank(folder)


def test_each_rir_measures_inside_its_bin_and_comes_again_from_its_seed(rirs):
    for item, (low, high) in enumerate(pairwise(np.linspace(0.2, 1.1, 19))):
        assert low <= rirs.rows[item]["rt60_s"] < high
        assert t30(rirs[item]) == pytest.approx(rirs.rows[item]["rt60_s"], rel=0.02)
    again = simulate(Rooms(), Rooms().bins()[3], 16000, np.random.default_rng(3))[0]
    np.testing.assert_array_equal(again, rirs[3])


@pytest.mark.parametrize("quantile", [0.01, 0.5, 0.99])
def test_wet_is_the_convolution_aligned_with_dry_and_at_its_level(rirs, quantile):
    rng = np.random.default_rng(0)
    dry = np.pad(rng.normal(size=16000), (0, 16000)).astype(np.float32)
    wet = degrade_whole(Reverberation(rirs, Uniform(0.2, 1.1)), dry, rng, quantile)
    assert signal.correlate(wet, dry).argmax() == len(dry) - 1
    assert np.std(wet) == pytest.approx(np.std(dry), rel=0.01)
    assert si_sdr(signal.fftconvolve(dry, rirs[int(quantile * 18)])[LEAD:][: len(dry)], wet) > 80


def test_a_training_crop_holds_the_echo_of_what_came_before_it(rirs, tmp_path):
    dry, rooms = sound("traffic", seconds=4), Reverberation(rirs, Uniform(1.05, 1.1))
    data = Data(Mixtures([make_bank(tmp_path / "dry", [dry])]), np.zeros(1, bool), rooms, 16000)
    batches = Batches(data, np.arange(1), (8, 4000), (0, "test", 1))
    batches.fill(0, buffer := batches.buffer())
    whole = signal.fftconvolve(dry, rirs[17])[LEAD:]
    for target, wet in zip(
        *(side.numpy() for side in batches.mix(batches.parts(buffer))), strict=True
    ):
        start = dry.tobytes().index(target.tobytes()) // 4
        assert si_sdr(whole[start : start + 4000], wet) > 80


def test_an_rt60_that_a_large_room_cannot_have_is_refused_with_the_feasible_range():
    with pytest.raises(BadInput, match=r"8 x 8 x 6 m allow 0\.2 to 5 s, not 0\.1"):
        smoke_spec("rooms.rt60_s={low: 0.1, high: 0.4}", study="dereverberation")
