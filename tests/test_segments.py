"""Segments that manifests list are what is checked, split and read."""

import json
import tracemalloc

import numpy as np
import pytest
import soundfile

from helpers import make_corpus, run_here, sound
from study.audio import files
from study.audio.bank import Bank
from study.corpus import manifests
from study.corpus.clips import CorpusSettings
from study.corpus.load import DataFolder
from study.corpus.recordings import hold_out, read_segment, segments_of
from study.errors import BadInput
from study.metrics.si_sdr import si_sdr
from study.store import Store

RATE = 16000
RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "long.wav"}]}
TURNS = [("ann", 0.5, 2), ("ben", 2, 4)]


@pytest.fixture(scope="module")
def talk():
    return np.concatenate([sound(take=700 + take) for take in range(12)])


@pytest.fixture
def folder(tmp_path, talk):
    make_corpus(tmp_path)
    soundfile.write(tmp_path / "long.wav", talk, RATE)
    return tmp_path


def load(folder, listed, noise=None, seed=0, **speech):
    for name, text in listed.items():
        (folder / name).write_text(text)
    speech = {"train": "train", "test": next(iter(listed))} | speech
    noises = {"noise": noise, "test_noise": "street"} if noise else {}
    (folder / "data.yaml").write_text(json.dumps({"speech": speech, **noises}))
    return DataFolder(folder / "data.yaml", CorpusSettings(), seed, folder).corpus(bool(noise))


def table(*turns):
    return "path,speaker,start,stop\n" + "".join(f"long.wav,{n},{a},{b}\n" for n, a, b in turns)


def jsonl(records):
    return "\n".join(map(json.dumps, records))


def cut(start, stop, *speakers, **more):
    supervisions = [{"speaker": name, "start": 0, "duration": 1} for name in speakers]
    times = {"start": start, "duration": stop - start, "channel": 0}
    return {"id": "c", **times, "supervisions": supervisions, "recording": RECORDING, **more}


FORMS = {
    "seconds": {"a.csv": table(*TURNS)},
    "decimal commas": {"a.csv": "File;Speaker;Start;End\nlong.wav;ann;0,5;2,000\nlong.wav;ben;2;4"},
    "a clock": {"a.csv": table(("ann", "0:00.5", "0:02"), ("ben", "0:00:02", "0:00:04"))},
    "offsets": {"a.csv": "path,speaker,offset,duration\nlong.wav,ann,0.5,1.5\nlong.wav,ben,2,2"},
    "onsets": {"a.csv": "path,speaker,onset,offset\nlong.wav,ann,0.5,2\nlong.wav,ben,2,4"},
    "milliseconds": {
        "a.csv": "path,speaker,Start (ms),end_ms\nlong.wav,ann,500,2000\nlong.wav,ben,2000,4000"
    },
    "SpeechBrain": {
        "a.csv": "ID,duration,wav,start,stop,spk_id\n"
        "a,24.0,long.wav,8000.0,32000,ann\nb,24.0,long.wav,32000,64000,ben"
    },
    "Kaldi": {
        "wav.scp": "r long.wav",
        "segments": "a r 0.5 2\nb r 2 4",
        "utt2spk": "a ann\nb ben",
    },
    "Lhotse cuts": {"cuts.jsonl": jsonl(cut(a, b, name) for name, a, b in TURNS)},
    "Lhotse supervisions": {
        "x_supervisions.jsonl": jsonl(
            {"recording_id": "r", "start": a, "duration": b - a, "speaker": n} for n, a, b in TURNS
        ),
        "x_recordings.jsonl": jsonl([RECORDING]),
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_segments_to_studies_and_to_train(folder, form):
    studied = load(folder, FORMS[form]).speech["test"]
    trained, _ = segments_of(folder / next(iter(FORMS[form])), 1, 0, folder)
    for clips in (studied, trained):
        assert [(c.group, c.start_s, c.start_s + c.seconds) for c in clips] == TURNS


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ({"a.csv": table(TURNS[0], ("ben", 20, 25))}, "a.csv, line 3: .* past the end"),
        ({"a.csv": table(("ben", 30, ""))}, "line 2: .* past the end"),
        ({"a.csv": table(("ben", 3, 2))}, "line 2: .* stops before it starts"),
        ({"a.csv": table(("ben", "", 2))}, "line 2: .* no start"),
        ({"a.csv": table(("ben", 2, 2))}, "line 2: .* is empty"),
        ({"a.csv": table(("ben", -1, 2))}, "line 2: .* 0 or more"),
        ({"a.csv": table(("ben", 0, "nan"))}, "line 2: 'nan' is not a time"),
        ({"a.csv": table(("ben", 0, "soon"))}, "line 2: 'soon' is not a time"),
        ({"a.csv": table(("ben", 0, 16000))}, "line 2: .* no clear unit.*_samples"),
        ({"a.csv": table(("ben", 0, '"1,500"'))}, "line 2: .* thousands"),
        ({"wav.scp": "r long.wav", "segments": "a r 0 1\nb q 1 2"}, "line 2: the recording 'q'"),
        ({"wav.scp": "r long.wav", "segments": "a r 0 1", "utt2spk": "r x"}, "'a' has no speaker"),
        ({"cuts.jsonl": jsonl([cut(0, 2, "ann", "ben")])}, "line 1: .* several speakers"),
        ({"cuts.jsonl": jsonl([{"id": "m", "tracks": []}])}, "line 1: a mixed or padded cut"),
        ({"supervisions.jsonl": jsonl([{"recording_id": "r"}])}, "need their recordings"),
    ],
)
def test_a_bad_segment_is_named_by_its_line(folder, listed, message):
    with pytest.raises(BadInput, match=message):
        load(folder, listed)
    with pytest.raises(BadInput, match=message):
        segments_of(folder / next(iter(listed)), 1, 0, folder)


def test_only_stretches_that_overlap_are_a_leak_even_in_a_converted_file(folder, talk):
    train = {"train.csv": table(*((f"s{n}", 2 * n, 2 * n + 2) for n in range(4)))}
    corpus = load(folder, {"a.csv": table(("ann", 8, 10))} | train, train="train.csv")
    assert sum(clip.seconds for clips in corpus.speech.values() for clip in clips) == 10
    soundfile.write(folder / "other.flac", talk / 2, RATE)
    for file in ("long.wav", "other.flac"):
        late = table(("ann", 7.5, 10)).replace("long.wav", file)
        with pytest.raises(BadInput, match=r"same audio .* 6 to 8 s.* 7.5 to 10 s"):
            load(folder, {"a.csv": late}, train="train.csv")


def test_speakers_whose_segments_overlap_are_dealt_together(folder):
    turns = [("ann", 0, 2.5), ("ben", 2, 4), ("cy", 4, 6), ("di", 6, 8)]
    for seed in range(6):
        corpus = load(folder, {"a.csv": table(*turns)}, seed=seed, train="a.csv", test="test")
        sides = {clip.start_s: part for part, clips in corpus.speech.items() for clip in clips}
        assert sides[0] == sides[2]


def test_noise_segments_of_one_file_are_one_recording(folder):
    (folder / "long.wav").rename(folder / "ch01.wav")  # named as one microphone of several
    listed = "path,recording,start,stop\nch01.wav,x,0,2\nch01.wav,y,4,6\nch01.wav,z,8,10"
    noise = {"street": ["noise0", "a.csv"]}
    parts = load(folder, {"a.csv": listed}, noise, test="test").noise["street"]
    groups = [clip.group for clips in parts.values() for clip in clips if clip.start_s is not None]
    assert groups == ["x"] * 3
    named = {part: f"noise0/rec{n}__0.wav" for n, part in enumerate(["observed", "added", "dev"])}
    noise = {"street": named | {"test": "b.csv"}, "room": ["a.csv", "noise1"]}
    with pytest.raises(BadInput, match="one file's noise is in both"):
        load(folder, {"b.csv": "path,start,stop\nch01.wav,12,14"}, noise, test="test")


def test_a_study_prepares_the_segments_audio(folder, talk, in_process):
    load(folder, FORMS["Kaldi"], {"street": "noise0"})
    settings = ["iterations=1", "methods=nytt", "metrics=si_sdr"]
    assert run_here(folder / "out", *settings, data=str(folder / "data.yaml"))
    stage = next(s for s in in_process if s.kind == "prepare" and s.label == "test speech")
    bank = Bank(
        folder / "out/store" / Store(str(folder / "out/store")).manifest(stage.key)["folder"]
    )
    for place, (_, start, stop) in enumerate(TURNS):
        assert si_sdr(talk[int(start * RATE) : stop * RATE], bank[place]) > 40


def test_separation_takes_each_segment_as_a_sentence(folder):
    turns = [(("FAAA0", "MBBB0")[n % 2], 2 * n, 2 * n + 2) for n in range(12)]
    (folder / "a.csv").write_text(table(*turns))
    (folder / "data.yaml").write_text("separation: {audio: a.csv}")
    speech = DataFolder(folder / "data.yaml", CorpusSettings(), 0, folder).speakers().speech
    found = [
        (c.group, c.start_s, c.start_s + c.seconds) for clips in speech.values() for c in clips
    ]
    assert sorted(found) == sorted(turns)


def test_train_cuts_a_long_segment_and_holds_out_nothing_that_it_trains_on(folder, talk):
    (folder / "a.csv").write_text(table(("ann", 1, 22), ("ann", 9, 13), ("ann", 22, "")))
    clips, _ = segments_of(folder / "a.csv", 1, 0, folder)
    assert [(c.start_s, c.seconds) for c in clips] == [(1, 10), (11, 11), (9, 4), (22, 2)]
    assert si_sdr(talk[9 * RATE : 13 * RATE], read_segment(clips[2], RATE)) > 40
    for seed in range(8):
        trained, (held,) = hold_out(clips, seed)
        stop = held.start_s + held.seconds
        assert all(c.start_s >= stop or c.start_s + c.seconds <= held.start_s for c in trained)


def test_a_file_past_the_limit_is_used_by_its_segments_in_bounded_memory(folder, monkeypatch):
    monkeypatch.setattr(manifests, "MAX_BYTES", 1000)  # so much is set aside to read one
    rate = 1000  # low, to keep the file small
    frames = files.MAX_HOURS * 3600 * rate * 2
    samples = np.random.default_rng(0).integers(-3000, 3000, frames, dtype=np.int16)
    soundfile.write(folder / "long.wav", samples, rate)
    listed = {"a.csv": table(("ann", 0, 2), ("ben", 14000, 14002))}
    tracemalloc.start()
    clips = load(folder, listed).speech["test"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [clip.start_s for clip in clips] == [0, 14000]
    assert peak < 4 * frames  # the whole file, as floats
