"""Finding metrics by name, metrics of one's own, and the stage that runs them."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from helpers import ROOT, nytt, sound
from study import metrics, plugins
from study.audio.bank import write_bank
from study.errors import BadInput
from study.metrics import DECIMALS, LABELS, METRICS, expand, metric_named, metrics_named
from study.stages.context import Context
from study.stages.score import metrics_of, score
from study.stages.signals import Signals
from study.stages.stage import Config, Stage
from study.store import Store

MINE = """
from study.metrics import Unscorable

def peak(reference, estimate, sample_rate):
    value = abs(estimate).max()
    estimate[:] = 0
    return value

peak.needs_reference = False
peak.higher_is_better = False

def nan(reference, estimate, sample_rate): return float("nan")
def never(reference, estimate, sample_rate): raise Unscorable("too short")
def broken(reference, estimate, sample_rate): return 1 / 0
def array(reference, estimate, sample_rate): return estimate
def two(reference, estimate): return 1.0
def unsure(reference, estimate, sample_rate): return 1.0
unsure.higher_is_better = "no"
pesq = dnsmos = nan
number = 3
"""


class Given(Config):
    version = 1
    name: str


CLEAN, NOISY = (Stage(Given(name=name), size=1e5) for name in ("clean", "noisy"))
SIGNALS = Signals(NOISY, 3, 16000, "noisy", reference=CLEAN)


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


def run(stage, folder):
    """On three signals, of which the last is the first again. Gives (utterance, metric) rows."""

    class OfFolders(Context):
        def folder(self, role):
            return folder / role

    for role, noise in (("reference", 0), ("signals", 0.1)):
        (folder / role).mkdir(exist_ok=True)
        signal = sound() + noise * sound("traffic")
        write_bank(folder / role, ((signal, {"name": name, "group": "s"}) for name in "aba"))
    stage.config.run(OfFolders(stage.job(), Store(str(folder / "store"))), folder)
    return json.loads((folder / "scores.json").read_text())


def test_names_are_written_out_and_labelled_without_loading():
    texts = ["dnsmos_bak", "gone.py:f", "dnsmos", "gone.py:f"]
    assert expand(texts) == ["dnsmos_bak", "gone.py:f", "dnsmos_sig", "dnsmos_ovrl"]
    assert (LABELS["si_sdr"], DECIMALS["si_sdr"]) == ("SI-SDR", 2)
    assert (LABELS["my_f"], DECIMALS["my_f"]) == ("my_f", 3)


def test_a_wrong_name_and_a_missing_extra_say_what_to_do(monkeypatch):
    with pytest.raises(BadInput, match="Did you mean 'dnsmos'"):
        metric_named("dnsmoss")
    monkeypatch.setitem(METRICS, "wer", replace(METRICS["wer"], libraries=("not-installed",)))
    with pytest.raises(BadInput, match=r"needs not-installed: pip install '\.\[wer\]'"):
        metric_named("wer")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two", "a function of"),
        ("number", "a function of"),
        ("unsure", "True or False"),
        ("pesq", "built-in"),
        ("dnsmos", "built-in"),
        ("broken", "ZeroDivisionError"),
        ("array", "one number"),
    ],
)
def test_a_wrong_plugin_is_named(mine, name, message):
    with pytest.raises(BadInput, match=f"mine.py:{name}: .*{message}"):
        metrics.score(f"{mine}:{name}", sound(), sound(), 16000)


def test_two_plugins_cannot_share_a_name(mine):
    other = shutil.copy(mine, mine.with_name("other.py"))
    with pytest.raises(BadInput, match="two metrics are named 'peak'"):
        metrics_named([f"{mine}:peak", f"{other}:peak"])


def test_a_plugin_fails_by_nan_and_is_missing_by_unscorable(mine):
    assert metrics.score(f"{mine}:nan", sound(), sound(), 16000).status == "failed"
    found = metrics.score(f"{mine}:never", sound(), sound(), 16000)
    assert (found.status, found.reason) == ("missing", "too short")


def test_a_plugin_cannot_change_what_the_next_metric_reads(mine, tmp_path):
    assert not metric_named(f"{mine}:peak").higher_is_better
    rows = run(score(SIGNALS, [f"{mine}:peak", "si_sdr"], False), tmp_path)
    assert [(row["metric"], row["status"]) for row in rows[:2]] == [
        ("peak", "ok"),
        ("si_sdr", "ok"),
    ]


def test_without_a_reference_only_what_needs_none_is_scored(mine, tmp_path):
    stage = score(replace(SIGNALS, reference=None), ["si_sdr", "srmr", f"{mine}:peak"], True)
    assert metrics_of(stage.job()) == ["peak", "srmr"]
    rows = run(stage, tmp_path)
    assert {(r["status"], r["recording"], r["input_snr"]) for r in rows} == {("ok", "", None)}
    assert [path.name for path in tmp_path.glob("*.flac")] == ["estimate.flac"]


def test_an_utterance_that_comes_again_gets_the_cheap_metrics_and_the_first(tmp_path):
    rows = run(score(SIGNALS, ["stoi", "estoi", "snr"], False), tmp_path)
    assert [row["metric"] for row in rows] == [*["estoi", "snr", "stoi"] * 2, "snr", "stoi"]


def test_a_plugin_is_in_the_key_by_its_source_and_is_hashed_once(mine, tmp_path, monkeypatch):
    (tmp_path / "moved").mkdir()
    moved = shutil.copy(mine, tmp_path / "moved")
    stage = score(SIGNALS, [f"{mine}:peak"], False)
    assert score(SIGNALS, [f"{moved}:peak"], False).key == stage.key
    with monkeypatch.context() as patch:
        patch.delattr(plugins, "pin")
        assert score(SIGNALS, [f"{mine}:peak"], False).key == stage.key
    mine.write_text(MINE.replace(".max()", ".mean()"))
    assert score(SIGNALS, [f"{mine}:peak"], False).key != stage.key
    with pytest.raises(BadInput, match="changed after the study began"):
        run(stage, tmp_path)


def test_whisper_and_transcripts_are_in_the_key_only_for_wer(tmp_path):
    for name, content in {"a": "one", "moved": "one", "b": "two"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_text(content)

    def stage(metric, folder, text):
        whisper = str(tmp_path / folder)
        return score(SIGNALS, [metric], False, whisper=whisper, transcripts={"a": text})

    assert stage("stoi", "a", "yes").key == stage("stoi", "b", "no").key
    planned = stage("wer", "a", "yes")
    assert planned.key == stage("wer", "moved", "yes").key
    assert len({planned.key, stage("wer", "b", "yes").key, stage("wer", "a", "no").key}) == 3
    (tmp_path / "a/model.safetensors").write_text("three")
    with pytest.raises(BadInput, match="changed after the study began"):
        run(planned, tmp_path)


def test_naming_metrics_loads_no_heavy_library():
    code = (
        "import sys, study.stages.score; from study.metrics import *; metrics_named(METRICS);"
        "print(*{'torch', 'scipy', 'transformers', 'onnxruntime', 'pystoi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_the_example_runs_from_the_command_line(tmp_path):
    shutil.copy(ROOT / "docs/examples/segsnr.py", tmp_path / "My-Metrics.py")
    noise = sound("traffic")
    soundfile.write(tmp_path / "ref.wav", noise, 16000, "FLOAT")
    soundfile.write(tmp_path / "est.wav", 1.1 * noise, 16000, "FLOAT")
    options = ["--reference", "ref.wav", "--estimate", "est.wav"]
    done = nytt("score", *options, "--metrics", "ESTOI, My-Metrics.py:segsnr", cwd=tmp_path)
    head, row = done.stdout.splitlines()
    assert head == "file,estoi,segsnr"
    assert np.array(row.split(",")[1:], float) == pytest.approx([1, 20], abs=1e-3)
