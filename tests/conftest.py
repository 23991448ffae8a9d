import os

import pytest
import threadpoolctl
import torch
from hypothesis import settings

from helpers import nytt
from study.commands import execute
from study.stages.context import Context
from study.stages.run import fault_in, run_stage

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Commands without --out keep a cache, which must not be the user's."""
    os.environ["NYTT_HOME"] = str(tmp_path_factory.mktemp("home"))


def pytest_configure():
    for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI", "NYTT_HOME", "NYTT_STORE"):
        os.environ.pop(name, None)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    # One thread, as in a trial, so that the numbers have the same bits.
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)


def pytest_itemcollected(item):
    if "smoke" in item.fixturenames:
        item.add_marker("ray")


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """The whole mismatch grid on Ray, as a user runs it: its folder, and the finished process."""
    out = tmp_path_factory.mktemp("smoke") / "my runs 100%"
    return out, nytt("--preset", "smoke", "--out", out, module="study.mismatch_grid")


class NoLogger:
    def __init__(self, *_):
        self.send = self.offer = self.wait = lambda *_: None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


@pytest.fixture
def in_process(monkeypatch):
    return run_in_process(monkeypatch)


@pytest.fixture(scope="module")
def in_process_for_module():
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield run_in_process(monkeypatch)


def run_in_process(monkeypatch):
    """Studies run their real stages in this process, one at a time, without Ray or MLflow.

    Gives the list of the stages that have run.
    """
    ran = []

    def compute(schedule, sweep, cluster, store, tell):
        while stage := schedule.take("data") or schedule.take("cpu"):
            ran.append(stage)
            schedule.finish(stage.key, fault_in(lambda: run_stage(Context(stage.job(), store))))
            sweep.advance(schedule)

    monkeypatch.setattr(execute, "compute", compute)
    monkeypatch.setattr(execute, "Logger", NoLogger)
    return ran
