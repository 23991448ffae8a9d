"""MLflow, as a view of the store. Nothing here can lose or change a result."""

import os
from pathlib import Path

SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # its job workers take gigabytes
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def tracking_uri(out: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{out / 'mlflow.db'}"


def environment() -> dict[str, str]:
    """For a process that loads MLflow."""
    return {**SETTINGS, **os.environ}
