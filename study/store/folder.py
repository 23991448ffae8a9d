"""A store in a local or shared folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from study.atomic import draft, write_atomically
from study.paths import expand_home
from study.store.backend import Entry


class Folder:
    check_below_bytes = 32 << 20

    def __init__(self, root: Path) -> None:
        self._root = expand_home(root).absolute()
        self.uri = str(self._root)

    def read(self, name: str) -> bytes:
        return (self._root / name).read_bytes()

    def write(self, name: str, data: bytes) -> None:
        write_atomically(self._root / name, data)

    def create(self, name: str, data: bytes) -> bool:
        # Unlike a rename, a link fails if its name is taken, and it does so on NFS too.
        with draft(self._root / name, data) as temporary, suppress(FileExistsError):
            os.link(temporary, self._root / name)
            return True
        return False

    def list(self, folder: str) -> dict[str, Entry]:
        top, found = self._root / folder, {}
        for parent, _, names in os.walk(top):
            for path in (Path(parent, name) for name in names if not name.startswith(".")):
                with suppress(FileNotFoundError):
                    stat = path.stat()
                    found[path.relative_to(top).as_posix()] = Entry(stat.st_size, stat.st_mtime)
        return found

    def remove(self, name: str) -> None:
        path = self._root / name
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

    @contextmanager
    def writing(self, folder: str) -> Iterator[Path]:
        (self._root / folder).mkdir(parents=True, exist_ok=True)
        yield self._root / folder

    @contextmanager
    def reading(self, folder: str, refresh: bool = False) -> Iterator[Path]:
        yield self._root / folder

    def free_bytes(self) -> float:
        return shutil.disk_usage(
            next(p for p in (self._root, *self._root.parents) if p.exists())
        ).free
