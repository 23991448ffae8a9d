"""The record of a run: all that its report needs beside the artifacts that it names."""

import json
import platform
import shutil
import subprocess
import uuid
from datetime import UTC, datetime
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from study.errors import BadInput, suggest
from study.plan.recipe import schedule_of
from study.runner.campaign import Campaign
from study.runner.schedule import Schedule
from study.stages import KINDS
from study.store import Store

Record = dict[str, Any]
LIBRARIES = (
    "nytt-study",
    "torch",
    "ray",
    "optuna",
    "mlflow",
    "numpy",
    "scipy",
    "av",
    "pesq",
    "pyroomacoustics",
)


def new_run_name() -> str:
    """Names sort by time."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + uuid.uuid4().hex[:3]


def provenance() -> dict[str, Any]:
    versions = {name: version(name) for name in LIBRARIES}
    return {
        "commit": _commit(),
        "versions": {**versions, "python": platform.python_version()},
        "stage_versions": {name: kind.version for name, kind in KINDS.items()},
    }


def outcome(schedule: Schedule, campaign: Campaign) -> dict[str, Any]:
    """How the run stands now."""
    stages = schedule.stages
    trainings = (stage.config["training"] for stage in stages.values() if stage.kind == "train")
    return {
        "precision": sorted({training["precision"] for training in trainings}),
        "stages": schedule.counts(),
        "failures": {
            key: {**fault, "stage": f"{stages[key].kind}: {stages[key].label}"}
            for key, fault in schedule.faults.items()
        },
        "unmade": [key for key in stages if schedule.state[key] not in ("stored", "idle")],
        "results": [result.to_json() for result in campaign.results()],
        **campaign.details(),
        "jobs": {key: stage.job() for key, stage in stages.items()},
    }


def _commit() -> str | None:
    """Of this package's source, whether that is a checkout or was installed from one."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    origin = json.loads(distribution("nytt-study").read_text("direct_url.json") or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit


def added_families(record: Record, n_add: str) -> list[str]:
    """The one or two families that a run's `n_add` stands for."""
    return schedule_of(
        n_add, {part["source"].removeprefix("noise: ") for part in record["corpus"]["parts"]}
    )


def past_runs(store: Store) -> list[Record]:
    """Oldest first."""
    return [record for name in store.names("runs") if (record := store.get(f"runs/{name}"))]


def find_run(store: Store, name: str) -> Record:
    """A run by its name, or the latest run of a study."""
    runs = past_runs(store)
    for record in reversed(runs):
        if name in (record["run"], record["study"]):
            return record
    names = dict.fromkeys(record[key] for record in runs for key in ("study", "run"))
    raise BadInput(f"no run '{name}' in {store.uri}. {suggest(name, names) if runs else ''}")
