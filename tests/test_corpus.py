import json
import os
import shutil

import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from helpers import REAL_AUDIO, make_corpus, needs_real_audio, sound
from study.corpus import splits
from study.corpus.clips import Clip, CorpusSettings
from study.corpus.load import DataFolder
from study.errors import BadInput


@pytest.fixture
def data(tmp_path):
    return make_corpus(tmp_path / "corpus")


def load(data):
    return DataFolder(data, CorpusSettings(), 0, data.parent.parent / "cache").corpus()


def edit(data, **changes):
    data.write_text(json.dumps(json.loads(data.read_text()) | changes))


def digests(corpus):
    return {part: [clip.digest for clip in clips] for part, clips in corpus.speech.items()}


def assert_disjoint(parts):
    """The parts that are cut from heard recordings count as one side."""
    sides = {}
    for part, clips in parts.items():
        side = "heard" if part in ("observed", "added", "test_seen") else part
        sides.setdefault(side, set()).update(clip.group for clip in clips)
    groups = list(sides.values())
    assert all(groups)
    assert sum(map(len, groups)) == len(set().union(*groups))


@given(st.lists(st.integers(1, 5), min_size=4, max_size=40), st.integers(0, 99))
def test_dealing_keeps_every_clip_and_parts_no_speaker(sizes, seed):
    clips = [
        Clip(f"{g}__{i}", str(g), 1, f"{g}/{i}") for g, n in enumerate(sizes) for i in range(n)
    ]
    parts = splits.deal(clips, splits.SPEAKER_SHARES, seed, "speakers")
    assert_disjoint(parts)
    assert sum(map(len, parts.values())) == len(clips)
    assert parts == splits.deal(clips[::-1], splits.SPEAKER_SHARES, seed, "speakers")


def test_each_family_gets_the_parts_of_its_role(tmp_path):
    data = make_corpus(tmp_path / "corpus", ["a", "b", "c", "d"])
    edit(data, added_noise=["a", "b", "c"])
    corpus = load(data)
    assert corpus.families("test") == corpus.families("dev") == ["a"]
    assert corpus.families("added") == ["a", "b", "c"]
    assert len(corpus.noise["d"]["observed"]) == 10
    for parts in [corpus.speech, *corpus.noise.values()]:
        assert_disjoint(parts)


def test_a_family_can_name_its_parts_but_not_leak_through_them(data):
    parts = {"observed": "noise0/rec0__0.wav", "added": ["noise1"], "dev": "noise0/rec1__0.wav"}
    for path in (data.parent / "noise1").iterdir():
        path.rename(path.with_name(f"other-{path.name}"))
    edit(data, noise={"street": {**parts, "test": "noise0/rec2__0.wav"}})
    assert len(load(data).noise["street"]["added"]) == 10
    edit(data, noise={"street": {**parts, "test": "noise0/rec0__1.wav"}})
    with pytest.raises(BadInput, match="recording 'rec0' is in both"):
        load(data)


@pytest.mark.parametrize(
    ("source", "copy", "message"),
    [
        ("train/s1/0.flac", "test/t9/copy.flac", "the same audio is in both speech.train"),
        ("noise0", "noise1/more", "the same audio is in both the training noise"),
    ],
)
def test_copied_audio_is_a_leak(data, source, copy, message):
    (data.parent / copy).parent.mkdir(exist_ok=True)
    source, copy = data.parent / source, data.parent / copy
    (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
    with pytest.raises(BadInput, match=message):
        load(data)


def test_a_speaker_in_train_and_test_is_a_leak(data):
    (data.parent / "test/t0").rename(data.parent / "test/s0")
    with pytest.raises(BadInput, match="speaker 's0' is in both"):
        load(data)


def test_too_few_recordings_are_refused(tmp_path):
    with pytest.raises(BadInput, match=r"recordings in noise\.street: found 3"):
        load(make_corpus(tmp_path / "corpus", recordings=3))


def test_every_bad_file_is_named_at_once(data):
    (data.parent / "train/s0/empty.wav").touch()
    (data.parent / "noise1/song.m4a").write_bytes(b"not for libsndfile")
    with pytest.raises(BadInput, match=r"(?s)empty\.wav.*song\.m4a.*convert"):
        load(data)


def test_stray_files_a_move_and_a_windows_editor_change_nothing(data, tmp_path, monkeypatch):
    before = digests(load(data))
    moved = data.parent.rename(tmp_path / "elsewhere") / "data.yaml"
    for name in [".DS_Store", "._0.flac", "0.txt"]:
        (moved.parent / "train/s0" / name).write_text("stray")
    shutil.copy(moved.parent / "test/t0/0.wav", moved.parent / "test/t0/0.wav.wav")
    text = moved.read_text().replace('"train",', '".\\\\train",').replace(", ", ",\r\n ")
    moved.write_bytes(text.encode("utf-8-sig"))
    monkeypatch.chdir("/")
    assert digests(load(moved)) == before


def test_a_file_edited_in_place_is_noticed_even_with_its_old_size_and_date(data):
    before, path = digests(load(data)), data.parent / "test/t0/0.wav"
    stat = path.stat()
    soundfile.write(path, sound(take=77), 16000)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert path.stat().st_size == stat.st_size
    assert digests(load(data))["test"] != before["test"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test_noise": "stret"}, "test_noise: no family 'stret'. Did you mean 'street'"),
        ({"speech": {"train": "train", "tset": "test"}}, "tset: unknown key. Did you mean 'test'"),
        ({"speech": {"train": "gone", "test": "test"}}, "gone: no such file"),
    ],
)
def test_a_bad_data_file_names_its_key(data, changes, message):
    edit(data, **changes)
    with pytest.raises(BadInput, match=message):
        load(data)


@needs_real_audio
def test_the_real_corpus_splits_without_leaks(tmp_path):
    corpus = DataFolder(REAL_AUDIO / "data.yaml", CorpusSettings(), 0, tmp_path).corpus()
    assert len(corpus.speech["test"]) == 64
    assert len({c.group for clips in corpus.noise["outdoor"].values() for c in clips}) == 13
    for parts in [corpus.speech, *corpus.noise.values()]:
        assert_disjoint(parts)
