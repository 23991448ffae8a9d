import io

import numpy as np
import pytest
import soundfile

from helpers import sound
from study.audio import files
from study.errors import BadInput
from study.metrics.si_sdr import si_sdr


def tone(rate):
    return (0.4 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "rate", "channels", "options"),
    [
        ("stereo.wav", 44100, 2, {}),
        ("phone.wav", 8000, 1, {}),
        ("deep.flac", 48000, 1, {"subtype": "PCM_24"}),
        ("lossy.mp3", 44100, 2, {}),
        ("SA1.WAV", 16000, 1, {"format": "NIST"}),
        ("naïve 声 take.aiff", 22050, 1, {}),
    ],
)
def test_any_format_is_read_as_mono_at_the_rate(tmp_path, name, rate, channels, options):
    soundfile.write(tmp_path / name, np.tile(tone(rate)[:, None], channels), rate, **options)
    samples = files.read(tmp_path / name, 16000)
    assert samples.shape == (16000,)
    assert si_sdr(tone(16000)[1000:-1000], samples[1000:-1000]) > 30


@pytest.mark.parametrize("kind", ["WAV", "AIFF", "FLAC", "OGG", "MP3", "NIST", "AU", "W64", "RF64"])
def test_a_truncated_file_is_named(tmp_path, kind):
    path = tmp_path / f"cut.{kind.lower()}"
    soundfile.write(path, sound("traffic", seconds=8), 16000, format=kind)
    assert len(files.decode(path)[0]) == 8 * 16000
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(BadInput, match=r"cut\..*truncated"):
        files.decode(path)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [([], "empty"), ([0] * 99, "silent"), ([0.2] * 99, "silent"), ([0.1, np.nan], "NaN")],
)
def test_an_unusable_file_is_named(tmp_path, samples, cause):
    soundfile.write(tmp_path / "bad.wav", np.array(samples, float), 16000, subtype="FLOAT")
    with pytest.raises(BadInput, match=rf"bad\.wav.*{cause}"):
        files.decode(tmp_path / "bad.wav")


def test_a_wav_that_was_written_to_a_pipe_is_whole(tmp_path):
    soundfile.write(path := tmp_path / "piped.wav", tone(16000), 16000)
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    path.write_bytes(data)
    assert len(files.decode(path)[0]) == 16000


def test_an_example_past_full_scale_is_turned_down_and_not_clipped():
    heard = soundfile.read(io.BytesIO(files.to_flac(8 * tone(16000), 16000)), dtype="float32")[0]
    assert si_sdr(tone(16000), heard) > 80
