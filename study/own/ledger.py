"""Which files in an output folder are ours, and what each was made from."""

import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

from study.store.files import digest_file

NAME = ".nytt-made"


class Ledger:
    """A line is added before its file appears, so a file without one was put there by the user."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / NAME, threading.Lock()
        self._made: dict[str, set[str]] = {}  # the sources of each content
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that was cut off
                    content, source = json.loads(line)
                    self._made.setdefault(content, set()).add(source)

    def state(self, output: Path, source: str) -> Literal["absent", "current", "stale", "foreign"]:
        if not output.exists():
            return "absent"
        if not (sources := output.is_file() and self._made.get(digest_file(output))):
            return "foreign"
        return "current" if source in sources else "stale"

    def record(self, draft: Path, source: str) -> None:
        line = json.dumps([digest_file(draft), source])
        with self._lock, self._path.open("a") as file:
            file.write(f"\n{line}")
