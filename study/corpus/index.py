"""Check audio files, remembering those found good."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from study.atomic import write_atomically
from study.digests import digest_bytes, digest_file
from study.errors import BadInput

VERSION = 3  # of what is measured: raising it makes every file be decoded again
MAX_SHOWN = 20
Facts = dict[Path, list[Any]]  # each file's digest, then whatever was measured


def _stamp(path: Path) -> list[Any]:
    """What changes whenever a file does."""
    status = path.stat()
    return [str(path), status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


def inspect(
    paths: Iterable[Path],
    cache: Path,
    measure: Callable[[Path], list[Any]],
    asked: Mapping[Path, Any] | None = None,
) -> tuple[Facts, list[str]]:
    """The facts of the good files, and a message for each bad one.

    A file is decoded once. After that it is known by its stamp and by what is `asked` of it, such
    as its segments, so a rerun on a large corpus reads no audio. A path in `asked` is stamped too.
    """
    try:
        known = json.loads(cache.read_bytes())
    except (OSError, ValueError):
        known = {}
    stamps, faults = {}, {}
    for path in (paths := list(dict.fromkeys(paths))):
        try:
            question = json.dumps([VERSION, path, (asked or {}).get(path)], default=_stamp)
            stamps[path] = digest_bytes(question.encode())
        except OSError as error:
            faults[path] = f"{error.filename}: {error.strerror}"
    good = {key: known[key] for key in stamps.values() if key in known}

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
        list(pool.map(check, [path for path, key in stamps.items() if key not in good]))
    finally:
        pool.shutdown(cancel_futures=True)
        if good.keys() != known.keys():  # even after Ctrl-C, since a large corpus takes a while
            write_atomically(cache, json.dumps(good).encode())
    facts = {path: good[key] for path, key in stamps.items() if key in good}
    return facts, [faults[path] for path in paths if path in faults]


def refuse(faults: list[str]) -> None:
    """Names them all in one message."""
    if faults:
        more = [f"and {len(faults) - MAX_SHOWN} more"] if len(faults) > MAX_SHOWN else []
        raise BadInput("\n".join(faults[:MAX_SHOWN] + more))
