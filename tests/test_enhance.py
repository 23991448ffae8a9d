"""`nytt enhance`, `score` and `export`, on files as people have them."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch

from benchmarks.files import run
from helpers import nytt, smoke_spec, sound
from study import api
from study.errors import BadInput
from study.metrics.si_sdr import si_sdr
from study.models.file import save_model


def constant_mask(path, gain, rate=48000):
    """A real model whose output is known: its input times a gain."""
    model = smoke_spec("model.local_path=false").model.build(rate)
    with torch.no_grad():
        model.head.weight.zero_()
        model.head.bias.view(2, -1)[0] = gain
    save_model(path, model)
    return path


@pytest.fixture
def halve(tmp_path):
    return constant_mask(tmp_path / "halve.safetensors", 0.5)


def tones(rate, channels=1, seconds=1.01):
    times = np.arange(int(rate * seconds))[:, None] / rate
    return (
        0.8
        * np.sin(2 * np.pi * 300 * (1 + np.arange(channels)) * times)
        * np.hanning(len(times))[:, None]
    )


def write(path, samples, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


FILES = {
    "a/stereo.wav": (44100, 2, {}),
    "a/b/phone.WAV": (8000, 1, {"subtype": "ULAW", "format": "WAV"}),
    "deep.flac": (48000, 3, {"subtype": "PCM_24"}),
    "lossy.mp3": (44100, 2, {}),
    "lossy.ogg": (22050, 1, {}),
    "call.opus": (48000, 1, {"format": "OGG", "subtype": "OPUS"}),
    "SA1.WAV": (16000, 1, {"format": "NIST"}),
    "naïve 声 take.aiff": (96000, 1, {"subtype": "FLOAT"}),
}


def test_files_keep_their_form_and_a_bad_one_stops_no_other(tmp_path, halve):
    folder, out = tmp_path / "in", tmp_path / "in/cleaned"
    for name, (rate, channels, options) in FILES.items():
        write(folder / name, tones(rate, channels), rate, **options)
    for stray in (".DS_Store", "._x.wav", "notes.txt", "song.m4a"):
        (folder / stray).write_text("stray")
    write(folder / "SA1.WAV.wav", soundfile.read(folder / "SA1.WAV", dtype="int16")[0])
    for name in ("ray", "mlflow"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('it was loaded')")
    done = nytt("enhance", halve, folder, "--out", out, status=1, cwd=tmp_path)
    assert done.stdout == (
        "8 written, 0 already done, 1 failed, "
        "4 passed over (2 hidden, 1 converted from another, 1 not audio)\n"
    )
    assert "song.m4a: cannot be read" in done.stderr
    assert "cuts the bandwidth of files at 96000 Hz" in done.stderr
    for name in FILES:
        before, after = (soundfile.info(place / name) for place in (folder, out))
        for fact in ("samplerate", "channels", "frames", "format", "subtype"):
            assert getattr(after, fact) == getattr(before, fact)
        before, after = (soundfile.read(place / name)[0] for place in (folder, out))
        assert np.std(after - before / 2) < 0.06 * np.std(after)

    write(folder / "deep.flac", tones(48000, 2), 48000)
    again = api.enhance(halve, folder, out)
    assert (again.written, len(again.skipped)) == ([out / "deep.flac"], 7)
    assert len(api.enhance(constant_mask(tmp_path / "other", 0.4), folder, out).written) == 8


def test_nothing_of_the_users_is_overwritten(tmp_path, halve):
    source, other = (write(tmp_path / name / "x.wav", tones(16000)) for name in "ab")
    (tmp_path / "link").symlink_to(source.parent)
    for out in (source.parent, tmp_path / "link"):
        with pytest.raises(BadInput, match="would overwrite the input"):
            api.enhance(halve, source, out)
    with pytest.raises(BadInput, match="would both become"):
        api.enhance(halve, [source, other], tmp_path / "out")
    assert "not made by this command" in api.enhance(halve, source, other.parent).failed[source]
    assert source.read_bytes() == other.read_bytes()


@pytest.mark.parametrize(("subtype", "peak"), [("PCM_16", 0.999), ("FLOAT", 1.6)])
def test_output_past_full_scale_is_turned_down_aloud_or_kept_as_float(
    tmp_path, capsys, subtype, peak
):
    source = write(tmp_path / "x.wav", tones(48000), 48000, subtype=subtype)
    api.enhance(constant_mask(tmp_path / "m", 2), source, tmp_path / "out")
    out = soundfile.read(tmp_path / "out/x.wav")[0]
    assert abs(out).max() == pytest.approx(peak, abs=2e-3)
    assert si_sdr(tones(48000)[:, 0], out) > 60
    assert ("turned down" in capsys.readouterr().err) == (subtype == "PCM_16")


def test_silence_and_a_single_sample_pass_and_broken_files_leave_nothing(tmp_path, halve):
    write(tmp_path / "in/silent.wav", np.zeros(999))
    write(tmp_path / "in/one.wav", [0.5], 44100)
    write(tmp_path / "in/nan.wav", [0.1] * 99 + [np.nan], subtype="FLOAT")
    cut = write(tmp_path / "in/cut.flac", sound("traffic", seconds=8))
    cut.write_bytes(cut.read_bytes()[:-9999])
    outcome = api.enhance(halve, tmp_path / "in", tmp_path / "out")
    assert sorted(path.name for path in outcome.failed) == ["cut.flac", "nan.wav"]
    assert sorted(p.name for p in (tmp_path / "out").iterdir()) == [
        ".nytt-made",
        "one.wav",
        "silent.wav",
    ]
    assert [len(soundfile.read(path)[0]) for path in outcome.written] == [1, 999]


def test_an_hour_of_stereo_takes_the_memory_of_six_minutes_and_has_no_seam(tmp_path):
    model, minute, peaks = constant_mask(tmp_path / "m", 0.5, 16000), tones(48000, 2, 60), []
    for minutes in (6, 60):
        with soundfile.SoundFile(source := tmp_path / f"{minutes}.wav", "w", 48000, 2) as file:
            for _ in range(minutes):
                file.write(minute)
        peaks.append(run("study", "enhance", model, source, "--out", tmp_path / "out")[1])
        source.unlink()
    assert peaks[1] < 1.2 * peaks[0]
    errors = [
        abs(block - minute / 2).max()
        for block in soundfile.blocks(tmp_path / "out/60.wav", len(minute))
    ]
    assert len(errors) == 60
    assert max(errors) < 1e-3
    (tmp_path / "out/60.wav").unlink()


def test_the_api_leaves_its_callers_threads_and_arithmetic_alone(tmp_path, halve):
    threads = torch.get_num_threads()
    api.enhance(halve, write(tmp_path / "x.wav", tones(16000)), tmp_path / "out")
    assert torch.get_num_threads() == threads
    assert np.float32(1e-38) / 4 > 0  # subnormal numbers are not flushed


def test_help_loads_no_heavy_library():
    code = "import sys, study.cli; print({'numpy', 'torch', 'pydantic', 'ray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_export_writes_onnx_and_no_other_kind_of_file(tmp_path, halve):
    assert api.export(halve, tmp_path / "m.onnx") < 1e-4
    assert (tmp_path / "m.onnx").stat().st_size > 10**5
    with pytest.raises(BadInput, match=r"must end in \.onnx"):
        api.export(halve, halve)


def test_score_matches_by_name_and_never_drops_a_file(tmp_path):
    speech, noise = sound(), 0.1 * sound("traffic")
    for name in ("a/=x", "b/=x", "short", "lost", "mute"):
        write(tmp_path / f"ref/{name}.flac", speech)
    write(tmp_path / "ref/silent.flac", 0 * speech)
    estimates = {"a/=x": speech + noise, "b/=x": speech + 2 * noise, "short": speech[:9000]}
    for name, samples in (
        estimates | {"mute": 0 * speech, "silent": noise, "=extra": speech}
    ).items():
        write(tmp_path / f"est/{name}.WAV", samples, format="WAV")
    done = nytt("score", "--reference", tmp_path / "ref", "--estimate", tmp_path / "est", status=1)
    table = pd.read_csv(io.StringIO(done.stdout), index_col="file")
    assert list(table) == ["si_sdr", "pesq", "stoi"]
    expected = {f"{name}.WAV": si_sdr(speech, estimates[name]) for name in ("a/=x", "b/=x")}
    assert table["si_sdr"].dropna().to_dict() == pytest.approx(expected, abs=0.01)
    assert "'=extra.WAV" in table.index
    for reason in (
        "has no estimate",
        "has no reference",
        "s long",
        "estimate is silent",
        "reference is silent",
    ):
        assert reason in done.stderr


def test_score_takes_two_files_at_other_rates_and_srmr_needs_no_reference(tmp_path):
    first, second = (
        write(tmp_path / "a.wav", tones(16000, 2)),
        write(tmp_path / "b.wav", tones(48000, 2, 1.01), 48000),
    )
    assert api.score(first, second, ["snr"])["b.wav"]["snr"].value > 50
    assert api.score(None, first, ["srmr"])["a.wav"]["srmr"].status == "ok"
    with pytest.raises(BadInput, match="Did you mean 'pesq'"):
        api.score(first, second, ["pesk"])


def test_a_limit_holds_in_every_band_and_another_limit_writes_again(tmp_path):
    mute = constant_mask(tmp_path / "mute.safetensors", 0, rate=16000)
    noise = np.random.default_rng(0).normal(size=(44100, 2)) / 10
    source = write(tmp_path / "hiss.wav", noise, 44100, subtype="FLOAT")
    for limit_db in (12, 0):
        (path,) = api.enhance(mute, source, tmp_path / "out", limit_db=limit_db).written
        assert np.allclose(soundfile.read(path)[0], noise * 10 ** (-limit_db / 20), atol=1e-6)
    with pytest.raises(BadInput, match="as 12, not -12"):
        api.enhance(mute, source, tmp_path / "out", limit_db=-12)
