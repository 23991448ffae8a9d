"""`nytt score` on estimates that are late or early, and on a manifest's segments."""

import numpy as np
import pytest
import soundfile
from media import RATE, speech
from scipy import signal

from helpers import nytt, sound
from study import api
from study.audio.lag import find_lag
from study.commands import rewrite as rewriting


def test_a_lag_is_named_and_align_removes_it(tmp_path, capsys):
    good = speech() + 0.05 * sound("traffic", seconds=3)
    estimates = {"late": np.pad(good, (160, 0)), "early": good[4000:], "right": good}
    for name, samples in estimates.items():
        for folder, written in (("ref", speech()), ("est", samples)):
            (tmp_path / folder).mkdir(exist_ok=True)
            soundfile.write(tmp_path / folder / f"{name}.wav", written, RATE)
    scores = api.score(tmp_path / "ref", tmp_path / "est", ["si_sdr"])
    assert capsys.readouterr().err.splitlines() == [
        "early.wav: the estimate is 250.00 ms early; --align removes that",
        "late.wav: the estimate is 10.00 ms late; --align removes that",
    ]
    assert scores["late.wav"]["si_sdr"].value < 0
    options = ["--reference", "ref", "--estimate", "est", "--metrics", "si_sdr", "--align"]
    rows = nytt("score", *options, cwd=tmp_path).stdout.splitlines()[1:]
    right = scores["right.wav"]["si_sdr"].value
    assert [float(row.split(",")[1]) for row in rows] == pytest.approx([right] * 3, abs=0.5)


@pytest.mark.parametrize("take", range(4))
def test_aligned_and_poor_estimates_have_no_lag(take):
    voice = sound(take=take)
    hum = np.sin(np.arange(len(voice)) / 9).astype(np.float32)
    for estimate in (
        -voice,
        0 * voice,
        voice + 10 * sound("traffic", take),
        sound(take=take + 9),
        voice + 1.2 * np.roll(voice, 400),
        signal.filtfilt(*signal.butter(4, 0.05), voice),
        hum,
    ):
        assert find_lag(voice, estimate, RATE) == 0
    assert find_lag(hum, hum + 0.1 * voice, RATE) == 0
    assert find_lag(voice, np.roll(voice, 3) + sound("traffic", take), RATE) == 3


def test_segments_are_scored_one_by_one_and_their_file_is_cleaned_once(tmp_path):
    soundfile.write(tmp_path / "x.flac", speech(), RATE)
    (manifest := tmp_path / "list.csv").write_text("path,start,stop\nx.flac,0,1\nx.flac,2,3\n")
    gains = np.where(np.arange(len(speech())) < 3 * RATE // 2, 0.9, 0.5)
    process = rewriting.Process(lambda channels: channels[None] * gains, RATE, "")
    assert rewriting.rewrite(process, [manifest], tmp_path / "out").written == [
        tmp_path / "out/x.flac"
    ]
    assert soundfile.info(tmp_path / "out/x.flac").frames == len(speech())
    scores = api.score(manifest, tmp_path / "out", ["snr"])
    assert {name: row["snr"].value for name, row in scores.items()} == pytest.approx(
        {"x.flac from 0 s to 1 s": 20, "x.flac from 2 s to 3 s": 6.02}, abs=0.01
    )
