"""What has no stock rival: start-up, a rerun's checks, MLflow, the report, and a larger corpus."""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.common import RATE, noisy, speech, timed
from benchmarks.files import run
from study.corpus.clips import Entry
from study.corpus.contents import Contents
from study.plan.record import find_run
from study.report.claims import tested_claims
from study.report.publish import publish
from study.report.runs import Run
from study.store import Store
from study.tracking.logger import Logger

FILES = 20_000
ALONE = {"baseline_s": None, "ratio": None}


def measure():
    seconds = {"help": run("study", "--help")[0]}
    with tempfile.TemporaryDirectory() as scratch:
        out, paths = Path(scratch), [Path(scratch, f"{number}.wav") for number in range(FILES)]
        for path in paths:
            soundfile.write(path, np.linspace(0, 0.5, 99), RATE)
        entries = [Entry(path.name, path) for path in paths]
        Contents(entries, out / "cache")
        seconds["recheck_20000_files"] = timed(lambda: Contents(entries, out / "cache"))[0]
        grid = [
            "study",
            "run",
            "mismatch_grid",
            "--preset",
            "smoke",
            "--out",
            out,
            "--store",
            out / "store",
        ]
        seconds["smoke_grid"], seconds["smoke_grid_again"] = (run(*grid)[0] for _ in range(2))
        record = find_run(store := Store(str(out / "store")), "mismatch_grid")
        seconds["claims"] = timed(lambda: tested_claims(Run(record, store)))[0]
        with contextlib.redirect_stdout(io.StringIO()):
            seconds["report"], (_, names) = timed(lambda: publish(record, store, out / "fresh"))
        with Logger(store, out / "fresh") as logger:
            seconds["mlflow_24_trainings"] = timed(
                lambda: (logger.send(record, names), logger.wait())
            )[0]
    return {"name": "overheads", **ALONE, "ours_s": sum(seconds.values()), "seconds": seconds}


def _study_on(copies, signals, folder):
    """One NyTT cell. Each copy of the speech is under new speakers' names, at another gain."""
    for copy in range(copies + 1):
        for number, (signal, speaker) in enumerate(signals if copy else signals[:8]):
            path = folder / ("train" if copy else "test") / f"{copy}-{speaker}" / f"{number}.flac"
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, signal * (0.5 - copy / 40), RATE)
    (folder / "noise").mkdir()
    for take in range(48 * copies):
        soundfile.write(folder / f"noise/{take}.flac", noisy(np.zeros(20 * RATE), take), RATE)
    data = {
        "speech": {"train": "train", "test": "test"},
        "noise": {"n": "noise"},
        "test_noise": "n",
    }
    (folder / "data.yaml").write_text(json.dumps(data))
    command = [sys.executable, "-m", "study.mismatch_grid", "--data", folder / "data.yaml"]
    command += ["--out", folder, "--store", folder / "store"]
    for setting in (
        "corpus.train=1000000",
        "training.steps=200",
        "iterations=2",
        "methods=iter_nytt",
    ):
        command += ["--set", setting]
    driver, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while driver.poll() is None:
        for process in driver.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.name().startswith("ray::"):
                    memory = process.memory_info()
                    peak = max(peak, memory.rss - memory.shared)
        time.sleep(0.25)
    store = Store(str(folder / "store"))
    made = [store.manifest(key) for key in store.names("stages")]
    return {
        "hours": sum(row["minutes"] for row in find_run(store, "mismatch_grid")["corpus"]["parts"])
        / 60,
        "worker_private_mb": peak / 1e6,
        "preparing_s": sum(m["seconds"] for m in made if m["kind"] in ("prepare", "synthesise")),
    }


def scaling(data):
    signals, sizes = speech(data, "train"), []
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            sizes.append(_study_on(copies, signals, Path(scratch)))
    growth = {key: sizes[1][key] / sizes[0][key] for key in sizes[0]}
    return {
        "name": "scaling",
        **ALONE,
        "ours_s": sizes[1]["preparing_s"],
        "sizes": sizes,
        "growth": growth,
    }
