"""Check audio files, remembering those found good."""

import json
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from study.audio import files
from study.errors import BadInput
from study.store.files import digest_file, digest_json, write_atomically

MAX_SHOWN = 20
Facts = dict[Path, list[Any]]  # each file's digest, then whatever was measured


def seconds_of(path: Path) -> list[Any]:
    samples, rate = files.decode(path)
    return [len(samples) / rate]


def inspect(
    paths: Iterable[Path], cache: Path, measure: Callable[[Path], list[Any]] = seconds_of
) -> tuple[Facts, list[str]]:
    """The facts of the good files, and a message for each bad one.

    A file is decoded once. After that it is known by its size, inode and times of change, so a
    rerun on a large corpus reads no audio.
    """
    try:
        known = json.loads(cache.read_bytes())
    except (OSError, ValueError):
        known = {}
    stamps, faults = {}, {}
    for path in (paths := list(dict.fromkeys(paths))):
        try:
            s = path.stat()
            stamps[path] = digest_json(
                [str(path), s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns]
            )
        except OSError as error:
            faults[path] = f"{path}: {error.strerror}"
    good = {stamp: known[stamp] for stamp in stamps.values() if stamp in known}

    def check(path: Path) -> None:
        try:
            measured = measure(path)
            good[stamps[path]] = [digest_file(path), *measured]
        except OSError as error:
            faults[path] = f"{path}: {error.strerror}"
        except BadInput as error:
            faults[path] = str(error)

    pool = ThreadPoolExecutor(min(16, os.cpu_count() or 1))
    try:
        list(pool.map(check, [path for path, stamp in stamps.items() if stamp not in good]))
    finally:
        pool.shutdown(cancel_futures=True)
        if good.keys() != known.keys():  # even after Ctrl-C, since a large corpus takes a while
            write_atomically(cache, json.dumps(good).encode())
    facts = {path: good[stamp] for path, stamp in stamps.items() if stamp in good}
    return facts, [faults[path] for path in paths if path in faults]


def refuse(faults: list[str]) -> None:
    """Names them all in one message."""
    if faults:
        more = [f"and {len(faults) - MAX_SHOWN} more"] if len(faults) > MAX_SHOWN else []
        raise BadInput("\n".join(faults[:MAX_SHOWN] + more))
