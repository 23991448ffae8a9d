"""Keep MLflow up to date from a process of its own, so that a study never waits for it."""

import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from study import janitor
from study.console import say
from study.plan.record import Record
from study.store import Store
from study.tracking import environment

EVERY_S, PATIENCE_S = 60, 45


class Logger:
    """Sends the writer the path of a request. It answers `.` as it works, then how it went.

    That is `ok` and the page of MLflow's UI that shows the record, or else a fault.
    """

    def __init__(self, store: Store, out: Path) -> None:
        self._held = ExitStack()
        self._request = self._held.enter_context(janitor.scratch_folder("mlflow"))
        self._writer = subprocess.Popen(
            [sys.executable, "-m", "study.tracking.writer", store.uri, str(out)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # MLflow's own logs can show a server's password
            env=environment(),
            text=True,
        )
        self._answers: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._sent, self._unanswered, self._last = 0, 0, time.monotonic()

    def _listen(self) -> None:
        for line in self._writer.stdout or []:
            self._answers.put(line.strip())
        self._answers.put("its writer stopped")

    def send(self, record: Record, files: dict[str, bytes] | None = None) -> None:
        """Ask for a record's finished trainings to be logged, and with `files`, its report."""
        self._sent, self._unanswered, self._last = (
            self._sent + 1,
            self._unanswered + 1,
            time.monotonic(),
        )
        with suppress(OSError):  # `wait` reports a writer that has not answered
            # Copies, since another run of the study may be writing its report just now.
            for name, data in (files or {}).items():
                (copy := self._request / "report" / name).parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(data)
            path = self._request / f"{self._sent}.json"
            path.write_text(
                json.dumps({"record": record.model_dump(mode="json"), "report": files is not None})
            )
            print(path, file=self._writer.stdin, flush=True)

    def offer(self, record: Callable[[], Record]) -> None:
        """Send the run so far, if it is time and the writer is free."""
        while not self._answers.empty():
            self._unanswered -= self._answers.get() != "."
        if self._unanswered <= 0 and time.monotonic() - self._last > EVERY_S:
            self.send(record())

    def wait(self) -> str | None:
        """Gives the page that shows what was last sent, if that was logged."""
        answer = "ok"
        try:
            while self._unanswered > 0 and answer != "its writer stopped":
                answer = self._answers.get(timeout=PATIENCE_S)
                self._unanswered -= answer != "."
        except queue.Empty:
            answer = f"no answer in {PATIENCE_S} s"
        outcome, _, page = answer.partition(" ")
        if outcome == "ok":
            return page or None
        say(f"MLflow was not updated ({answer}). No result is lost: the next run fills it in.")
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.kill()
        self._writer.wait()
        with suppress(OSError):
            if self._writer.stdin:
                self._writer.stdin.close()
        self._held.close()
