"""Tell that files are as they were without reading them, since a plan asks thousands of times."""

from collections.abc import Iterable
from pathlib import Path

Stamps = tuple[tuple[Path, int, int], ...]


def stamps_of(files: Iterable[Path]) -> Stamps:
    """Each file that exists, with its size and the time when it last changed."""
    stats = ((file, file.stat()) for file in files if file.is_file())
    return tuple((file, stat.st_size, stat.st_ctime_ns) for file, stat in stats)
