"""A node's bounded copy of remote artifacts, shared by its workers."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from study.digests import digest_json
from study.paths import expand_home


class NodeCache:
    """Keeps to its limit by dropping the least recently used folders that nobody holds."""

    def __init__(self) -> None:
        self._root = expand_home(os.environ.get("NYTT_CACHE", "~/.cache/nytt")) / "artifacts"
        self._limit = float(os.environ.get("NYTT_CACHE_GB", 50)) * 1e9

    @contextmanager
    def hold(
        self, name: str, size: int, download: Callable[[Path], None], refresh: bool = False
    ) -> Iterator[Path]:
        """The named folder, downloaded if need be, and safe from eviction inside the block."""
        folder, partial = self._root / digest_json(name), self._root / "partial"
        self._root.mkdir(parents=True, exist_ok=True)
        with FileLock(self._root / "lock"):
            shutil.rmtree(partial, ignore_errors=True)
            if refresh:
                shutil.rmtree(folder, ignore_errors=True)
            self._shrink(self._limit - (0 if folder.exists() else size), keep=folder)
            if not folder.exists():
                partial.mkdir()
                download(partial)
                partial.rename(folder)
            os.utime(folder)
            handle = os.open(folder, os.O_RDONLY)
            fcntl.flock(handle, fcntl.LOCK_SH)  # the system lets go of it if we are killed
        try:
            yield folder
        finally:
            os.close(handle)

    def _shrink(self, room: float, keep: Path) -> None:
        folders = sorted(filter(Path.is_dir, self._root.iterdir()), key=os.path.getmtime)
        sizes = {folder: sum(map(os.path.getsize, folder.iterdir())) for folder in folders}
        used = sum(sizes.values())
        for folder in folders:
            if used <= room or folder == keep:
                continue
            handle = os.open(folder, os.O_RDONLY)
            with suppress(BlockingIOError):
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
                used -= sizes[folder]
            os.close(handle)
