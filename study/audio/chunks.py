"""Find the samples and the metadata in WAV, RF64, W64, AIFF and CAF files.

Recorders that lose power, pipes and files past 4 GiB all leave a wrong size on the chunk of
samples. So that size is believed only if whole chunks, or nothing, lie between it and the end.
"""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO, Literal

from study.audio import id3
from study.audio.faults import Joined, Truncated
from study.audio.window import read_at, size_of

WRAP = 1 << 32
SEARCHED_BYTES = 1 << 22  # at the end of a file, for chunks that follow samples of unknown size
FILL_BYTES = 1 << 12  # some recorders fill the last block of a file with zeros
NAME = re.compile(rb"[A-Za-z_(][ -~]{3}")
# Chunks that are believed by name, where the samples are said to end, even if they are damaged.
USUAL_NAMES = {b"LIST", b"id3 ", b"ID3 ", b"cue ", b"bext", b"iXML", b"guan", b"smpl", b"JUNK"}
DS64 = struct.Struct("<QQQI")  # RF64's sizes: of the file, of the samples, in frames, of a table


@dataclass(frozen=True)
class Dialect:
    """How a format lays out its chunks."""

    first: int  # the offset of the first chunk
    order: Literal["little", "big"]
    samples: bytes = b"data"
    name_bytes: int = 4
    size_bytes: int = 4
    align: int = 2
    overhead: int = 0  # what a size counts besides the chunk's body
    has_total: bool = True  # whether the file opens as one chunk that holds the rest

    @property
    def header_bytes(self) -> int:
        return self.name_bytes + self.size_bytes

    def header(self, name: bytes, size: int) -> bytes:
        """A size too large for its field is all ones, as in RF64."""
        most = 256**self.size_bytes - 1
        return name + min(size + self.overhead, most).to_bytes(self.size_bytes, self.order)

    def padding(self, size: int) -> bytes:
        return bytes(-size % self.align)

    def pack(self, name: bytes, body: bytes) -> bytes:
        return self.header(name, len(body)) + body + self.padding(len(body))


WAV = Dialect(12, "little")
RIFX = Dialect(12, "big")
AIFF = Dialect(12, "big", samples=b"SSND")
W64 = Dialect(40, "little", name_bytes=16, size_bytes=8, align=8, overhead=24)
CAF = Dialect(8, "big", size_bytes=8, align=1, has_total=False)


@dataclass(frozen=True)
class Chunk:
    name: bytes  # in W64, a GUID that begins with the usual four letters
    start: int  # of its body
    size: int

    @property
    def stop(self) -> int:
        return self.start + self.size

    def body(self, file: BinaryIO) -> bytes:
        return read_at(file, self.start, self.size)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    origin: int  # where the format begins, after any ID3 tag
    before: list[Chunk]
    samples: Chunk  # with its real size
    after: list[Chunk]
    stated_size: int  # of the samples

    def find(self, name: bytes) -> Chunk | None:
        return next((c for c in self.before + self.after if c.name[:4] == name), None)


def dialect_of(head: bytes) -> Dialect | None:
    if head[8:12] == b"WAVE":
        return {b"RIFF": WAV, b"RF64": WAV, b"BW64": WAV, b"RIFX": RIFX}.get(head[:4])
    if head[:4] == b"FORM" and head[8:12] in (b"AIFF", b"AIFC"):
        return AIFF
    return {b"riff": W64, b"caff": CAF}.get(head[:4])


def is_placeholder(size: int) -> bool:
    """Whether a size is what a program writes to a pipe, when it cannot know the real one.

    Those are at or just under 2 GiB or 4 GiB, the 0x7F000000 of SoX's AIFF, or the top of 64 bits.
    """
    limits = (0x7F000000 + 8, WRAP // 2 + 8, WRAP)
    return size >= 1 << 62 or any(0 <= limit - size <= 0x10008 for limit in limits)


def read_layout(file: BinaryIO, dialect: Dialect, origin: int = 0) -> Layout:
    end = size_of(file)
    before = []
    for chunk in _walk(file, dialect, origin + dialect.first, end):
        if chunk.name[:4] == dialect.samples:
            break
        before.append(chunk)
    else:
        raise Truncated("it ends before its samples begin")
    opening = _chunk_at(file, dialect, origin)
    total = opening.stop if dialect.has_total else None
    if before and before[0].name == b"ds64" and before[0].size >= DS64.size:
        total_size, size, _, _ = DS64.unpack(read_at(file, before[0].start, DS64.size).ljust(28))
        total = opening.start + total_size
        chunk = replace(chunk, size=size)
    # Some programs count the opening header in the total.
    complete = total in (end, end + dialect.header_bytes)
    stop, after = _real_end(file, dialect, chunk, complete, _size_step(file, dialect, before))
    samples = replace(chunk, size=stop - chunk.start)
    return Layout(dialect, origin, before, samples, after, chunk.size)


def _size_step(file: BinaryIO, dialect: Dialect, before: list[Chunk]) -> int:
    """A number that divides the size of whole frames, to tell their last bytes from padding."""
    for chunk in before:
        if chunk.name[:4] == b"fmt ":
            frame_bytes = int.from_bytes(read_at(file, chunk.start + 12, 2), dialect.order)
            return math.gcd(frame_bytes, dialect.align)
        if chunk.name == b"COMM":
            channels = int.from_bytes(read_at(file, chunk.start, 2))
            sample_bytes = math.ceil(int.from_bytes(read_at(file, chunk.start + 6, 2)) / 8)
            return math.gcd(channels * sample_bytes, dialect.align)
    return 1


def _real_end(
    file: BinaryIO, dialect: Dialect, samples: Chunk, complete: bool, size_step: int
) -> tuple[int, list[Chunk]]:
    """Where the samples end, and the chunks after them."""
    end = size_of(file)
    if samples.stop == end:
        return end, []
    if samples.stop > end and not complete and not is_placeholder(samples.size):
        raise Truncated(f"{samples.stop - end} bytes of its samples are missing")
    untagged = id3.trailer_start(file)
    # Largest first, as a size of 32 bits may have wrapped.
    for stop in reversed(range(max(samples.start, samples.stop), end + 1, WRAP)):
        size = stop - samples.start
        padding = b"" if size % size_step else dialect.padding(size)
        # Not every program pads an odd size.
        for following in (stop + len(padding), stop):
            if dialect_of(read_at(file, following, 12)):
                raise Joined
            if following > stop and following == end and any(read_at(file, stop, len(padding))):
                continue
            if id3.skip(file, following) in (end, untagged):
                return stop, []
            if after := _chunks_to_end(file, dialect, following, untagged, FILL_BYTES):
                if any(chunk.name == b"RIFF" for chunk in after):
                    raise Joined
                return stop, after
            if read_at(file, following, 4) in USUAL_NAMES:
                return stop, [c for c in _walk(file, dialect, following, end) if c.stop <= end]
    searched_from = max(samples.start, untagged - SEARCHED_BYTES)
    tail = read_at(file, searched_from, max(0, untagged - searched_from))
    # A name, and a size whose top byte is zero.
    gap = dialect.header_bytes - 5 if dialect.order == "little" else 0
    for match in re.finditer(rb"(?s)(?=%s.{%d}\0)" % (NAME.pattern, gap), tail):
        stop = searched_from + match.start()
        after = _chunks_to_end(file, dialect, stop, untagged, 0)
        if after and after[0].size:
            return stop, after
    return max(samples.start, untagged), []


def _chunks_to_end(
    file: BinaryIO, dialect: Dialect, offset: int, end: int, fill_bytes: int
) -> list[Chunk]:
    """The chunks that fill the file from an offset on, or none if it holds anything else.

    Up to `fill_bytes` of zeros may follow them.
    """
    found = []
    for chunk in _walk(file, dialect, offset, end):
        if chunk.stop > end or not NAME.match(chunk.name):
            return []
        found.append(chunk)
    rest = end - found[-1].stop if found else 0
    filled = rest <= fill_bytes and not any(read_at(file, end - rest, rest))
    return found if rest < dialect.align or filled else []


def _walk(file: BinaryIO, dialect: Dialect, offset: int, end: int) -> Iterator[Chunk]:
    while offset + dialect.header_bytes <= end:
        chunk = _chunk_at(file, dialect, offset)
        if not any(chunk.name):
            return
        yield chunk
        offset = chunk.stop + len(dialect.padding(chunk.size))


def _chunk_at(file: BinaryIO, dialect: Dialect, offset: int) -> Chunk:
    header = read_at(file, offset, dialect.header_bytes)
    size = int.from_bytes(header[dialect.name_bytes :], dialect.order) - dialect.overhead
    return Chunk(header[: dialect.name_bytes], offset + dialect.header_bytes, max(0, size))


def head(
    dialect: Dialect, opening: bytes, before: bytes, samples: Chunk, after_bytes: int, frames: int
) -> bytes:
    """All of a file up to its samples. A WAV file becomes RF64 if it is too large for RIFF.

    `opening` is what precedes the first chunk, and `before` is the packed chunks.
    """
    samples_header = dialect.header(samples.name, samples.size)
    if not dialect.has_total:
        return opening + before + samples_header
    name = opening[: dialect.name_bytes]
    form = opening[dialect.header_bytes :]
    total = len(form + before + samples_header) + samples.size + after_bytes
    if dialect is WAV and (total >= WRAP or name != b"RIFF"):
        total += dialect.header_bytes + DS64.size
        sizes = dialect.pack(b"ds64", DS64.pack(total, samples.size, frames, 0))
        name = b"RF64" if name == b"RIFF" else name
        return dialect.header(name, WRAP) + form + sizes + before + dialect.header(b"data", WRAP)
    return dialect.header(name, total) + form + before + samples_header
