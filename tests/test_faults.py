"""Studies on Ray in which something breaks. Nothing may be lost, and no number may change."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time

import psutil
import pytest
from mlflow import MlflowClient

from helpers import (
    ONE_CELL,
    command,
    free_port,
    listening_on,
    nytt,
    results,
    run_here,
    sets,
    summary,
    wait_until,
)

# Two trainings that last long enough to be interrupted.
SLOW = [
    *["n_obs=traffic", "n_add=traffic", "methods=[ctt, nytt]", "metrics=si_sdr"],
    *["training.steps=1500", "training.validate_every=100", "resources.checkpoint_s=0.2"],
]
QUICK = [*ONE_CELL, "metrics=si_sdr"]


def grid(out, *overrides):
    return ["run", "mismatch_grid", "--preset", "smoke", "--out", out, *sets(*overrides)]


def start(out, *overrides):
    return psutil.Popen(
        command(*grid(out, *overrides)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def next_checkpoint(out):
    """Wait until each training has saved a checkpoint, from now on."""

    def stamps():
        return {(p.name, p.inode()) for p in os.scandir(folder) if not p.name.startswith(".")}

    (folder := out / "store/checkpoints").mkdir(parents=True, exist_ok=True)
    before = stamps()
    wait_until(lambda: len(stamps() - before) == 2)


def workers(driver):
    found = []
    for process in driver.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "Trainable" in " ".join(process.cmdline()):
                found.append(process)
    return found


def assert_all_end(processes):
    def running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    wait_until(lambda: not any(map(running, processes)), 20)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder of the commands that a test starts. Ray's sockets need a short path."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("RAY_TMPDIR", tempfile.gettempdir())
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.mark.ray
def test_ctrl_c_a_killed_driver_and_lost_workers_change_no_number(tmp_path, in_process, scratch):
    out = tmp_path / "broken"
    for interruption in (signal.SIGINT, signal.SIGKILL):
        driver = start(out, *SLOW)
        next_checkpoint(out)
        family = driver.children(recursive=True)
        assert listening_on(driver) == {"127.0.0.1"}
        if interruption == signal.SIGINT:
            os.killpg(driver.pid, interruption)  # as a terminal does
            assert "the same command resumes" in (said := driver.communicate(timeout=60)[1])
            assert (driver.returncode, "Traceback" in said) == (130, False), said
        else:
            driver.kill()
        assert_all_end(family)
        assert not list(scratch.glob("nytt-*"))

    driver = start(out, *SLOW, "resources.timeout_s=12")
    next_checkpoint(out)
    killed, frozen = workers(driver)
    killed.kill()
    frozen.suspend()
    said = driver.communicate(timeout=200)[1]
    assert driver.returncode == 0, said
    assert "its worker was lost; trying again" in said
    assert "made no progress for 12 s; trying again" in said

    run_here(tmp_path, *SLOW)
    assert results(out).equals(results(tmp_path))
    histories = [json.loads(path.read_text()) for path in out.glob("store/data/*/history.json")]
    assert [history["resumed_at"] > 0 for history in histories] == [True, True]


@pytest.mark.ray
def test_two_drivers_share_a_store_and_one_mlflow(tmp_path, in_process):
    drivers = [start(tmp_path / "shared", *QUICK) for _ in range(2)]
    for driver in drivers:
        said = driver.communicate(timeout=250)[1]
        assert driver.returncode == 0, said
    run_here(tmp_path, *QUICK)
    assert results(tmp_path / "shared").equals(results(tmp_path))
    assert len(list(tmp_path.glob("shared/store/data/*/model.safetensors"))) == 3
    assert len(MlflowClient(f"sqlite:///{tmp_path}/shared/mlflow.db").search_runs(["1"])) == 4


@pytest.mark.ray
def test_a_diverging_cell_and_a_dead_mlflow_cost_nothing_else(tmp_path):
    study = grid(tmp_path, *QUICK, "methods=iter_nytt", "grid.training.learning_rate=[0.01, 1e30]")
    down = {"MLFLOW_TRACKING_URI": f"http://user:hunter2@127.0.0.1:{free_port()}"}
    done = nytt(*study, status=1, env=down)
    assert "MLflow was not updated" in done.stderr
    assert "failed" in done.stdout
    assert [summary(tmp_path)["stages"]["train"][fate] for fate in ("computed", "failed")] == [2, 2]
    on_test = results(tmp_path).query("split == 'test' and method != 'unprocessed'")
    assert list(on_test["status"]) == ["ok", "ok", "failed", "failed"]
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"hunter2" not in written + (done.stdout + done.stderr).encode()

    suggested = done.stderr.split("To rerun it in one process: nytt ")[1].split()[:4]
    assert "Diverged: the loss is not finite" in nytt(*suggested, status=1).stderr

    nytt("report", "mismatch_grid", "--out", tmp_path)
    runs = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").search_runs(
        ["1"], "tags.`nytt.kind` = 'training'"
    )
    assert sorted(run.info.status for run in runs) == ["FAILED", "FINISHED", "FINISHED"]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.ray
def test_a_disk_that_fills_midway_loses_and_corrupts_nothing(tmp_path, small_disk, in_process):
    driver = start(small_disk, *SLOW, "training.steps=600")
    next_checkpoint(small_disk)
    banks = sorted(small_disk.glob("store/stages/*.json"))
    with (small_disk / "filler").open("wb", buffering=0) as filler:
        while driver.poll() is None:  # each checkpoint that is replaced frees a little
            with contextlib.suppress(OSError):
                filler.write(bytes(1 << 20))
            time.sleep(0.001)
    said = driver.communicate()[1]
    assert (driver.returncode, "disk is full" in said, "Traceback" in said) == (1, True, False), (
        said
    )
    assert all(path.exists() for path in banks)

    (small_disk / "filler").unlink()
    for out in (small_disk, tmp_path):
        assert run_here(out, *SLOW, "training.steps=600")
    assert summary(small_disk)["stages"]["prepare"]["computed"] == 0
    assert results(small_disk).equals(results(tmp_path))
