"""Corpora as they come: manifests, channels, noisy and clean pairs, and downloads."""

import gzip
import hashlib
import json
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import soundfile

from helpers import make_corpus, nytt, run_here, sound
from study import yamlfile
from study.audio.bank import Bank
from study.corpus import manifests
from study.corpus.clips import CorpusSettings
from study.corpus.download import CATALOGUE, Catalogue, _unpack, download
from study.corpus.layouts import list_audio
from study.corpus.load import DataFolder
from study.errors import BadInput
from study.metrics.si_sdr import si_sdr
from study.store import Store


def lhotse(name, file, kind="file"):
    return json.dumps({"id": name, "sources": [{"type": kind, "channels": [0], "source": file}]})


LHOTSE = f"{lhotse('x', 'a b/é.wav')}\n{lhotse('y', 'c.flac')}\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", "path,speaker\na b/é.wav,007\nc.flac,NA\n".encode()),
        (
            "excel.CSV",
            'sep=;\r\nMy list;\r\n Speaker ;File\r\n007;"a b\\é.wav"\r\n;\r\nNA;c.flac \r\n'.encode(
                "utf-8-sig"
            ),
        ),
        ("tabs.tsv", "wav\tspk_id\ra b/é.wav\t007\rc.flac\tNA".encode()),
        ("wav.scp", "x a b/é.wav\r\n\r\ny\tc.flac".encode()),
        ("recordings.jsonl", LHOTSE.encode()),
        ("recordings.jsonl.gz", gzip.compress(LHOTSE.encode())),
        ("recordings.json", f"[{','.join(LHOTSE.splitlines())}]".encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_kind_of_manifest_lists_the_same_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "utt2spk").write_text("x 007\ny NA\n")
    entries = list_audio(tmp_path / name)
    assert [entry.path for entry in entries] == [tmp_path / "a b/é.wav", tmp_path / "c.flac"]
    assert [entry.group for entry in entries] == ([None, None] if "json" in name else ["007", "NA"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("wav.scp", b"x touch RAN |", "line 1: is a command"),
        ("r.jsonl", lhotse("x", "touch RAN", "command").encode(), "never run"),
        ("cuts.jsonl", b'{"id": "x", "start": 0}', "not a Lhotse manifest of recordings"),
        ("deep.json", b"[" * 9000, "not a Lhotse manifest"),
        ("a.csv", b"name\nx.wav", "needs a header"),
        ("a.csv", b"path,speaker\nx,y.wav,z", "line 2: more cells"),
        ("a.csv", "path\né.wav".encode("cp1252"), "save it as UTF-8"),
        ("bomb.jsonl.gz", gzip.compress(bytes(2 << 20)), "larger than the limit of 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_manifest_is_refused_and_nothing_in_it_runs(
    tmp_path, monkeypatch, name, content, message
):
    monkeypatch.setattr(manifests, "MAX_BYTES", 1 << 20)
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=message):
        list_audio(tmp_path / name)
    assert not (tmp_path / "RAN").exists()


def put(folder, signals):
    for name, samples in signals.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, samples, 16000)


@pytest.fixture
def papers(tmp_path):
    """The shipped data file for the paper's corpora, over small folders in their layouts."""
    takes, files = iter(range(999)), {}
    for part, speakers in [
        ("train/LibriSpeech/train-clean-100", range(5)),
        ("test/LibriSpeech/test-clean", (8, 9)),
    ]:
        files |= {
            f"librispeech-{part}/{s}/1/{s}-1-0000.flac": sound(take=next(takes)) for s in speakers
        }
    for i in range(4):
        chime = f"CHiME3/data/audio/16kHz/backgrounds/BGD_15020{i}_010_CAF"
        files |= {
            f"{chime}.CH{channel}.wav": sound("traffic", next(takes), 1) for channel in (1, 2)
        }
        files[f"voicebank-clean/clean_trainset_28spk_wav/p226_00{i}.wav"] = speech = sound(
            take=next(takes)
        )
        files[f"voicebank-noisy/noisy_trainset_28spk_wav/p226_00{i}.wav"] = (
            speech + sound("machines", i) / 9
        )
        files[f"dcase/dcase2016_task2_train_dev/dcase2016_task2_train/knock0{i}.wav"] = sound(
            "events", i
        )
    put(tmp_path / "all", files)
    return shutil.copyfile(CATALOGUE.with_name("paper.yaml"), tmp_path / "all/paper.yaml")


def test_the_papers_corpora_give_one_channel_and_noise_as_a_difference(
    papers, tmp_path, in_process
):
    assert run_here(
        tmp_path, "iterations=1", "n_obs=DEMAND", "methods=nytt", "metrics=si_sdr", data=str(papers)
    )
    banks = {
        s.label: Bank(tmp_path / "store" / Store(str(tmp_path / "store")).manifest(s.key)["folder"])
        for s in in_process
        if s.kind == "prepare"
    }
    chime = [row for label, bank in banks.items() if "CHiME" in label for row in bank.rows]
    assert sorted(row["name"] for row in chime) == [
        f"BGD_15020{i}_010_CAF.CH1.wav" for i in range(4)
    ]
    demand = banks["DEMAND (added)"]
    assert si_sdr(sound("machines", int(demand.rows[0]["name"][7])), demand[0]) > 50


def test_demands_channels_are_one_recording(tmp_path):
    data = make_corpus(tmp_path / "corpus")
    scenes = {
        f"{scene}/ch{c:02}.wav": sound("traffic", 900 + 9 * i + c, 1)
        for i, scene in enumerate("ABCD")
        for c in (1, 2)
    }
    put(data.parent / "DEMAND", scenes)
    data.write_text("speech: {train: train, test: test}\nnoise: {d: DEMAND}\ntest_noise: d")
    parts = DataFolder(data, CorpusSettings(), 0, tmp_path).corpus().noise["d"]
    assert sorted(clip.group for clips in parts.values() for clip in clips) == list("ABCD")
    data.write_text(
        data.read_text().replace(
            "DEMAND", "{observed: DEMAND/A, added: DEMAND/B, dev: DEMAND/C, test: DEMAND/D}"
        )
    )
    assert (
        DataFolder(data, CorpusSettings(), 0, tmp_path).corpus().noise["d"]["dev"][0].group == "C"
    )


def test_data_check_shows_the_splits_and_every_problem(tmp_path):
    data = make_corpus(tmp_path / "corpus")
    (data.parent / "train/s0/song.xyz").touch()
    shown = nytt("data", "check", data).stdout
    assert "No bad files and no leaks" in shown
    assert "Files in train: 1 passed over (1 not audio)." in shown
    (data.parent / "noise1/empty.wav").touch()
    for old, new in [("t0", "s0"), ("t1", "s1")]:
        (data.parent / "test" / old).rename(data.parent / "test" / new)
    shown = nytt("data", "check", data, status=2).stdout
    for words in (
        "Hours",
        "noise: street",
        "empty.wav",
        "speaker 's0' is in both",
        "speaker 's1' is in both",
    ):
        assert words in shown


@pytest.fixture
def served(papers, tmp_path):
    """The shipped catalogue, with its archives made from those folders and served on loopback."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "www")
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    listed = yamlfile.check(Catalogue, yamlfile.read(CATALOGUE), "catalogue").model_dump()
    for name, archive in listed["archives"].items():
        kind = "gztar" if archive["url"].endswith(".tar.gz") else "zip"
        made = tmp_path / shutil.make_archive(tmp_path / "www" / name, kind, papers.parent / name)
        archive["url"] = f"http://127.0.0.1:{server.server_port}/{made.name}"
        archive["checksum"] = f"md5:{hashlib.md5(made.read_bytes()).hexdigest()}"
    (tmp_path / "catalogue.yaml").write_text(json.dumps(listed))
    yield tmp_path / "catalogue.yaml"
    server.shutdown()


def test_download_checks_sums_resumes_and_writes_a_data_file_that_works(served, tmp_path):
    folder, archive = tmp_path / "corpora", tmp_path / "www/dcase.zip"
    good = archive.read_bytes()
    archive.write_bytes(good[:-1] + b"x")
    done = nytt("data", "download", folder, "--catalogue", served, status=1)
    assert "dcase.zip: does not match its checksum" in done.stderr
    assert not list(folder.glob("*dcase*"))

    shutil.rmtree(archive.parent)
    archive.parent.mkdir()
    archive.write_bytes(good)
    corpus = DataFolder(download(folder, served), CorpusSettings(), 0, tmp_path).corpus()
    assert (corpus.test_noise, len(corpus.speech["test"]), list(corpus.noise)) == (
        "DEMAND",
        2,
        ["DEMAND", "DCASE"],
    )


def test_a_leading_tilde_is_home_only_before_a_slash(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "a.csv").write_text("path\n~take1.wav\n~/take2.wav")
    paths = [entry.path for entry in list_audio(tmp_path / "a.csv")]
    assert paths == [tmp_path / "~take1.wav", tmp_path / "home/take2.wav"]


def test_a_tar_is_unpacked_without_the_filter_that_early_pythons_lack(
    served, tmp_path, monkeypatch
):
    def before_3_11_4(self, path=".", members=None, *, numeric_owner=False):
        raise AssertionError("unsafe without a filter")

    monkeypatch.setattr(tarfile.TarFile, "extractall", before_3_11_4)
    assert len(list(download(tmp_path / "corpora", served).parent.rglob("*.flac"))) == 7


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../../out", tarfile.REGTYPE),
        ("{folder}/out", tarfile.REGTYPE),
        ("link", tarfile.SYMTYPE),
        ("link", tarfile.LNKTYPE),
    ],
)
def test_no_member_of_a_tar_leaves_its_folder(tmp_path, name, kind):
    member = tarfile.TarInfo(name.format(folder=tmp_path))
    member.type = kind
    member.linkname = str(tmp_path / "a.tar")
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(member)
    with pytest.raises(BadInput, match="cannot be unpacked"):
        _unpack(tmp_path / "a.tar", tmp_path / "corpus")
    assert [path.name for path in tmp_path.iterdir()] == ["a.tar"]
