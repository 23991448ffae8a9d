"""A range of a file's bytes, as a file of its own for a decoder to read."""

import io
from typing import Any, BinaryIO


class Window(io.RawIOBase):
    """`head`, and then the bytes of `file` from `start` to `stop`."""

    def __init__(self, file: BinaryIO, start: int, stop: int, head: bytes = b"") -> None:
        self._file = file
        self._head = head
        self._shift = start - len(head)
        self._size = len(head) + stop - start
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = max(0, min(len(buffer), self._size - self._position))
        data = self._head[self._position : self._position + count]
        if len(data) < count:
            data += read_at(self._file, self._shift + self._position + len(data), count - len(data))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def size_of(file: BinaryIO) -> int:
    return file.seek(0, io.SEEK_END)
