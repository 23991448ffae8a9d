"""Losses and objectives, against their definitions."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers import make_bank, smoke_spec, sound
from study.audio.bank import Mixtures
from study.degradations.noise import AddedNoise
from study.training import losses
from study.training.batches import Batches, Data
from study.training.objectives import MixIt, RemixIt

SPEC = smoke_spec("training.precision=fp32")


def begun(objective):
    model = SPEC.model.build(16000, objective.outputs)
    objective.begin(model, SPEC.training, 1.0)
    return objective, model


def negative_snr(reference, estimate):
    reference, estimate = reference.double().numpy(), estimate.double().numpy()
    return 10 * np.log10(np.sum((reference - estimate) ** 2) / np.sum(reference**2) + 1e-3)


@given(st.integers(0, 999))
def test_mixit_is_the_best_of_every_assignment_that_keeps_the_speech_in_x(seed):
    torch.manual_seed(seed)
    (objective, model), (x, added) = begun(MixIt()), torch.randn(2, 4, 1000)
    raw = torch.randn(4, 3, 1000) + added[:, None] * torch.randn(4, 3, 1)
    model.estimate = lambda _: raw
    sources, best = model.sources(x + added), []
    torch.testing.assert_close(sources.sum(1), x + added)
    for item in range(4):
        ways = [torch.tensor([1.0, *way]) for way in product([0, 1], repeat=2) if sum(way) == 1]
        parts = [(way @ sources[item], (1 - way) @ sources[item]) for way in ways]
        best.append(min(negative_snr(x[item], a) + negative_snr(added[item], b) for a, b in parts))
    assert float(objective.loss(model, x, x + added)) == pytest.approx(np.mean(best), abs=1e-3)


def test_remixit_swaps_the_teachers_noises_and_the_teacher_follows_slowly():
    (objective, model), noisy, seen = begun(RemixIt()), torch.randn(3, 4000), []
    speech, before = model(noisy).detach(), model.head.bias.detach().clone()
    model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    objective.loss(model, noisy, noisy).backward()
    torch.testing.assert_close(seen[0], speech + (noisy - speech)[[2, 0, 1]])
    assert objective.teacher.head.bias.grad is None
    model.head.bias.data += 1
    objective.end_epoch(model)
    torch.testing.assert_close(objective.teacher.head.bias, before + 0.01)


def test_noise2noise_pairs_share_the_speech_and_nothing_else(tmp_path):
    speech, observed, other = sound(), sound("machines"), sound("traffic")
    banks = [
        make_bank(tmp_path / name, [x])
        for name, x in zip("abc", (speech, observed, other), strict=True)
    ]
    data = Data(
        Mixtures(banks[:2]), np.zeros(1, bool), AddedNoise(banks[2], (0.0,)), 16000, None, True
    )
    batches = Batches(data, np.arange(1), (1, len(speech)), (0, "test", 1))
    batches.fill(0, buffer := batches.buffer())
    target, source = (side[0].numpy() for side in batches.mix(batches.parts(buffer)))
    np.testing.assert_allclose(target, speech + observed, atol=1e-6)
    np.testing.assert_allclose(
        source, speech + other * np.linalg.norm(speech) / np.linalg.norm(other), atol=1e-4
    )


def test_the_declipping_loss_equals_its_definition_by_torch_stft():
    torch.manual_seed(0)
    reference, estimate = torch.randn(2, 1, 8000)
    expected = 10 * (reference - estimate).abs().mean()
    for fft, hop, size in [(512, 50, 240), (1024, 120, 600), (2048, 240, 1200)]:
        x, y = (
            torch.stft(
                s, fft, hop, size, torch.hann_window(size), pad_mode="constant", return_complex=True
            ).abs()
            for s in (reference, estimate)
        )
        expected += 0.1 / 3 * ((x - y).norm() / x.norm() + (x.log() - y.log()).abs().mean())
    assert float(losses.l1_stft(reference, estimate)) == pytest.approx(float(expected), rel=1e-5)


def test_the_spectrogram_loss_is_blind_to_phase():
    audio = torch.from_numpy(sound())[None]
    assert losses.spectrogram(audio, -audio) == 0
    assert float(losses.spectrogram(audio, 0 * audio)) == pytest.approx(
        float(audio.var()), rel=0.03
    )


@pytest.mark.parametrize("name", ["mse", "spectrogram", "snr", "l1_stft"])
@pytest.mark.parametrize("level", [0, 0.05])
def test_a_silent_crop_has_a_finite_loss_and_gradient(name, level):
    estimate = (level * torch.randn(2, 4000)).requires_grad_()
    (loss := getattr(losses, name)(torch.zeros(2, 4000), estimate).mean()).backward()
    assert loss.isfinite()
    assert estimate.grad.abs().max() < 100
