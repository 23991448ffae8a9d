import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import make_bank, sound
from study.audio.bank import Bank, Mixtures
from study.degradations.noise import AddedNoise, NoiseSet, noise_gain
from study.degradations.snr import Uniform
from study.training.batches import Batches, Data


def db(signal, noise):
    return 10 * np.log10(np.mean(np.square(signal, dtype=float)) / np.mean(np.square(noise)))


def pairs(data, number, count=4, length=8000, seed=0):
    batches = Batches(data, np.arange(len(data.targets)), (count, length), (seed, "test", 1))
    batches.fill(number, buffer := batches.buffer())
    return [side.numpy() for side in batches.mix(batches.parts(buffer))]


def data_of(folder, targets, noise, snr_y):
    added = AddedNoise(make_bank(folder / "noise", noise), snr_y)
    signals = Mixtures([make_bank(folder / "speech", targets)])
    return Data(signals, np.zeros(len(targets), bool), added, 16000)


@given(st.integers(800, 90000), st.floats(-30, 30), st.floats(-10, 20), st.integers(0, 999))
def test_noise_of_any_length_and_level_fills_the_speech_at_the_snr(
    tmp_path_factory, length, level_db, snr, seed
):
    rng, speech = np.random.default_rng(seed), sound(seconds=4)
    clip = (rng.normal(size=length) * 10 ** (level_db / 20)).astype(np.float32)
    noise = NoiseSet(make_bank(tmp_path_factory.mktemp("noise") / "bank", [clip]))
    cut = noise.cut_to(speech, 0, rng) * noise_gain(np.array(snr))
    assert db(speech, cut) == pytest.approx(snr, abs=0.01)
    assert cut.reshape(40, -1).std(axis=1).min() > 0.5 * cut.std()


def test_snr_y_is_relative_to_the_noisy_target(tmp_path):
    speech, observed = sound(), sound("machines")
    banks = [make_bank(tmp_path / name, [x]) for name, x in [("s", speech), ("n", observed)]]
    targets = Mixtures(banks, [np.ones(1), np.full(1, 0.8)])
    added = AddedNoise(make_bank(tmp_path / "a", [sound("traffic", seconds=1)]), (3.0,))
    target, more_noisy = pairs(Data(targets, np.zeros(1, bool), added, 16000), 0, 1, len(speech))
    np.testing.assert_allclose(target[0], speech + 0.8 * observed, atol=1e-6)
    assert db(target, more_noisy - target) == pytest.approx(3, abs=0.01)


def test_a_knock_in_silence_and_a_silent_crop_give_no_huge_gain(tmp_path):
    knock, speech = np.zeros(80000, np.float32), np.zeros(64000, np.float32)
    knock[40000:43200], speech[:8000] = sound("traffic")[:3200], sound()[8000:16000]
    knock[:40000] = 1e-7
    data = data_of(tmp_path, [speech], [knock], (0.0,))
    target, more_noisy = pairs(data, 0, count=200)
    noise = more_noisy - target
    assert np.isfinite(noise).all()
    assert np.mean(noise**2, axis=1).max() <= 1.001 * np.mean(speech**2)
    assert np.median(np.abs(noise).max(axis=1)) < 1e-4  # the near-silence was not turned up

    noise_set = NoiseSet(Bank(tmp_path / "noise"))
    for seed in range(20):
        cut = noise_set.cut_to(speech[:8000], 0, np.random.default_rng(seed))
        assert cut.min() < 0 < cut.max()  # it holds the knock, and not the flat near-silence alone


def test_batches_depend_only_on_their_number_and_an_epoch_visits_each_utterance(tmp_path):
    levels = [np.full(4000 + 1000 * i, i + 1, np.float32) for i in range(8)]
    data = data_of(tmp_path, levels, [sound("traffic")], Uniform(-5, 5))
    epochs = [np.concatenate([pairs(data, n)[0][:, 0] for n in two]) for two in ([0, 1], [2, 3])]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(1, 9))
    assert list(epochs[0]) != list(epochs[1])
    np.testing.assert_array_equal(pairs(data, 5), pairs(data, 5))
    assert not np.array_equal(pairs(data, 5), pairs(data, 5, seed=1))


def test_recordings_are_equally_likely_and_their_clips_go_by_length(tmp_path):
    clips = [np.ones(n, np.float32) for n in (100, 50, 300)]
    noise, rng = NoiseSet(make_bank(tmp_path / "n", clips, "aba")), np.random.default_rng(0)
    drawn = noise.clips(rng.integers(2, size=20000), rng)
    np.testing.assert_allclose(np.bincount(drawn) / 20000, [0.125, 0.5, 0.375], atol=0.015)
