import numpy as np
import pesq
import pystoi
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from torchmetrics.functional.audio import speech_reverberation_modulation_energy_ratio

from helpers import REAL_AUDIO, needs_real_audio, sound
from study.audio import files
from study.metrics import score
from study.stages.score import means_of


def noisy(speech, level=0.02):
    return speech + np.random.default_rng(0).normal(0, level, len(speech)).astype(np.float32)


@given(st.floats(-20, 40), st.floats(0.01, 100))
def test_si_sdr_of_orthogonal_noise_is_its_snr_at_any_scale(snr, scale):
    t = 2 * np.pi * np.arange(16000) / 16000
    reference, noise = np.sin(100 * t), np.sin(317 * t) * 10 ** (-snr / 20)
    value = score("si_sdr", reference, scale * (reference + noise), 16000).value
    assert value == pytest.approx(snr, abs=1e-4)


@given(st.sampled_from([8000, 10000, 16000, 44100]), st.integers(0, 99), st.integers(0, 300))
def test_stoi_agrees_with_pystoi(rate, take, trim):
    speech = sound(take=take, seconds=3, rate=rate)[trim:]
    expected = pystoi.stoi(speech, noisy(speech), rate)
    assert score("stoi", speech, noisy(speech), rate).value == pytest.approx(expected, abs=1e-4)


@needs_real_audio
def test_stoi_and_pesq_agree_with_their_references_on_real_speech():
    for path in sorted((REAL_AUDIO / "speech/test").rglob("*.flac"))[::8]:
        speech = soundfile.read(path, dtype="float32")[0]
        found = [score(m, speech, noisy(speech), 16000).value for m in ("stoi", "pesq")]
        expected = [
            pystoi.stoi(speech, noisy(speech), 16000),
            pesq.pesq(16000, speech, noisy(speech)),
        ]
        assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("rate", "echo_s"), [(16000, 0), (16000, 0.8), (8000, 0.3), (44100, 0.3)])
def test_srmr_is_within_a_percent_of_torchmetrics(rate, echo_s):
    speech = sound(rate=rate)
    if REAL_AUDIO.exists():
        speech = files.read(min((REAL_AUDIO / "speech/test").rglob("*.flac")), rate)[: 2 * rate]
    tail = np.random.default_rng(0).normal(size=int(echo_s * rate)) * np.geomspace(
        0.05, 5e-5, int(echo_s * rate)
    )
    wet = signal.fftconvolve(speech, [1, *tail])[: len(speech)].astype(np.float32)
    expected = float(speech_reverberation_modulation_energy_ratio(torch.from_numpy(wet), rate))
    assert score("srmr", speech, wet, rate).value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("metric", ["pesq", "stoi", "estoi"])
def test_a_moment_of_speech_is_missing(metric):
    reference = np.zeros(48000, np.float32)
    reference[20000:22400] = sound("traffic")[:2400]
    assert score(metric, reference, noisy(reference), 16000).status == "missing"


def test_estoi_is_that_of_pystoi():
    expected = pystoi.stoi(sound(), noisy(sound()), 16000, extended=True)
    assert score("estoi", sound(), noisy(sound()), 16000).value == pytest.approx(expected)


def test_estoi_of_digital_silence_neither_reads_nor_moves_the_global_generator():
    gated = np.where(np.arange(32000) < 12000, sound(), 0)
    values = set()
    for seed in (1, 2):
        np.random.seed(seed)  # noqa: NPY002
        values.add(score("estoi", sound(), gated, 16000).value)
        assert np.random.random() == np.random.RandomState(seed).random()  # noqa: NPY002
    assert len(values) == 1


def test_a_failed_utterance_removes_the_mean_and_a_missing_one_only_the_count():
    def mean(status):
        rows = [(3.0, "ok"), (5.0, "ok"), (None, status)]
        return means_of([{"metric": "m", "value": v, "status": s} for v, s in rows])["m"]

    assert mean("missing") == (4, 2, 0)
    assert mean("failed") == (None, 2, 1)


def test_pesq_survives_more_bursts_than_the_reference_code_can_hold():
    bursts = np.tile(np.pad(sound("traffic")[:4800], (0, 5600)), 90)
    assert 1 < score("pesq", bursts, noisy(bursts), 16000).value < 4.7


def test_pesq_scores_five_minutes_of_speech():
    speech = np.tile(sound(seconds=5), 60)
    short, long = (score("pesq", x, noisy(x), 16000).value for x in (speech[:240000], speech))
    assert long == pytest.approx(short, abs=0.1)
