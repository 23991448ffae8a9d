"""A stretch of audio is treated the same whatever silence or offset lies elsewhere in its file."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers import make_corpus, reading, results, run_here, smoke_spec, sound
from study import api
from study.audio.bank import Bank
from study.metrics.si_sdr import si_sdr
from study.models.file import load_model, save_model
from study.models.inference import enhance
from study.store import Store

RATE = 16000
SPEECH = np.concatenate([reading("F1", sentence) for sentence in range(5)])
NOISY = SPEECH + 0.25 * np.concatenate([sound("traffic", 0, 10)] * 2)


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE, "FLOAT" if path.suffix == ".wav" else "PCM_24")
    return path


def faint(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def recordings(folder, change=lambda samples: samples):
    for take in range(6):
        noisy = reading("FM"[take % 2] + str(take), take, 8) + 0.25 * sound("traffic", take, 8)
        write(folder / f"{take}.wav", change(noisy / 5))
    return folder


def train(folder):
    made = api.train(folder, folder.with_suffix(".model"), settings=["training.steps=120"])
    return made.model


@pytest.fixture(scope="module")
def model(tmp_path_factory, in_process_for_module):
    return train(recordings(tmp_path_factory.mktemp("levels") / "plain"))


def gain(network, noisy=NOISY, kept=slice(None)):
    return si_sdr(SPEECH, enhance(network, noisy, RATE)[kept]) - si_sdr(SPEECH, NOISY)


@given(
    st.sampled_from([0.05, 0.3, 1, 5, 21, 45]) | st.floats(0.01, 30),
    st.sampled_from([0, len(NOISY)]) | st.integers(0, len(NOISY)),
    st.sampled_from([0, 1e-4]),
)
def test_silence_of_any_length_at_any_place_leaves_the_gain_as_it_is(model, seconds, at, level):
    """The longer ones put a chunk's border in the speech or in the silence."""
    network, gap = load_model(model), faint(seconds, level)
    kept = np.r_[:at, at + len(gap) : len(NOISY) + len(gap)]
    assert (usual := gain(network)) > 3
    assert gain(network, np.insert(NOISY, at, gap), kept) == pytest.approx(usual, abs=0.3)


@pytest.mark.parametrize("name", ["cnn_blstm", "conv_tasnet", "demucs", "mask_dnn"])
def test_no_architecture_is_moved_by_silence_or_an_offset(name):
    torch.manual_seed(0)
    network = smoke_spec(f"model.name={name}").model.build(RATE).eval()
    usual = enhance(network, NOISY[: 8 * RATE], RATE)
    padded = enhance(network, np.append(NOISY[: 8 * RATE], faint(24, 1e-4)), RATE)
    assert si_sdr(usual[:-RATE], padded[: 7 * RATE]) > 40
    assert si_sdr(usual, enhance(network, NOISY[: 8 * RATE] + np.float32(0.05), RATE)) > 60


@pytest.mark.parametrize(
    "change",
    [
        lambda samples: samples + np.float32(0.01),
        lambda samples: np.concatenate([faint(22, 1e-5), samples, faint(5, 0)]),
    ],
    ids=["offset", "silence"],
)
def test_training_learns_the_same(tmp_path, model, in_process, change):
    other = train(recordings(tmp_path / "changed", change))
    assert gain(load_model(other)) == pytest.approx(gain(load_model(model)), abs=0.5)


def test_a_studys_snrs_hold_with_offsets_and_silences_in_its_files(tmp_path, in_process):
    data = make_corpus(tmp_path / "corpus")
    for path in data.parent.rglob("*.wav"):
        samples = soundfile.read(path, dtype="float32")[0] / 5
        write(path, samples + 0.1 if "noise" in path.parent.name else np.pad(samples, 3 * RATE))
    run_here(tmp_path, "methods=ctt", "metrics=si_sdr", "claims=[]", data=str(data))
    rows = pd.read_csv(tmp_path / "mismatch_grid/utterances.csv").query("method == 'unprocessed'")
    assert list(rows["value"]) == pytest.approx(list(rows["input_snr"]), abs=0.5)

    stage = next(stage for stage in in_process if stage.label == "test speech")
    with Store(str(tmp_path / "store")).open(stage.key) as folder:
        assert list(Bank(folder).lengths / RATE) == pytest.approx([2] * 3, abs=0.5)
    assert results(tmp_path)["value"].notna().all()


def balance_db(channels, voice):
    """The left over the right, in each quarter of a second that holds the voice."""
    powers = np.square(channels).reshape(-1, RATE // 4, 2).sum(1)
    loud = np.square(voice).reshape(-1, RATE // 4).mean(1) > 0.3 * voice.var()
    return 10 * np.log10(powers[loud, 0] / powers[loud, 1])


def test_a_waveform_model_filters_channels_alike_unless_it_declips(tmp_path):
    left, right = NOISY[:RATE] / 2, NOISY[-RATE:] / 2
    source = write(tmp_path / "in.wav", np.column_stack([left, right, left + right]))
    network = smoke_spec("model.name=conv_tasnet").model.build(RATE)
    for per_channel in (False, True):
        network.per_channel = per_channel
        save_model(tmp_path / "m", network)
        out = soundfile.read(api.enhance(tmp_path / "m", source, tmp_path / "out").written[0])[0]
        assert (si_sdr(out[:, 2], out[:, 0] + out[:, 1]) < 80) == per_channel


def test_a_voice_keeps_its_place_in_stereo(tmp_path, model):
    voice = SPEECH[:, None] * np.float32([1, 10**-0.5])
    noise = np.column_stack([NOISY - SPEECH, (NOISY - SPEECH)[::-1]]) / 2
    # The voice's share of the output is half the difference that turning it over makes.
    for sign, noisy in enumerate([voice + noise, noise - voice]):
        api.enhance(model, write(tmp_path / f"{sign}.wav", noisy), tmp_path / "out")
    plus, minus = (soundfile.read(tmp_path / f"out/{sign}.wav")[0] for sign in (0, 1))
    assert abs(balance_db((plus - minus) / 2, SPEECH) - 10).max() < 0.7


def test_separated_voices_keep_their_places_and_ignore_silence(tmp_path):
    for name in ("F1", "M1"):
        for sentence in range(3):
            write(tmp_path / name / f"{sentence}.wav", reading(name, sentence + 20))
    her, him = reading("F1", 8), reading("M1", 9)
    mixture = np.column_stack([her + him / 3, her / 3 + him]) + np.float32(0.02)
    write(tmp_path / "in/a.wav", mixture)
    write(tmp_path / "in/b.wav", np.pad(mixture, ((0, 30 * RATE), (0, 0)), constant_values=0.02))
    api.separate(
        {name: tmp_path / name for name in ("F1", "M1")}, tmp_path / "in", tmp_path / "out"
    )
    a, b, other = (soundfile.read(tmp_path / f"out/{n}.wav")[0] for n in ("a_F1", "b_F1", "a_M1"))
    np.testing.assert_allclose(a + other, mixture, atol=1e-4)
    assert si_sdr(a[:-RATE, 0], b[: 3 * RATE, 0]) > 35
    assert (a[:, 0] @ her) / (a[:, 1] @ her) == pytest.approx(3, rel=0.1)
