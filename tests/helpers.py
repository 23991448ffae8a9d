import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import soundfile
from playwright.sync_api import sync_playwright

from study.audio.bank import Bank, write_index, write_shard
from study.commands.run import run_study
from study.corpus.sounds import render
from study.plan.load import load_spec
from study.store import Store

ROOT = Path(__file__).parents[1]
REAL_AUDIO = ROOT.parent / "shared" / "audio"
needs_real_audio = pytest.mark.skipif(not REAL_AUDIO.exists(), reason="needs ../shared/audio")
PORTS = iter(range(31000, 32000))
ONE_CELL = ["n_obs=traffic", "n_add=traffic", "iterations=2"]


def sets(*overrides):
    return [word for override in overrides for word in ("--set", override)]


def command(*arguments, module="study"):
    return [sys.executable, "-m", module, *map(str, arguments)]


def nytt(*arguments, module="study", status=0, env=None, **options):
    done = subprocess.run(
        command(*arguments, module=module),
        capture_output=True,
        text=True,
        timeout=300,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def smoke_spec(*overrides, study="mismatch_grid", **options):
    return load_spec(str(study), {"preset": "smoke", **options}, list(overrides))[1]


def run_here(out, *overrides, study="mismatch_grid", **options):
    """Run a smoke study through the Python entry point. Says whether all of it succeeded."""
    spec = smoke_spec(*overrides, study=study, **options)
    return run_study(Path(study).stem, spec, out, Store(str(out / "store"))).succeeded


def released(version, out):
    """The store that a release made, unpacked beside its results."""
    with tarfile.open(ROOT / f"tests/released/{version}.tar.gz") as archive:
        archive.extractall(out, filter="data")
    return Store(str(out / "store"))


def summary(out, study="mismatch_grid"):
    return json.loads((out / study / "run.json").read_text())


def results(out, study="mismatch_grid"):
    return pd.read_csv(out / study / "results.csv")


def sound(kind="voice", take=0, seconds=2, rate=16000):
    samples = render(f"{kind}/0/{kind}{take}/0/{seconds}", rate)
    return samples * np.float32(0.5 / np.abs(samples).max())


def reading(speaker, sentence, seconds=4):
    samples = render(f"reading/0/{speaker}/{sentence}/{seconds}", 16000)
    return samples * np.float32(0.05 / samples.std())


def make_bank(folder, signals, groups=None):
    folder.mkdir(parents=True)
    labels = [{"group": str(group)} for group in groups or range(len(signals))]
    write_index(folder, write_shard(folder / "0.f32", zip(signals, labels, strict=True)))
    return Bank(folder)


def make_corpus(folder, families=("street", "room"), recordings=5):
    """Audio files and a data file for them. The first family is the test noise."""
    files = {f"train/s{i}/{j}.flac": sound(take=2 * i + j) for i in range(5) for j in range(2)}
    files |= {f"test/t{i}/0.wav": sound(take=50 + i) for i in range(3)}
    for f in range(len(families)):
        for i in range(2 * recordings):
            files[f"noise{f}/rec{i // 2}__{i % 2}.wav"] = sound("traffic", 100 * f + i, 1)
    for name, samples in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, samples, 16000)
    data = {
        "speech": {"train": "train", "test": "test"},
        "noise": {name: f"noise{f}" for f, name in enumerate(families)},
        "test_noise": families[0],
    }
    (folder / "data.yaml").write_text(json.dumps(data, ensure_ascii=False))
    return folder / "data.yaml"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return found


def free_port():
    """Below the range that the system gives to clients, one of which could take it first."""
    return next(port for port in PORTS if not listening(port))


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def listening_on(process):
    """The addresses on which a process's descendants take connections."""
    addresses = set()
    for member in process.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            servers = (c for c in member.net_connections() if c.status == "LISTEN")
            addresses |= {server.laddr.ip.removeprefix("::ffff:") for server in servers}
    return addresses


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x10
    path.write_bytes(data)


def _plain(cell):
    text = cell.strip().replace("**", "").replace("\\", "")
    return text.replace("\N{MINUS SIGN}", "-")


def report_table(out, name, study="mismatch_grid"):
    lines = (out / study / "tables" / f"{name}.md").read_text().splitlines()
    head, _, *rows = (
        [_plain(cell) for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")
    )
    return pd.DataFrame(rows, columns=head)


def compile_latex(tables, folder):
    """Into a paper of two columns, in which nothing may stick out."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    body = "\\clearpage\n".join(table.read_text() for table in tables)
    head = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
    head += r"\usepackage[margin=0.75in]{geometry}\begin{document}"
    (folder / "paper.tex").write_text(f"{head}\n{body}\\end{{document}}\n")
    arguments = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "too large for page" not in done.stdout
    assert not re.findall(r"Overfull \\hbox \(\d\d", done.stdout)


@contextlib.contextmanager
def browser_page():
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program).new_page()
