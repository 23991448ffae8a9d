"""Leaks are found by what files hold, and by real speakers and recordings."""

import json
import shutil
import unicodedata

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from helpers import make_corpus, nytt, reading, sound
from study.audio import files
from study.corpus.clips import CorpusSettings, CorpusSummary
from study.corpus.load import DataFolder
from study.corpus.recordings import hold_out, segments_of
from study.digests import digest_file, digest_json
from study.errors import BadInput
from study.report.corpus import corpus_table

RATE = 16000
ENCODINGS = {
    "24-bit.flac": (44100, "FLAC", "PCM_24"),
    "telephone.wav": (8000, "WAV", "ULAW"),
    "lossy.mp3": (22050, "MP3", "MPEG_LAYER_III"),
    "lossy.ogg": (16000, "OGG", "VORBIS"),
    "lossy.opus": (48000, "OGG", "OPUS"),
}
PEOPLE = ["alice", "bob", "carol", "dan", "erin", "frank"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("made")).parent


@pytest.fixture
def data(made, tmp_path):
    return shutil.copytree(made, tmp_path / "corpus") / "data.yaml"


def load(data, seed=0):
    folder = DataFolder(data, CorpusSettings(), seed, data.parent / ".cache")
    return folder.corpus(bool(folder.data.noise))


def hiss(seed, seconds=0.5):
    return np.random.default_rng(seed).normal(0, 0.1, int(seconds * RATE)).astype(np.float32)


def put(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)


def convert(source, target, encoding="lossy.mp3"):
    """Quieter, and late by an encoder's delay."""
    rate, container, subtype = ENCODINGS[encoding]
    samples = np.pad(0.4 * soundfile.read(source)[0], (1105, 0))
    target.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(target, soxr.resample(samples, RATE, rate), rate, subtype, format=container)


def speech_tree(folder, train, test):
    names = [f"train/{name}" for name in train] + [f"test/{name}" for name in test]
    for seed, name in enumerate(names):
        put(folder / name, hiss(seed))
    (folder / "data.yaml").write_text("speech: {train: train, test: test}")
    return folder / "data.yaml"


def speakers_in(corpus):
    return {clip.group for clips in corpus.speech.values() for clip in clips}


# For speaker number n and session s: a file's name, and its speaker.
LAYOUTS = {
    "LibriTTS": ("1{n}/7{n}{s}/1{n}_7{n}{s}_000001_000000.wav", "1{n}"),
    "VoxCeleb": ("id1000{n}/Xy{n}z{s}Qw/00001.wav", "id1000{n}"),
    "numbered sessions": ("{person}/session{s}/a.wav", "{person}"),
    "dated sessions": ("{person}/2024-05-1{s}/a.wav", "{person}"),
    "named sessions": ("{person}/talk{n}{s}/a.wav", "{person}"),
    "sessions outside": ("day{s}/{person}/a.wav", "{person}"),
    "CMU ARCTIC": ("{person}/wav/arctic_a000{s}.wav", "{person}"),
    "LibriSpeech": ("1{n}/7{s}/1{n}-7{s}-0000.flac", "1{n}"),
    "TIMIT": ("DR{region}/FCJF{n}/SA{s}.WAV", "FCJF{n}"),
    "VCTK": ("wav48/p22{n}/p22{n}_00{s}_mic1.flac", "p22{n}"),
    "VoiceBank": ("p22{n}_00{s}.wav", "p22{n}"),
    "speaker folders": ("{person}/{s}.wav", "{person}"),
}


def fill(form, n, s=0):
    return form.format(n=n, s=s, person=PEOPLE[n], region=1 + n % 2)


@pytest.mark.parametrize("wrapper", ["", "Release/train-clean-100/"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_real_speaker_is_found_in_each_layout(tmp_path, layout, wrapper):
    name, speaker = LAYOUTS[layout]

    def tree(folder, tested):
        train = [wrapper + fill(name, n, s) for n in range(4) for s in (0, 1)]
        test = [wrapper + fill(name, n, s) for n in tested for s in (2, 3)]
        return speech_tree(tmp_path / folder, train, test)

    assert speakers_in(load(tree("apart", [4, 5]))) == {fill(speaker, n) for n in range(6)}
    for tested in ([0, 1, 2, 3], [1]):
        with pytest.raises(BadInput, match=f"speaker '{fill(speaker, 1)}' is in both"):
            load(tree(f"shared{len(tested)}", tested))


def test_absolute_paths_in_a_manifest_keep_the_speakers_folder(tmp_path):
    names = [f"{person}/session{s}/a.wav" for person in PEOPLE[:4] for s in (1, 2)]
    data = speech_tree(tmp_path, names, ["erin/a.wav"])
    (tmp_path / "a.csv").write_text("\n".join(["path", *(f"{tmp_path}/train/{n}" for n in names)]))
    data.write_text("speech: {train: a.csv, test: test}")
    assert speakers_in(load(data)) == set(PEOPLE[:5])


@pytest.mark.parametrize(
    "train",
    [
        [f"{room}/{person}/a.wav" for room in ("hall", "attic", "porch") for person in PEOPLE[:3]],
        [f"{('north', 'south')[n % 2]}/{person}/a.wav" for n, person in enumerate(PEOPLE[:5])],
    ],
)
def test_an_ambiguous_tree_stops_and_the_pattern_that_it_offers_works(tmp_path, train):
    data = speech_tree(tmp_path, train, ["frank/a.wav"])
    with pytest.raises(BadInput, match=r"do not show which.*speech\.speaker") as raised:
        load(data)
    pattern = str(raised.value).split("'")[-3]
    data.write_text(f"speech: {{train: train, test: test, speaker: '{pattern}'}}")
    assert speakers_in(load(data)) == {name.split("/")[1] for name in train} | {"frank"}


@pytest.mark.parametrize("spelling", ["ZOË", unicodedata.normalize("NFD", "Zoë")])
def test_a_speaker_is_the_same_in_any_spelling(tmp_path, spelling):
    train = [f"{person}/a.wav" for person in ("Zoë", *PEOPLE[:3])]
    with pytest.raises(BadInput, match="speaker 'Zoë' is in both"):
        load(speech_tree(tmp_path / "across", train, [f"{spelling}/b.wav"]))
    pooled = speech_tree(tmp_path / "pooled", [*train, f"{spelling}/b.wav"], ["frank/a.wav"])
    assert len(speakers_in(load(pooled))) == 5


def test_a_flat_folder_is_said_to_name_no_speakers(tmp_path, data):
    flat = speech_tree(tmp_path / "flat", [f"{n}.wav" for n in range(5)], ["a.wav", "b.wav"])
    assert "speech.test (test) names no speakers" in nytt("data", "check", flat).stdout
    summary = load(flat).summary()
    assert "intervals are too narrow" in corpus_table(summary).markdown()
    stored = summary.model_dump(exclude={"notes", "overlap"})  # as 0.2.1 stored it
    assert corpus_table(CorpusSummary(**stored)).notes == []
    assert not any("speakers" in note for note in load(data).notes)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_converted_speech_and_noise_are_leaks(data, encoding):
    tested = load(data).noise["street"]["test"][0].path
    convert(data.parent / "train/s1/0.flac", data.parent / "test/t9" / encoding, encoding)
    convert(tested, data.parent / "noise1" / encoding, encoding)
    folder = DataFolder(data, CorpusSettings(), 0, data.parent / ".cache", strict=False)
    folder.corpus()
    speech, noise = folder.problems
    assert speech.startswith("the same audio is in both speech.train")
    assert noise.startswith("the same audio is in both the training noise")


def test_copies_in_a_pool_are_dealt_to_one_side(data):
    convert(data.parent / "train/s1/0.flac", data.parent / "train/s3/copy.mp3")
    convert(data.parent / "noise0/rec0__0.wav", data.parent / "noise0/copy.mp3")
    for seed in range(8):
        corpus = load(data, seed)
        sides = {clip.name: part for part, clips in corpus.speech.items() for clip in clips}
        assert sides["s1/1.flac"] == sides["s3/1.flac"]
        assert "s3/copy.mp3" not in sides
        sides = {
            clip.name: part for part, clips in corpus.noise["street"].items() for clip in clips
        }
        held_out = sides["rec0__1.wav"] in ("dev", "test")
        copies = [sides[name] for name in ("rec0__0.wav", "copy.mp3") if name in sides]
        assert copies == [sides["rec0__1.wav"]] * 2 if held_out else len(copies) == 1


def test_train_holds_out_no_copy_of_what_it_trains_on(tmp_path):
    for take in range(3):
        put(tmp_path / f"own/{take}.wav", sound(take=take))
        convert(tmp_path / f"own/{take}.wav", tmp_path / f"own/{take}-copy.mp3")
    for seed in range(4):
        trained, held = hold_out(segments_of(tmp_path / "own", 1, seed, tmp_path)[0], seed)
        assert {clip.name[0] for clip in trained} == set("012") - {clip.name[0] for clip in held}


def test_separation_counts_a_copy_once_and_refuses_one_under_another_speaker(tmp_path):
    for place, speaker in enumerate(["FAAA0", "MBBB0"]):
        for take in range(6):
            put(tmp_path / f"audio/{speaker}/{place}{take}.wav", hiss(10 * place + take))
    (tmp_path / "data.yaml").write_text("separation: {audio: audio}")
    folder = DataFolder(tmp_path / "data.yaml", CorpusSettings(), 0, tmp_path)
    convert(tmp_path / "audio/FAAA0/00.wav", tmp_path / "audio/FAAA0/x.flac", "24-bit.flac")
    assert sum(map(len, folder.speakers().speech.values())) == 12
    (tmp_path / "audio/FAAA0/x.flac").rename(tmp_path / "audio/MBBB0/x.flac")
    with pytest.raises(BadInput, match="same audio, under two speakers"):
        folder.speakers()


@pytest.mark.parametrize(
    ("tested", "observed", "leaks"),
    [
        ("harbour__0.wav", "harbour__7.wav", True),
        ("Café__0.wav", unicodedata.normalize("NFD", "CAFÉ__1.wav"), True),
        ("harbour__0.wav", "whole/harbour.wav", True),
        ("1.wav", "1.wav", False),
        ("rain.wav", "rain.wav", False),
        ("ZOOM0001__0.wav", "ZOOM0001__0.wav", False),
    ],
)
def test_a_recordings_real_name_is_followed_across_families(data, tested, observed, leaks):
    put(data.parent / "held" / tested, hiss(1))
    put(data.parent / "noise1" / observed, hiss(2))
    parts = {part: f"noise0/rec{n}__0.wav" for n, part in enumerate(["observed", "added", "dev"])}
    noise = {"street": parts | {"test": "held"}, "room": "noise1"}
    data.write_text(json.dumps(json.loads(data.read_text()) | {"noise": noise}))
    if leaks:
        with pytest.raises(BadInput, match=r"recording '\S+' is in both the training noise"):
            load(data)
    else:
        assert [clip.name for clip in load(data).noise["street"]["test"]] == [tested]


def test_a_rerun_decodes_nothing_and_an_old_cache_is_not_misread(data, monkeypatch):
    convert(data.parent / "train/s1/0.flac", data.parent / "test/t9/copy.mp3")
    old = {}
    for path in (path for path in data.parent.rglob("*") if path.is_file()):
        s = path.stat()
        stamp = digest_json([str(path), s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns])
        old[stamp] = [digest_file(path), 2.0]
    (data.parent / ".cache").mkdir()
    (data.parent / ".cache" / f"{digest_json(str(data))}.json").write_text(json.dumps(old))
    for _ in range(2):
        with pytest.raises(BadInput, match="the same audio"):
            load(data)
        monkeypatch.setattr(files, "Reader", None)


def test_only_the_copies_match_among_sounds_that_are_much_alike():
    from study.corpus.fingerprints import fingerprint, matches

    sounds = [hiss(seed) for seed in range(300)]
    sounds += [reading(f"{sex}{n}", 0, 2) for sex in "FM" for n in range(10)]
    sounds += [sound(kind, n, 1) for kind in ("traffic", "machines", "events") for n in range(15)]
    copied = range(0, len(sounds), 9)
    noisy = [sounds[n] + sounds[n].std() * hiss(999, len(sounds[n]) / RATE) / 5 for n in copied]
    found = matches([fingerprint(samples, RATE) for samples in sounds + noisy])
    assert {tuple(sorted(pair)) for pair in found} == {
        (n, len(sounds) + place) for place, n in enumerate(copied)
    }


@given(
    st.sampled_from(["voice", "traffic", "machines", "events"]),
    st.integers(0, 999),
    st.sampled_from([8000, 11025, 44100]),
    st.floats(1e-4, 10),
    st.integers(0, RATE),
)
def test_a_fingerprint_outlasts_any_rate_level_and_delay(kind, take, rate, gain, delay):
    from study.corpus.fingerprints import fingerprint, matches

    samples = sound(kind, take, 1)
    changed = soxr.resample(np.pad(gain * samples, (delay, 0)), RATE, rate)
    assert list(matches([fingerprint(samples, RATE), fingerprint(changed, rate)]))
