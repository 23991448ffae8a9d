"""Split a compressed file into the streams that were joined in it, and see whether it is cut off.

FFmpeg does neither: it decodes what is left of a file without an error, and takes the headers of a
second stream for audio or for damage.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import BinaryIO

from study.audio import chunks, id3
from study.audio.faults import Fault, Joined, Truncated
from study.audio.window import read_at, size_of

OGG_HEADER_BYTES = 27
OGG_FIRST_PAGE = 2
OGG_LAST_PAGE = 4
UNBOUNDED = 1 << 62  # stands for a position that runs backwards, and so is no length
SEARCH_BYTES = 1 << 20
FLAC_START = b"fLaC\0\0\0\x22"
MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide")
MPEG_SYNC = re.compile(rb"(?s)ID3[\2-\4]|\xff(?=[\xe2-\xff])")
MPEG_RATES = (44100, 48000, 32000)
# In kb/s, by whether it is MPEG-1, and by layer.
MPEG_BIT_RATES = {
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
XING = re.compile(rb"(?s)\xff.{5}(?:\0{7}|\0{15}|\0{30})(?:Xing|Info)\0\0\0(.)(.{4})")
XING_BYTES = 48
XING_FIELD_BYTES = (4, 4, 100, 4)  # each is there if its flag is set


@dataclass(frozen=True)
class Part:
    """The bytes of one stream."""

    start: int
    stop: int
    demuxer: str | None = None  # FFmpeg's name for it, if the format is known
    frames: int | None = None  # before the encoder's padding, where FFmpeg misjudges that


def split(file: BinaryIO, suffix: str) -> list[Part]:
    origin = id3.skip(file)
    head = read_at(file, origin, 12)
    if head.startswith(b"OggS"):
        return list(_ogg_links(file, origin))
    if head.startswith(b"fLaC"):
        return _flac_streams(file, origin)
    if head[4:8] in MP4_FIRST_BOXES:
        _check_mp4(file)
    elif head[8:] == b"AVI ":
        size = int.from_bytes(head[4:8], "little")
        if 8 + size > size_of(file) and not chunks.is_placeholder(size):
            raise Truncated(f"{8 + size - size_of(file)} bytes are missing")
    elif head.startswith(b"\x1a\x45\xdf\xa3"):
        _check_matroska(file)
    elif _mpeg_frame_bytes(head[:3]) or (suffix == ".mp3" and (origin or not any(head))):
        return list(_mpeg_runs(file)) or [Part(0, size_of(file))]
    return [Part(0, size_of(file))]


def boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and stop of each MP4 box in a range."""
    while start + 8 <= end:
        header = read_at(file, start, 16)
        size = int.from_bytes(header[:4])
        size = {0: end - start, 1: int.from_bytes(header[8:])}.get(size, size)
        if size < 8:
            return
        yield header[4:8], start, start + size
        start += size


def _check_mp4(file: BinaryIO) -> None:
    found = list(boxes(file, 0, size_of(file)))
    if [name for name, _, _ in found].count(b"moov") > 1:
        raise Joined
    # Other names do not count, as phones append data of their own.
    if any(name in (b"moov", b"moof", b"mdat") and stop > size_of(file) for name, _, stop in found):
        raise Truncated("it ends inside an MP4 box")


def _flac_streams(file: BinaryIO, origin: int) -> list[Part]:
    starts = [origin]
    for offset in range(origin + 1, size_of(file), SEARCH_BYTES):
        block = read_at(file, offset, SEARCH_BYTES + len(FLAC_START) - 1)
        starts += [offset + match.start() for match in re.finditer(FLAC_START, block)]
    return [Part(*bounds, "flac") for bounds in pairwise([*starts, id3.trailer_start(file)])]


def _check_matroska(file: BinaryIO) -> None:
    offset = 0
    for _ in ("header", "segment"):
        field = read_at(file, offset + 4, 8)
        if not field:
            raise Truncated("it ends inside its header")
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1  # as browsers and pipes write it
        size = int.from_bytes(field[:width]) & unknown
        if size == unknown:
            return
        offset += 4 + width + size
    if offset > size_of(file):
        raise Truncated(f"{offset - size_of(file)} bytes are missing")
    if read_at(file, offset, 4) == read_at(file, 0, 4):
        raise Joined


def _ogg_links(file: BinaryIO, start: int) -> Iterator[Part]:
    """A link of a chain begins with the first pages of its streams."""
    end = id3.trailer_start(file)
    offset = start
    flags = OGG_FIRST_PAGE
    position = 0
    reached = 0
    while offset < end:
        header = read_at(file, offset, OGG_HEADER_BYTES)
        if len(header) < OGG_HEADER_BYTES or not header.startswith(b"OggS"):
            rest = read_at(file, offset, SEARCH_BYTES)
            if b"OggS" in rest[1:]:
                raise Fault(f"the file is damaged at byte {offset}")
            break
        if header[5] & OGG_FIRST_PAGE and not flags & OGG_FIRST_PAGE:
            yield _ogg_link(file, start, offset, position)
            start = offset
            reached = 0
        sizes = read_at(file, offset + OGG_HEADER_BYTES, header[26])
        flags = header[5]
        stated = int.from_bytes(header[6:14], "little", signed=True)  # -1 where no packet ends
        position = stated if stated >= reached else UNBOUNDED
        reached = max(0, stated)
        offset += OGG_HEADER_BYTES + header[26] + sum(sizes)
    if offset > size_of(file) or not flags & OGG_LAST_PAGE:
        raise Truncated("its last Ogg page is missing")
    yield _ogg_link(file, start, offset, position)


def _ogg_link(file: BinaryIO, start: int, stop: int, last_position: int) -> Part:
    """The last page of Vorbis states its length, unless other streams are interleaved with it."""
    head = read_at(file, start, 64)
    first_packet = OGG_HEADER_BYTES + 1
    second_flags = first_packet + 30 + 5
    vorbis = head.startswith(b"\1vorbis", first_packet) and head[second_flags:] == b"\0"
    return Part(start, stop, "ogg", last_position if vorbis or last_position == UNBOUNDED else None)


@lru_cache(maxsize=1024)
def _mpeg_frame_bytes(header: bytes) -> int:
    """The size of the MP2 or MP3 frame that begins with these 3 bytes, or 0 if none does."""
    if len(header) < 3 or header[0] != 0xFF or header[1] < 0xE0:
        return 0
    version = header[1] >> 3 & 3
    layer = 4 - (header[1] >> 1 & 3)
    bit_rate_index = header[2] >> 4
    rate_index = header[2] >> 2 & 3
    if version == 1 or layer not in (2, 3) or bit_rate_index in (0, 15) or rate_index == 3:
        return 0
    rate = MPEG_RATES[rate_index] // {3: 1, 2: 2, 0: 4}[version]
    samples = 576 if layer == 3 and version != 3 else 1152
    bit_rate = 1000 * MPEG_BIT_RATES[version == 3, layer][bit_rate_index - 1]
    return samples * bit_rate // (8 * rate) + (header[2] >> 1 & 1)


def _mpeg_runs(file: BinaryIO) -> Iterator[Part]:
    """Each run of frames, up to a tag or to the length header of another stream."""
    end = id3.trailer_start(file)
    offset = 0
    while (start := _next_mpeg_frame(file, offset, end)) < end:
        first = read_at(file, start, XING_BYTES)
        offset = start + _mpeg_frame_bytes(first[:3])
        second = offset
        count = 0
        while offset < end:
            frame = read_at(file, offset, XING_BYTES)
            size = _mpeg_frame_bytes(frame[:3])
            if not size or XING.match(frame):
                break
            offset += size
            count += 1
        if offset > size_of(file):
            raise Truncated("it ends inside an MP3 frame")
        frames = None
        if (xing := XING.match(first)) and xing[1][0] & 1:
            stated = int.from_bytes(xing[2])
            if stated > count + 1:  # some encoders count the header's own frame
                raise Truncated(f"{stated - count} of its MP3 frames are missing or damaged")
            if stated < count:  # FFmpeg would cut out padding where the header puts the end
                start = second
            elif stated == count:
                frames = _gapless_frames(read_at(file, start, second - start), xing)
        yield Part(start, offset, "mp3", frames)


def _gapless_frames(header_frame: bytes, xing: re.Match[bytes]) -> int | None:
    """The length without the delay and the padding that LAME's tag states."""
    fields = sum(size for bit, size in enumerate(XING_FIELD_BYTES) if xing[1][0] >> bit & 1)
    tag = header_frame[xing.end(1) + fields :]
    if not tag.startswith((b"LAME", b"Lavf", b"Lavc")):
        return None
    delay, padding = divmod(int.from_bytes(tag[21:24]), 1 << 12)
    samples = 1152 if header_frame[1] >> 3 & 3 == 3 else 576
    return max(0, int.from_bytes(xing[2]) * samples - delay - padding)


def _next_mpeg_frame(file: BinaryIO, offset: int, end: int) -> int:
    """Two bytes of sync also occur by chance, so three frames must follow one another."""
    while offset < end:
        block = read_at(file, offset, 4096)
        match = MPEG_SYNC.search(block)
        if not match:
            offset += max(1, len(block) - 3)
            continue
        offset += match.start()
        following = offset
        for _ in range(3):
            size = _mpeg_frame_bytes(read_at(file, following, 3))
            if not size:
                break
            following += size
            if following == end:
                return offset
        else:
            return offset
        offset = max(offset + 1, id3.skip(file, offset))
    return end
