"""A small process that outlives this one, and removes what it leaves if it is killed.

It is told of folders and processes on its stdin, which closes when this process ends.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil


@cache
def _janitor() -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,  # a signal to our whole group must not end it first
    )


def _tell(thing: str | list[float]) -> None:
    with suppress(BrokenPipeError):
        print(json.dumps(thing), file=_janitor().stdin, flush=True)


@contextmanager
def scratch_folder(purpose: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=f"nytt-{purpose}-") as folder:
        _tell(folder)
        yield Path(folder)


@contextmanager
def adopting() -> Iterator[None]:
    """The processes that the block starts end with this one. Ray's agents would linger."""
    _janitor()
    before = set(psutil.Process().children(recursive=True))
    yield
    for process in set(psutil.Process().children(recursive=True)) - before:
        with suppress(psutil.Error):
            _tell([process.pid, process.create_time()])


def _clean_up() -> None:
    things = [json.loads(line) for line in sys.stdin]
    for pid, created in (thing for thing in things if isinstance(thing, list)):
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).create_time() == created:  # ids are reused
                process.kill()
    for folder in (thing for thing in things if isinstance(thing, str)):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean_up()
