import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.stock import StockModel
from helpers import sound
from study.metrics.si_sdr import si_sdr
from study.models import inference
from study.models.cnn_blstm import CnnBlstmSettings, aligned, spectral
from study.models.cnn_blstm.network import CnnBlstm
from study.models.file import load_model, save_model

PLAIN = CnnBlstmSettings(channels=(3, 5), kernel=(3, 5), hidden=6)
BANDED = CnnBlstmSettings(hop_ms=16, channels=(4,), hidden=6, layers=1, bands=32, local_path=True)
each_model = pytest.mark.parametrize("settings", [PLAIN, BANDED])


@each_model
@given(length=st.integers(600, 3000))
def test_output_and_gradients_equal_those_through_torch_stft(settings, length):
    torch.manual_seed(length)
    ours, stock, audio = (
        CnnBlstm(settings, 16000),
        StockModel(settings, 16000),
        torch.randn(2, length),
    )
    stock.load_state_dict(ours.state_dict())
    outputs = [model(audio) for model in (ours, stock)]
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    for output in outputs:
        (output - audio.flip(0)).square().mean().backward()
    for a, b in zip(ours.parameters(), stock.parameters(), strict=True):
        torch.testing.assert_close(a.grad, b.grad, atol=1e-5, rtol=1e-3)


def test_the_paper_model_has_about_four_million_weights():
    model = CnnBlstm(CnnBlstmSettings(), 16000)
    assert (model.stft.size, model.stft.hop) == (512, 128)
    count = sum(weight.numel() for weight in model.parameters())
    assert 3.8e6 < count < 4.4e6
    assert CnnBlstmSettings().weights(16000) == pytest.approx(count, rel=0.05)


@each_model
@pytest.mark.parametrize("level", [1e-5, 1e3])
def test_level_does_not_change_the_enhancement(settings, level):
    model, audio = CnnBlstm(settings, 16000), sound() + sound("traffic")
    scaled = inference.enhance(model, audio * np.float32(level), 16000) / level
    np.testing.assert_allclose(scaled, inference.enhance(model, audio, 16000), atol=1e-4)


@each_model
@pytest.mark.parametrize("length", [1, 100, 16001])
def test_silence_of_any_length_stays_silence(settings, length):
    out = inference.enhance(CnnBlstm(settings, 16000), np.zeros(length, np.float32), 16000)
    np.testing.assert_array_equal(out, np.zeros(length))


@given(st.integers(1, 20_000))
def test_chunks_are_of_bounded_size_and_join_without_a_seam(length):
    audio = np.random.default_rng(length).normal(size=length).astype(np.float32)
    stream = io.BytesIO(audio.tobytes())
    chunks = list(inference.cut(lambda count: np.frombuffer(stream.read(4 * count), "f4"), 100))
    assert all(min(length, 1300) <= len(chunk) <= 4000 for chunk in chunks)
    joined = np.concatenate(list(inference.join((chunk / 2 for chunk in chunks), 100)))
    np.testing.assert_allclose(joined, audio / 2, atol=1e-6)


@each_model
def test_a_model_file_gives_back_the_model(tmp_path, settings):
    save_model(tmp_path / "m", model := CnnBlstm(settings, 22050))
    loaded = load_model(tmp_path / "m")
    assert loaded.sample_rate == 22050
    assert si_sdr(*(inference.enhance(m, sound(), 22050) for m in (model, loaded))) > 119


def test_padding_for_tensor_cores_changes_nothing():
    lstm, frames = (
        torch.nn.LSTM(6, 6, 2, batch_first=True, bidirectional=True),
        torch.randn(3, 9, 6),
    )
    torch.testing.assert_close(aligned.blstm(lstm, frames, torch.float32), lstm(frames)[0])


@each_model
@pytest.mark.parametrize("kernel", [(1, 1), (3, 5), (5, 15), (3, 19)])
def test_folded_and_spectral_convolutions_change_nothing(settings, kernel):
    model = CnnBlstm(replace(settings, kernel=kernel, channels=(9, 3)), 16000)
    features = torch.randn(2, 6, 21, model.convolutions[0].in_channels)
    plain, weights = model.plain_convolutions(features), [*model.convolutions.parameters()]
    expected = torch.autograd.grad(plain.square().sum(), weights)
    for fast in (aligned, spectral):
        out = fast.convolutions(model.convolutions, features)
        torch.testing.assert_close(out, plain)
        torch.testing.assert_close(
            torch.autograd.grad(out.square().sum(), weights), expected, atol=1e-4, rtol=1e-4
        )
    with torch.autocast("cpu", torch.bfloat16):
        assert (
            spectral.convolutions(model.convolutions, features) - plain
        ).norm() < 0.02 * plain.norm()
