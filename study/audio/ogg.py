"""Read and replace the comments of an Ogg Vorbis or Opus file."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from study.audio import id3, tags

# "OggS" and a version, flags, position, stream, page number, checksum, and the count of segments.
PAGE = struct.Struct("<5sBqIIIB")
CONTINUED = 1
FULL_SEGMENT = 255
VORBIS_COMMENTS = b"\3vorbis"
OPUS_COMMENTS = b"OpusTags"
BIT_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def copy_comments(source: BinaryIO, encoded: BinaryIO, out: BinaryIO) -> None:
    source.seek(id3.skip(source))
    pages = _pages(source)
    next(pages)
    packet = _packets(pages, 1)[0]
    comments = packet.removeprefix(VORBIS_COMMENTS).removeprefix(OPUS_COMMENTS)
    write_with_comments(encoded, tags.fresh_comments(comments), out)


def write_with_comments(encoded: BinaryIO, comments: bytes, out: BinaryIO) -> None:
    encoded.seek(0)
    pages = _pages(encoded)
    first = next(pages)
    if first[2][0].startswith(b"OpusHead"):
        _packets(pages, 1)
        headers = [OPUS_COMMENTS + comments]
    else:
        codebooks = _packets(pages, 2)[1]
        headers = [VORBIS_COMMENTS + comments + b"\1", codebooks]
    header_pages = [page for packet in headers for page in _paged(packet)]
    number = 0
    for group in ([first], header_pages, pages):
        for flags, position, segments in group:
            out.write(_pack_page(flags, position, number, segments))
            number += 1


Page = tuple[int, int, list[bytes]]  # flags, position and segments


def _pages(file: BinaryIO) -> Iterator[Page]:
    while len(header := file.read(PAGE.size)) == PAGE.size:
        _, flags, position, _, _, _, count = PAGE.unpack(header)
        yield flags, position, [file.read(size) for size in file.read(count)]


def _packets(pages: Iterator[Page], count: int) -> list[bytes]:
    """At least so many packets, taking whole pages."""
    packets = []
    pending = []
    for _, _, segments in pages:
        for segment in segments:
            pending.append(segment)
            if len(segment) < FULL_SEGMENT:
                packets.append(b"".join(pending))
                pending = []
        if len(packets) >= count:
            break
    return packets


def _paged(packet: bytes) -> Iterator[Page]:
    segments = [packet[at : at + FULL_SEGMENT] for at in range(0, len(packet) + 1, FULL_SEGMENT)]
    for start in range(0, len(segments), 255):
        ends_here = start + 255 >= len(segments)
        yield CONTINUED if start else 0, 0 if ends_here else -1, segments[start : start + 255]


def _pack_page(flags: int, position: int, number: int, segments: list[bytes]) -> bytes:
    body = bytes(map(len, segments)) + b"".join(segments)
    stream = zlib.crc32(b"nytt")  # not random, so that the same input gives the same bytes
    unchecked = PAGE.pack(b"OggS\0", flags, position, stream, number, 0, len(segments)) + body
    # Ogg's CRC is zlib's with the bits in the other order, and with no inversions.
    reflected = zlib.crc32(unchecked.translate(BIT_REVERSED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    checksum = int(f"{reflected:032b}"[::-1], 2)
    return PAGE.pack(b"OggS\0", flags, position, stream, number, checksum, len(segments)) + body
