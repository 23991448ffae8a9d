"""The data file's further test sets, and transcripts."""

import json
import shutil

import pytest
import soundfile

from helpers import make_corpus, sound
from study.corpus.clips import CorpusSettings
from study.corpus.layouts import list_audio
from study.corpus.load import DataFolder
from study.corpus.transcripts import transcripts
from study.errors import BadInput
from study.report.corpus import corpus_table

PAIRS = {"noisy": "noisy", "clean": "clean"}


def put(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, 16000)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = make_corpus(tmp_path_factory.mktemp("made")).parent
    for n in range(3):
        speech = sound(take=300 + n)
        put(root / f"clean/p23{n}_001.flac", speech)
        put(root / f"noisy/p23{n}_001.wav", speech + sound("machines", n) / 2)
        put(root / f"home/{n}.wav", sound("machines", 20 + n, 1))
    (root / "clean/p230_001.txt").write_text("Please call Stella.\n")
    return root


@pytest.fixture
def root(made, tmp_path):
    return shutil.copytree(made, tmp_path / "corpus")


def folder_of(root, tests, **corpus):
    data = root / "data.yaml"
    data.write_text(json.dumps(json.loads(data.read_text()) | {"tests": tests}))
    return DataFolder(data, CorpusSettings(**corpus), 0, root / ".cache")


def test_each_kind_is_read_and_shown_and_moves_no_split(root):
    before = folder_of(root, {}).corpus(draw=1)
    given = {
        "home": {"noise": "home"},
        "low": {"snr": [0, -5]},
        "vb": PAIRS,
        "field": {"noisy": "noisy"},
    }
    folder = folder_of(root, given)
    corpus = folder.corpus(draw=1)
    assert corpus.summary().key == before.summary().key
    home, low, pairs, field = (corpus.tests[f"test_{name}"] for name in given)
    assert (len(home.noise), home.snr) == (3, None)
    assert (low.noise, low.snr) == (corpus.noise["street"]["test"], (-5, 0))
    assert [clip.name[:-4] for clip in pairs.noisy] == [clip.name[:-5] for clip in pairs.clean]
    assert [clip.text for clip in pairs.noisy] == ["Please call Stella.", "", ""]
    assert (len(field.noisy), field.clean) == (3, [])
    assert "noise at" in corpus_table(corpus.summary()).markdown()

    quiet = folder.corpus(with_noise=False)
    assert list(quiet.tests) == ["test_vb", "test_field"]
    assert "tests.home is left out" in quiet.notes[0]


def test_manifests_pair_by_name_and_a_limit_is_noted(root):
    for side, step in [("noisy", 1), ("clean", -1)]:
        rows = [f"{side}/{entry.name}" for entry in list_audio(root / side)][::step]
        (root / f"{side}.csv").write_text("\n".join(["path", *rows]))
    corpus = folder_of(root, {"vb": {"noisy": "noisy.csv", "clean": "clean.csv"}}, test=2).corpus()
    test = corpus.tests["test_vb"]
    assert [clip.name[6:14] for clip in test.noisy] == [clip.name[6:14] for clip in test.clean]
    assert any("2 of its 3 recordings" in note for note in corpus.notes)


def test_each_file_without_an_aligned_partner_is_named(root):
    (root / "clean/p230_001.flac").rename(root / "clean/p239_001.flac")
    put(root / "clean/p231_001.flac", sound(take=301)[:-1])
    with pytest.raises(BadInput, match=r"(?s)p230.*no clean.*p231.*aligned.*p239.*no noisy"):
        folder_of(root, {"vb": PAIRS}).corpus()


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ({"x": {"noise": "noise1"}}, r"in both the training noise .* tests\.x"),
        ({"x": {"noisy": "train/s1"}}, "the same audio is in both the training speech"),
        ({"Seen": {"snr": 0}}, "test_seen is the unused stretches"),
        ({"a/b": {"snr": 0}}, "file and metric names"),
        ({"a": {"snr": 0}, "A": {"snr": 5}}, "the same files as 'a'"),
        ({"x": {"clean": "clean"}}, "give `noise`, `snr` or both"),
        ({"x": {"noisy": "noisy", "snr": 0}}, "give `noise`, `snr` or both"),
        ({"x": {"snr": "loud"}}, "is not an SNR"),
    ],
)
def test_a_leak_or_a_bad_entry_is_refused(root, tests, message):
    with pytest.raises(BadInput, match=message):
        folder_of(root, tests).corpus()


def test_a_pairs_speaker_in_the_training_speech_is_a_leak(root):
    (root / "train/s0").rename(root / "train/p230")
    with pytest.raises(BadInput, match="speaker 'p230' is in both the training speech"):
        folder_of(root, {"vb": PAIRS}).corpus()


@pytest.mark.parametrize(
    ("listed", "texts"),
    [
        ("1-2-3.wav", {"1-2-3.txt": "20 30 people\r\n"}),
        ("1-2-3.wav", {"1-2-3.TXT": "0 46797 20 30 people"}),
        ("1-2-3.wav", {"1-2.trans.txt": "1-2-2 no\n1-2-3 20 30 people\n"}),
        ("a.csv", {"a.csv": "wav,wrd\n1-2-3.wav,20 30 people"}),
        ("wav.scp", {"wav.scp": "x 1-2-3.wav", "text": "w\nx 20 30 people"}),
    ],
)
def test_a_transcript_is_found_in_each_form(tmp_path, listed, texts):
    (tmp_path / "1-2-3.wav").touch()
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    assert transcripts(list_audio(tmp_path / listed)) == ["20 30 people"]


def test_a_transcript_that_cannot_be_read_is_only_noted(root):
    (root / "test/t0/0.txt").write_bytes("café".encode("cp1252"))
    (root / "test/t1/0.txt").write_text("tea")
    corpus = folder_of(root, {}).corpus()
    assert [clip.text for clip in corpus.speech["test"]] == ["", "tea", ""]
    assert any("not UTF-8" in note for note in corpus.notes)
