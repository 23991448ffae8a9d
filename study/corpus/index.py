"""Find the audio files in a folder and check each one, remembering those found good."""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from study.audio import files
from study.errors import BadInput
from study.store.files import digest_file, digest_json, write_atomically

# Formats that libsndfile cannot read are listed too: they are refused by name, not left out.
SUFFIXES = {
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au", ".caf"),
    *(".sph", ".nist", ".w64", ".rf64", ".m4a", ".aac", ".wma", ".webm"),
}
MAX_SHOWN = 20


def find_audio(root: Path) -> dict[str, Path]:
    """The audio at or below a path, by relative name. Hidden files and folders are skipped."""
    if not root.exists():
        raise BadInput(f"{root}: no such file or folder")
    if root.is_file():
        return {root.name: root}
    found = {path.relative_to(root).as_posix(): path for path in _walk(root, set())}
    if not found:
        raise BadInput(f"{root}: holds no audio files")
    # Converting in place leaves SA1.WAV.wav beside SA1.WAV.
    return {name: found[name] for name in sorted(found) if name.rsplit(".", 1)[0] not in found}


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _walk(Path(entry), seen)
        elif Path(entry).suffix.lower() in SUFFIXES:
            yield Path(entry)


def inspect(paths: list[Path], cache: Path) -> dict[Path, tuple[str, float]]:
    """Each file's digest and seconds. Names the bad files, all in one message.

    A file is decoded once. After that it is known by its size, inode and times of change, so a
    rerun on a large corpus reads no audio.
    """
    try:
        known = json.loads(cache.read_bytes())
    except (OSError, ValueError):
        known = {}
    good: dict[str, tuple[str, float]] = {}

    def check(path: Path) -> tuple[str, float] | str:
        try:
            s = path.stat()
            stamp = digest_json([str(path), s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns])
            if stamp in known:
                good[stamp] = tuple(known[stamp])
            else:
                samples, rate = files.decode(path)
                good[stamp] = (digest_file(path), len(samples) / rate)
        except OSError as error:
            return f"{path}: {error.strerror}"
        except BadInput as error:
            return str(error)
        return good[stamp]

    pool = ThreadPoolExecutor(min(16, os.cpu_count() or 1))
    try:
        results = dict(zip(paths, pool.map(check, paths), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
    if good.keys() != known.keys():
        write_atomically(cache, json.dumps(good).encode())
    if faults := [result for result in results.values() if isinstance(result, str)]:
        more = [f"and {len(faults) - MAX_SHOWN} more"] if len(faults) > MAX_SHOWN else []
        raise BadInput("\n".join(faults[:MAX_SHOWN] + more))
    return {path: result for path, result in results.items() if not isinstance(result, str)}
