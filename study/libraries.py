"""The versions of installed libraries, for keys and records."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

_version = cache(version)


def versions_of(names: Iterable[str]) -> dict[str, str]:
    return {name: _version(name) for name in names}
