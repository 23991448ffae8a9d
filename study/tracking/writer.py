"""The process that alone writes to MLflow. `logger` starts it and describes what it is sent."""

import json
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient

from study.plan.record import Record
from study.store import Store
from study.tracking import tracking_uri
from study.tracking.runs import RunLog


def serve(store: Store, out: Path) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / ".mlflow.lock")  # two drivers would each create the same runs
    connect = cache(lambda: MlflowClient(tracking_uri(out)))

    def answer(text: str) -> None:
        print(text, file=answers, flush=True)

    with suppress(Exception), lock:
        connect()  # a new database takes seconds to create, so do not leave it to the end
    for line in sys.stdin:
        request = json.loads((path := Path(line.rstrip("\n"))).read_bytes())
        path.unlink()
        try:
            with lock:
                record = Record.model_validate(request["record"])
                log = RunLog(connect(), record, store, out, lambda: answer("."))
                page = log.write(path.with_name("report") if request["report"] else None)
            answer(f"ok {page}")
        except Exception as error:
            # Only the kind of error: its text may hold a URL or a header with a credential.
            answer(f"{type(error).__name__} {getattr(error, 'error_code', '')}".strip())


if __name__ == "__main__":
    serve(Store(sys.argv[1]), Path(sys.argv[2]))
