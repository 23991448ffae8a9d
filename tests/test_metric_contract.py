"""What holds for every metric, and the two that rest on pretrained models."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from huggingface_hub import try_to_load_from_cache
from speechmos import dnsmos

from helpers import REAL_AUDIO, ROOT, needs_real_audio, sound
from study import api
from study.audio import files
from study.errors import BadInput
from study.metrics import METRICS, check_ready, expand, metric_named, score

RATE = 16000
SEGSNR = f"{ROOT}/docs/examples/segsnr.py:segsnr"
SENTENCES = sorted((REAL_AUDIO / "separation/kathleen").glob("*.flac"))


@pytest.fixture
def whisper():
    """As a folder, so that nothing asks the hub."""
    weights = try_to_load_from_cache("openai/whisper-tiny", "model.safetensors")
    if not (isinstance(weights, str) and SENTENCES):
        pytest.skip("needs ../shared/audio and `make whisper`")
    return str(Path(weights).parent)


def sentence(number):
    return files.read(SENTENCES[number], RATE), SENTENCES[number].with_suffix(".txt").read_text()


def in_noise(speech, snr_db):
    noise = np.random.default_rng(0).normal(0, speech.std() * 10 ** (-snr_db / 20), len(speech))
    return speech + noise.astype(np.float32)


@pytest.mark.parametrize("text", [*METRICS, SEGSNR], ids=[*METRICS, "segsnr"])
def test_every_metric_keeps_the_contract(text, request):
    metric = metric_named(text)
    options = {"whisper": request.getfixturevalue("whisper")} if metric.transcribes else {}
    speech, transcript = sentence(0) if SENTENCES else (sound(seconds=3), None)
    other = np.resize(sound(take=1), len(speech)) * speech.std()

    def scored(reference, estimate):
        rest = other[: len(estimate)]
        return score(metric, reference, estimate, RATE, rest, transcript=transcript, **options)

    good = in_noise(speech, 30) + other / 10
    bad = in_noise(speech, -10) + 10 * other
    for samples in (speech, good, bad, other):
        samples.setflags(write=False)  # as a bank's are
    better = scored(speech, good)
    worse = scored(speech, bad)
    assert type(better.value) is float
    assert better.value != worse.value
    assert (better.value > worse.value) == metric.higher_is_better
    assert scored(speech, good) == better

    alone = scored(None, good)
    assert alone.status == "missing" if metric.needs_reference else alone == better
    for reference in (0 * speech, speech[8000:8100]):
        missing = scored(reference, good[: len(reference)])
        assert (missing.value, missing.status, bool(missing.reason)) == (None, "missing", True)
    for fill in (0, np.nan):
        assert scored(speech, np.full_like(speech, fill)).status == "failed"


def test_dnsmos_is_the_packages_own_and_is_computed_once(monkeypatch):
    calls = []
    call = dnsmos.DNSMOS.__call__
    monkeypatch.setattr(dnsmos.DNSMOS, "__call__", lambda *a, **k: calls.append(1) or call(*a, **k))
    audio = in_noise(sound(seconds=6), 10)
    found = [score(name, None, audio, RATE).value for name in expand(["dnsmos"])]
    assert len(calls) == 1
    expected = dnsmos.run(audio, RATE)
    assert found == pytest.approx([expected[f"{n}_mos"] for n in ("sig", "bak", "ovrl")], abs=1e-5)


@needs_real_audio
def test_dnsmos_takes_any_rate_short_clips_and_samples_past_full_scale():
    def overall(samples, rate=RATE):
        return score("dnsmos_ovrl", None, samples, rate).value

    speech = np.resize(sentence(0)[0], 5 * RATE)
    speech /= np.abs(speech).max()
    assert overall(4 * speech) == pytest.approx(overall(speech))
    assert overall(files.resample(speech, RATE, 44100), 44100) == pytest.approx(
        overall(speech), abs=0.1
    )
    assert 0.5 < overall(speech[8000:10400]) < overall(speech)


def test_wer_counts_words_and_not_case_punctuation_or_level(whisper):
    speech, transcript = sentence(0)

    def wer(text, samples=speech):
        return score("wer", None, samples, RATE, transcript=text, whisper=whisper)

    errors = wer(transcript).value
    words = len(transcript.split())
    assert errors < 0.5
    assert wer(f'"{transcript.upper()}"!').value == errors
    assert wer(transcript, speech / 4096).value == errors
    assert wer(f"{transcript} zebra").value == pytest.approx((errors * words + 1) / (words + 1))
    assert wer(None).reason == "WER needs a transcript or a reference"
    assert wer("...").status == "missing"


def test_wer_transcribes_a_reference_once(whisper, monkeypatch):
    from study.metrics.recogniser import Recogniser

    heard = []
    transcribe = Recogniser.transcribe
    monkeypatch.setattr(Recogniser, "transcribe", lambda *a: heard.append(1) or transcribe(*a))
    speech = sentence(1)[0]
    assert score("wer", speech, speech, RATE, whisper=whisper).value == 0
    assert score("wer", speech, in_noise(speech, -15), RATE, whisper=whisper).value > 0.5
    assert len(heard) == 2


def test_wer_hears_what_is_said_after_30_s(whisper):
    (first, opening), (last, ending) = sentence(2), sentence(3)
    speech = np.concatenate([first, np.zeros(31 * RATE - len(first), np.float32), last])
    found = score("wer", None, speech, RATE, transcript=f"{opening} {ending}", whisper=whisper)
    assert found.value < 0.3


def test_a_folder_that_holds_no_whisper_is_refused(tmp_path):
    check_ready(["stoi"], str(tmp_path))
    with pytest.raises(BadInput, match=f"cannot load '{tmp_path}'"):
        check_ready(["wer"], str(tmp_path))


def test_files_are_scored_with_no_reference(tmp_path, whisper):
    for path in (SENTENCES[0], SENTENCES[0].with_suffix(".txt")):
        shutil.copy(path, tmp_path)
    speech = sentence(0)[0]
    soundfile.write(tmp_path / "untold.wav", np.stack([speech, 0 * speech], axis=1), RATE)
    told, untold = api.score(None, tmp_path, ["wer", "dnsmos"], whisper=whisper).values()
    assert list(told) == ["wer", "dnsmos_sig", "dnsmos_bak", "dnsmos_ovrl"]
    assert told["wer"].value < 0.5
    assert untold["wer"].status == "missing"
    assert untold["dnsmos_ovrl"].value == pytest.approx(told["dnsmos_ovrl"].value, abs=0.01)
    with pytest.raises(BadInput, match="--reference: needed for estoi"):
        api.score(None, tmp_path, ["dnsmos", "estoi"])
