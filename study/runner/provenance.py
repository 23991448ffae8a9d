"""What a run is called, and the code that it ran."""

import json
import platform
import shutil
import subprocess
import uuid
from datetime import UTC, datetime
from importlib.metadata import distribution
from pathlib import Path

from study.libraries import versions_of

LIBRARIES = "nytt-study torch ray optuna mlflow numpy scipy av pesq pyroomacoustics"


def new_run_name() -> str:
    """Names sort by time."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + uuid.uuid4().hex[:3]


def versions() -> dict[str, str]:
    return versions_of(LIBRARIES.split()) | {"python": platform.python_version()}


def source_commit() -> str | None:
    """Of this package's source, whether that is a checkout or was installed from one."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    origin = json.loads(distribution("nytt-study").read_text("direct_url.json") or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit
