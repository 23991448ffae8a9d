"""The one rule for all that commands write: replace only a file that we made from the same source.

Each output folder has a manifest, `.nytt-made`. A line is added to it before its file appears, so
a file whose content has no line was put there, or changed, by the user.
"""

import fcntl
import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from study.atomic import draft
from study.console import say
from study.digests import digest_file, digest_json
from study.errors import BadInput

MANIFEST = ".nytt-made"
REPLACED = ".nytt-replaced"


@dataclass(frozen=True)
class Origin:
    """What a file is made from, and how."""

    source: str  # a path, or a study's name
    content: str = ""  # a digest of the source, where it is one file
    process: str = ""  # a digest of whatever else decides the output


class Line(NamedTuple):
    """Releases up to 0.2.1 wrote only the first two fields."""

    output: str  # a digest of its content
    process: str
    source: str = ""  # a digest, since the folder may be passed on
    content: str = ""
    name: str = ""


class OutputFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._lines: dict[str, list[Line]] = defaultdict(list)
        self._read_to = 0
        self._refresh()

    def _refresh(self) -> None:
        """Take in the lines that this or another command has added."""
        with (
            suppress(FileNotFoundError, NotADirectoryError),
            (self.folder / MANIFEST).open("rb") as file,
        ):
            file.seek(self._read_to)
            for text in file:
                with suppress(ValueError, TypeError):  # a line that was cut off
                    line = Line(*json.loads(text))
                    self._lines[line.output].append(line)
                    self._read_to = file.tell()

    def _lines_of(self, path: Path) -> list[Line]:
        return self._lines.get(digest_file(path), []) if path.is_file() else []

    def has_made(self, path: Path) -> bool:
        return bool(self._lines) and bool(self._lines_of(path))

    def is_current(self, path: Path, origin: Origin) -> bool:
        """Whether making the file again would change nothing."""
        made = {(line.content, line.process) for line in self._lines_of(path)}
        return (origin.content, origin.process) in made

    def check(self, path: Path, origin: Origin) -> None:
        """Refuse a file that may not, or cannot, be written."""
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise BadInput(f"{path}: cannot be written, since {folder} is not a folder")
        if not os.access(folder, os.W_OK):
            raise BadInput(f"{path}: cannot be written, since {folder} is read-only")
        self._is_expendable(path, origin)

    def _is_expendable(self, path: Path, origin: Origin) -> bool:
        """False for our own file that cannot be made again. Any other file there is refused."""
        if not os.path.lexists(path):
            return True
        source = digest_json(origin.source)
        if not (lines := self._lines_of(path)):
            raise BadInput(
                f"{path}: exists, and was not made by this command or has been changed since; "
                "move it away, or write elsewhere"
            )
        if any(
            line.content == origin.content and (origin.content or line.source == source)
            for line in lines
        ):
            return True
        if any(line.source in (source, "") for line in lines):
            return False
        raise BadInput(
            f"{path}: exists, and was made from another source than {origin.source}; "
            "move it away, or write elsewhere"
        )

    def commit(self, temporary: Path, path: Path, origin: Origin) -> None:
        """Give a finished file its name."""
        output = digest_file(temporary)
        with self._lock, (self.folder / MANIFEST).open("a") as manifest:
            fcntl.flock(manifest, fcntl.LOCK_EX)  # against other commands, until it is closed
            self._refresh()
            if not self._is_expendable(path, origin):
                self._set_aside(path, output)
            self.record(path, output, origin)
            temporary.replace(path)

    def _set_aside(self, path: Path, successor: str) -> None:
        """The source may have been edited, or may be another day's take on the same memory card."""
        if (digest := digest_file(path)) != successor:
            kept = self.folder / REPLACED / digest[:8] / path.name
            kept.parent.mkdir(parents=True, exist_ok=True)
            path.replace(kept)
            say(f"{path}: its source may have changed, so the earlier output is kept as {kept}")

    def record(self, path: Path, output: str, origin: Origin) -> None:
        name = path.relative_to(self.folder).as_posix()
        line = Line(output, origin.process, digest_json(origin.source), origin.content, name)
        if line not in self._lines[output]:
            self._lines[output].append(line)
            with (self.folder / MANIFEST).open("a") as file:
                file.write(f"\n{json.dumps(line)}")

    def write(self, path: Path, data: bytes, origin: Origin) -> None:
        with draft(path, data) as temporary:
            self.commit(temporary, path, origin)

    def remove_others(self, kept: Iterable[Path], origin: Origin) -> None:
        """Remove the files that were once made from this source, and no longer are."""
        source = digest_json(origin.source)
        lines = (line for same in self._lines.values() for line in same if line.source == source)
        for path in {self.folder / line.name for line in lines} - set(kept):
            inside = path.resolve().is_relative_to(self.folder.resolve())
            if inside and any(line.source == source for line in self._lines_of(path)):
                path.unlink()


def our_outputs(paths: Iterable[Path], root: Path) -> Iterator[Path]:
    """Those of the files below a folder that a command wrote."""
    folders: dict[Path, OutputFolder] = {}
    for path in paths:
        above = [parent for parent in path.parents if parent.is_relative_to(root)]
        folders |= {parent: OutputFolder(parent) for parent in above if parent not in folders}
        if any(folders[parent].has_made(path) for parent in above):
            yield path
