"""MLflow, as a view of the store. Nothing here can lose or change a result."""

import os
import shlex
from pathlib import Path

PORT = 5000
SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # its job workers take gigabytes
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def tracking_uri(out: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{out / 'mlflow.db'}"


def server_address(uri: str) -> str | None:
    """Of a tracking server, without the parts of its URI that can hold credentials."""
    scheme, _, rest = uri.partition("://")
    if scheme not in ("http", "https"):
        return None
    place = rest.rpartition("@")[2].partition("?")[0].partition("#")[0]
    return f"{scheme}://{place.rstrip('/')}"


def directions(out: Path, page: str) -> str:
    """How to get to a page of MLflow's UI."""
    if server := server_address(tracking_uri(out)):
        return f"MLflow: {server}/{page}"
    command = shlex.join(["nytt", "ui", "--out", str(out)])
    return f"MLflow: start `{command}`, and open http://127.0.0.1:{PORT}/{page}"


def environment() -> dict[str, str]:
    """For a process that loads MLflow."""
    return {**SETTINGS, **os.environ}
