"""Digests of bytes, files and JSON values."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash


def digest_bytes(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def digest_file(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def digest_unchanged(path: Path) -> str:
    """A file's digest. A large file is read again only once it has changed."""
    stat = path.stat()
    return _digest_at(path, stat.st_ctime_ns) if stat.st_size > 1 << 20 else digest_file(path)


@lru_cache(maxsize=4096)
def _digest_at(path: Path, changed_ns: int) -> str:
    return digest_file(path)


def digest_json(value: Any) -> str:
    """A short name for a JSON value, whatever the order of its keys."""
    return digest_bytes(json.dumps(value, sort_keys=True, allow_nan=False).encode())[:20]
