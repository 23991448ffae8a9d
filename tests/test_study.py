"""The product as users run it: commands, Ray, MLflow and a browser."""

import os
import pty
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect

from helpers import (
    ROOT,
    browser_page,
    command,
    make_corpus,
    nytt,
    results,
    sets,
    summary,
)
from study.models.file import load_model
from study.tracking import tracking_uri


def mlflow_runs(out):
    client = MlflowClient(tracking_uri(out))
    return client, client.search_runs(
        [client.get_experiment_by_name("mismatch_grid").experiment_id]
    )


def test_the_grid_ends_with_its_table_and_files(smoke):
    out, done = smoke
    assert "machines>traffic" in done.stdout
    assert "leave out training variance" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "24 trainings" in done.stderr
    assert "trainings," not in done.stdout
    counts = summary(out)["stages"]["train"]
    assert (counts["planned"], counts["computed"], counts["failed"]) == (24, 24, 0)
    rows = results(out)
    assert {
        "method",
        "iteration",
        "seed",
        "split",
        "metric",
        "value",
        "count",
        "n_obs",
        "n_add",
    } <= set(rows)
    assert rows["value"].notna().all()
    assert Counter(rows["split"]) == {"test": 75, "test_seen": 75, "dev": 25, "targets": 22}
    plain = rows.query("method == 'unprocessed' and metric == 'si_sdr'")["value"]
    assert list(plain) == pytest.approx([10] * 3, abs=0.2)  # the mean of the four input SNRs
    for name in ["tables/scores.tex", "figures/heat_map.pdf", "figures/loss_curves.png"]:
        assert (out / "mismatch_grid" / name).stat().st_size > 500


def test_the_report_works_in_a_browser_with_nothing_beside_it(smoke, tmp_path):
    alone = shutil.copy(smoke[0] / "mismatch_grid/report.html", tmp_path)
    with browser_page() as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(f"file://{alone}")
        expect(page.locator("#scores tbody tr")).to_have_count(1 + 10)
        expect(page.locator("section").first).to_contain_text("Is the claim")
        expect(page.locator(".banner")).to_contain_text("Corpus synthetic, preset smoke")
        expect(page.locator("audio")).to_have_count(20)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        page.wait_for_function(
            "[...document.querySelectorAll('audio')].every(a => a.duration == 4)"
        )
    assert not errors
    assert [url for url in requests if not url.startswith("data:")] == [f"file://{alone}"]


def test_mlflow_has_a_parent_and_a_whole_child_for_each_training(smoke, tmp_path):
    client, runs = mlflow_runs(smoke[0])
    (parent,) = (run for run in runs if run.data.tags["nytt.kind"] == "study")
    children = [
        run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id
    ]
    assert len(children) == len(runs) - 1 == 24
    assert "tables/scores.md" in {
        a.path for a in client.list_artifacts(parent.info.run_id, "tables")
    }
    name = "n_obs=events n_add=machines, nytt, seed 0"
    (child,) = (run for run in children if run.info.run_name == name)
    assert f"open http://127.0.0.1:5000/{parent.data.tags['nytt.page']}" in smoke[1].stderr
    row = "method == 'nytt' and n_obs == 'events' and n_add == 'machines' and metric == 'pesq'"
    row += " and split == 'test'"
    assert child.data.metrics["test_pesq"] == pytest.approx(
        results(smoke[0]).query(row)["value"].item()
    )
    assert child.data.params["snr_y"] == "U(-5,5)"
    assert [m.step for m in client.get_metric_history(child.info.run_id, "train_loss")] == [
        4,
        8,
        12,
    ]
    client.download_artifacts(child.info.run_id, "", str(tmp_path))
    assert load_model(tmp_path / "model.safetensors").sample_rate == 16000
    assert (tmp_path / "audio/enhanced.flac").exists()


def test_a_rerun_trains_nothing_and_a_new_seed_only_itself(smoke, tmp_path):
    out = shutil.copytree(smoke[0], tmp_path / "out")
    grid, before = ["run", "mismatch_grid", "--preset", "smoke", "--out", out], results(out)
    assert (
        nytt(*grid, env={"RAY_TMPDIR": "/nonexistent/so/Ray/cannot/start"}).stdout.count("\n") > 20
    )
    assert summary(out)["stages"]["train"]["reused"] == 24
    assert results(out).equals(before)
    assert len(mlflow_runs(out)[1]) == 25

    planned = nytt(*grid, "--seeds", 2, "--dry-run").stdout
    assert (planned.count(" stored "), planned.count(" to run ")) == (24, 24)
    assert "MB more disk" in planned
    assert re.search(r"about 0:0\d:\d\d with \d+ at a time, from steps timed", planned)
    nytt(*grid, "--seeds", 2, *sets("n_obs=events", "n_add=traffic"))
    assert [summary(out)["stages"]["train"][fate] for fate in ("computed", "reused")] == [4, 4]
    assert len(mlflow_runs(out)[1]) == 29

    first = nytt("report", "--out", out).stdout.splitlines()[3].split()[0]
    nytt("report", first, "--out", out)
    assert results(out).equals(before)
    key = nytt(*grid, "--dry-run").stdout.split(" stored ")[-2].split()[-1]
    assert "the same as the stored output" in nytt("stage", key, "--out", out).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mismatch"], "Did you mean 'mismatch_grid'"),
        (["mismatch_grid", "--set", "n_obs=cafe"], "n_obs: 'cafe'"),
        (["mismatch_grid", "--data", "corpus/data.yaml"], "broken.wav"),
        (["mismatch_grid", "--set", "resources.cpus=4096"], "asks for 4096 CPU"),
        (["mismatch_grid", "--store", "s3://key:secret@bucket/x"], "Credentials"),
    ],
)
def test_bad_input_is_refused_before_ray_is_loaded(tmp_path, arguments, message):
    make_corpus(tmp_path / "corpus")
    (tmp_path / "corpus/noise1/broken.wav").touch()
    (tmp_path / "ray.py").write_text("raise SystemExit('Ray was loaded')")
    done = nytt("run", *arguments, "--out", tmp_path / "out", status=2, cwd=tmp_path)
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert "secret" not in done.stderr


@pytest.mark.ray
def test_an_installed_copy_runs_from_another_directory(tmp_path):
    """pip builds the wheel from a git URL, so this shows that both hold all the package needs."""
    tracked = subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).exists(), tracked.splitlines()):
        (tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "repo" / name)
    git = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t"
    subprocess.run(git, shell=True, check=True, cwd=tmp_path / "repo")
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", tmp_path / "site"]
    subprocess.run(
        command("install", "-q", *options, f"git+file://{tmp_path}/repo", module="pip"), check=True
    )
    shutil.rmtree(tmp_path / "repo")

    elsewhere = {
        "cwd": tmp_path,
        "env": {"PYTHONPATH": str(tmp_path / "site"), "HOME": str(tmp_path), "NYTT_HOME": ""},
    }
    where = [sys.executable, "-c", "import study; print(study.__file__)"]
    assert str(tmp_path) in subprocess.check_output(where, text=True, **elsewhere)
    data = make_corpus(tmp_path / "corpus").relative_to(tmp_path)
    nytt(
        "run",
        "mismatch_grid",
        "--preset",
        "smoke",
        "--data",
        data,
        *sets("iterations=1"),
        **elsewhere,
    )
    assert len(summary(tmp_path / "nytt-runs")["commit"]) == 40
    assert "search" in nytt("list", **elsewhere).stdout


def test_a_terminal_gets_a_live_bar_with_the_time_left():
    code = """
import time
from study.stages.stage import Stage
from study.stages.train import Train
from study.runner.sweep import Sweep
from study.runner.progress import Progress
from study.runner.schedule import Schedule
from study.store import Store

schedule, stage = Schedule(Store("nowhere")), Stage(Train.model_construct(), cost=1)
schedule.want([stage])
with Progress(schedule, Sweep([]), lambda: 1) as progress:
    for done in range(1, 5):
        progress.update(stage.key, done / 1000)
        time.sleep(0.6)
"""
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    subprocess.run([sys.executable, "-c", code], stderr=terminal, env=env, check=True)
    shown = os.read(screen, 1 << 16).decode()
    assert re.search(r"0/1 trainings, 0:00:0\d elapsed, about 0:\d\d:\d\d left", shown)
    assert "\x1b[2K" in shown  # it redraws its line
