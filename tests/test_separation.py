from unicodedata import normalize

import mir_eval
import numpy as np
import pandas as pd
import pytest
import soundfile

from helpers import REAL_AUDIO, needs_real_audio, nytt, reading, report_table, results, run_here
from study.corpus.clips import CorpusSettings
from study.corpus.load import DataFolder
from study.errors import BadInput
from study.metrics import score
from study.separation.dictionaries import learn_dictionary
from study.separation.masks import separate
from study.separation.settings import Nmf


@pytest.mark.parametrize(
    "changes",
    [{}, {"mask_power": "hard"}, {"mask_power": 1, "mel_bands": 60, "exponent": 0.5, "overlap": 4}],
)
def test_the_estimates_sum_to_the_mixture_and_are_nearer_their_speakers(changes):
    settings = Nmf(atoms=20, iterations=15, high_pass_hz=0, **changes)
    dictionaries = [
        learn_dictionary([reading(s, i) for i in range(4)], 16000, settings)[0]
        for s in ("F1", "M1")
    ]
    voices = reading("F1", 8), reading("M1", 9)
    estimates, silence = separate(
        [sum(voices), np.zeros(5, np.float32)], dictionaries, 16000, settings
    )
    np.testing.assert_allclose(estimates.sum(0), sum(voices), atol=1e-5)
    assert min(score("snr", *pair, 16000).value for pair in zip(voices, estimates, strict=True)) > 3
    assert not silence.any()


def test_a_phonemes_atoms_come_from_its_own_frames_and_the_high_pass_empties_the_lowest():
    t = np.arange(16000) / 16000
    audio = np.concatenate(
        [np.sin(2 * np.pi * hz * t) + np.sin(200 * np.pi * t) for hz in (3000, 1000)]
    )
    settings, phones = Nmf(phoneme_atoms=2, iterations=9), [(0, 1, "b"), (1, 2, "a")]
    atoms = learn_dictionary([audio.astype(np.float32)], 16000, settings, phones=[phones])[0]
    assert (atoms.argmax(1) * 20).tolist() == [1000, 3000]
    assert atoms[:, 5].max() < 0.01


@pytest.mark.filterwarnings("ignore:mir_eval.separation")
@pytest.mark.parametrize("leak", [0.01, 0.3, 3])
def test_sdr_sir_and_sar_agree_with_mir_eval(leak):
    voices = np.array([reading("F1", 0, 2), reading("M1", 1, 2)])
    if REAL_AUDIO.exists():
        paths = (
            min((REAL_AUDIO / "separation" / name).glob("*.flac")) for name in ("kathleen", "bdl")
        )
        voices = np.array([soundfile.read(path, 24000, dtype="float32")[0] for path in paths])
    estimates = np.tanh(8 * (np.roll(voices, 3, axis=1) + leak * voices[::-1])) / 8
    theirs = mir_eval.separation.bss_eval_sources(voices, estimates, compute_permutation=False)
    for metric, expected in zip(("sdr", "sir", "sar"), theirs, strict=False):
        ours = [score(metric, voices[i], estimates[i], 16000, voices[1 - i]).value for i in (0, 1)]
        assert ours == pytest.approx(list(expected), abs=0.01)


@pytest.fixture
def timit(tmp_path):
    """As distributed: upper case, SPHERE audio, and two sentences that everyone reads."""
    for place, speaker in enumerate(["TRAIN/DR8/FBCG1", "TEST/DR8/FCMH1", "TRAIN/DR1/MCPM0"]):
        (folder := tmp_path / "TIMIT" / speaker).mkdir(parents=True)
        for number, name in enumerate(["SA1", "SA2", *(f"SX{place}{i}" for i in range(4))]):
            audio = reading(folder.name, number + 10 * place, 1)
            soundfile.write(folder / f"{name}.WAV", audio, 16000, "PCM_16", format="NIST")
            (folder / f"{name}.TXT").write_text(f"0 {16000 + place} Sentence {name}.\n")
            (folder / f"{name}.PHN").write_text("0 3000 h#\r\n3000 9000 iy\r\n9000 16000 s\r\n")
    (tmp_path / "data.yaml").write_text("separation: {audio: TIMIT}")
    return tmp_path / "data.yaml"


def speakers(data, cache):
    return DataFolder(data, CorpusSettings(), 0, cache).speakers()


def test_timit_runs_and_a_pairing_that_it_lacks_is_missing_with_the_reason(
    timit, tmp_path, in_process
):
    corpus = speakers(timit, tmp_path)
    assert corpus.sexes == {"FBCG1": "F", "FCMH1": "F", "MCPM0": "M"}
    assert {clip.sentence for clip in corpus.speech["test"]} == {"sentencesa1", "sentencesa2"}
    assert run_here(tmp_path, "metrics=[sdr, snr]", study="separation", data=str(timit))
    rows = results(tmp_path, "separation").query("split == 'test'")
    assert set(rows.query("pairing == 'MM'")["status"]) == {"missing"}
    assert set(rows.query("pairing != 'MM'")["status"]) == {"ok"}
    assert "2 female and 1 male" in report_table(tmp_path, "missing", "separation")["Reason"][0]
    mixture = rows.query("method == 'unprocessed' and metric == 'snr' and level_db == 6").dropna(
        subset="value"
    )
    assert dict(zip(mixture["speaker"], mixture["value"].round(2), strict=True)) == {
        "first": -6,
        "second": 6,
    }
    assert (
        sum(stage.kind == "dictionary" for stage in in_process) == 2 * 3
    )  # two kinds, each speaker once


def test_bad_phone_labels_are_named(timit, tmp_path):
    next(tmp_path.rglob("SX00.PHN")).write_text("0 0.2 sil\n")
    with pytest.raises(BadInput, match=r"SX00\.PHN, line 1"):
        speakers(timit, tmp_path)


def test_accents_match_however_they_are_encoded_and_a_speaker_has_one_sex(tmp_path):
    for form, speaker in [("NFD", "Zoë"), ("NFC", "René")]:
        (folder := tmp_path / "audio" / normalize(form, speaker)).mkdir(parents=True)
        for number in range(5):
            path = folder / f"{form}{number}.wav"
            soundfile.write(path, reading(f"F{len(speaker)}", number, 1), 16000)
            path.with_suffix(".txt").write_text(normalize(form, f"Café {number}"), "utf-8")
    (data := tmp_path / "data.yaml").write_text("separation: {audio: audio, speakers: who.csv}")
    listing = f"speaker,sex\nZoë,female\n{normalize('NFD', 'René')},M\n"
    (tmp_path / "who.csv").write_text(listing, "utf-8")
    corpus = speakers(data, tmp_path)
    assert sorted(corpus.sexes.values()) == ["F", "M"]
    assert len({clip.sentence for clip in corpus.speech["test"]}) == 2

    (tmp_path / "who.csv").write_text(f"{listing}Zoë,M\n", "utf-8")
    with pytest.raises(BadInput, match="as both F and M"):
        speakers(data, tmp_path)


@needs_real_audio
def test_real_speakers_gain_6_db_and_no_test_sentence_is_in_a_dictionary(tmp_path, in_process):
    data = str(REAL_AUDIO / "data.yaml")
    cell = [
        "pairing=FM",
        "sentences=different",
        "level_db=0",
        "speaker=both",
        "methods=snmf_speaker",
    ]
    run_here(tmp_path, "preset=quick", *cell, "metrics=sdr", study="separation", data=data)
    sdr = results(tmp_path, "separation").query("split == 'test'").set_index("method")["value"]
    assert sdr["snmf_speaker"] - sdr["unprocessed"] > 6

    def said(names):
        return {
            (REAL_AUDIO / "separation" / n).with_suffix(".txt").read_text().lower().strip()
            for n in names
        }

    dictionaries = [stage for stage in in_process if stage.kind == "dictionary"]
    learnt = said(clip[0] for stage in dictionaries for clip in stage.inputs["speech"].config.clips)
    tested = said(pd.read_csv(tmp_path / "separation/utterances.csv")["recording"])
    assert len(learnt) > 30
    assert not learnt & tested


def test_nytt_separate_writes_a_file_for_each_speaker(tmp_path):
    for speaker in ("F1", "M1"):
        (tmp_path / speaker).mkdir()
        for sentence in range(5):
            soundfile.write(
                tmp_path / speaker / f"{sentence}.flac", reading(speaker, sentence), 16000
            )
    voices = {"Zoë": reading("F1", 8), "him": reading("M1", 9)}
    soundfile.write(tmp_path / "both.wav", sum(voices.values()), 16000, "PCM_24")
    named = ["--speaker", f"Zoë={tmp_path}/F1", "--speaker", f"him={tmp_path}/M1"]
    nytt("separate", *named, tmp_path / "both.wav", "--out", tmp_path / "out")
    for name, voice in voices.items():
        path = tmp_path / "out" / f"both_{name}.wav"
        assert soundfile.info(path).subtype == "PCM_24"
        assert score("snr", voice, soundfile.read(path, dtype="float32")[0], 16000).value > 8
