"""Copy tags byte for byte from a source to its processed version, except those that are now false.

FFmpeg keeps only the tags that it knows, and the library that knows them all is under the GPL.
"""

import io
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from study.audio import framing, id3
from study.audio.window import Window, read_at, size_of

# Names of tags that hold the old samples' loudness, checksum or padding.
STALE = re.compile(
    r"replaygain_|mp3gain_|r128_|itunnorm|itunsmpb|accuraterip|_statistics_"
    r"|(md5|duration|bps|number_of_(frames|bytes))(-|\0|=|$)",
    re.IGNORECASE,
)
STALE_ID3_FRAMES = {b"RVA", b"RVAD", b"RVA2", b"RGAD", b"MLL", b"MLLT", b"ASPI", b"SEEK", b"SIGN"}
STALE_ID3_FRAMES |= {b"TSI", b"TSIZ", b"TLE", b"TLEN"}
FLAC_STREAM_INFO = 0
FLAC_PADDING = 1
FLAC_SEEK_TABLE = 3
FLAC_COMMENTS = 4


def copy_range(source: BinaryIO, start: int, stop: int, out: BinaryIO) -> None:
    window = Window(source, start, stop)
    while block := window.read(1 << 20):
        out.write(block)


def _is_stale(name: bytes) -> bool:
    return bool(STALE.match(name[:40].decode("latin-1")))


def fresh_id3(tag: bytes) -> bytes:
    """An ID3v2 tag. One that is unsynchronised or has an extended header is kept as it is."""
    if len(tag) < id3.HEADER_BYTES or tag[5]:
        return tag
    version = tag[3]
    name_bytes, header_bytes = (3, 6) if version == 2 else (4, 10)
    offset = id3.HEADER_BYTES
    kept = b""
    while re.match(rb"[A-Z][A-Z0-9]{2}", tag[offset : offset + 3]):
        name = tag[offset : offset + name_bytes]
        field = tag[offset + name_bytes : offset + 2 * name_bytes]
        size = id3.from_syncsafe(field) if version == 4 else int.from_bytes(field)
        frame = tag[offset : offset + header_bytes + size]
        # A description follows the encoding, and a comment's language. It may be in UTF-16.
        text = frame[header_bytes + (4 if name.startswith(b"COM") else 1) :][:80]
        described = name.startswith((b"TXX", b"COM"))
        stale = described and _is_stale(text.translate(None, b"\0\xff\xfe"))
        if not stale and name not in STALE_ID3_FRAMES:
            kept += frame
        offset += len(frame)
    kept += tag[offset:]
    return tag[:6] + id3.to_syncsafe(len(kept)) + kept


def fresh_trailer(source: BinaryIO) -> bytes:
    """The APE and ID3v1 tags at the end of a file."""
    trailer = read_at(source, id3.trailer_start(source), size_of(source))
    footer_at = trailer.rfind(b"APETAGEX")
    if footer_at < 0:
        return trailer
    has_header = footer_at > 0 and trailer.startswith(b"APETAGEX")
    offset = id3.APE_FOOTER_BYTES if has_header else 0
    items = []
    while offset + 8 < footer_at:
        name = trailer[offset + 8 : offset + 264].partition(b"\0")[0]
        stop = offset + 9 + len(name) + int.from_bytes(trailer[offset : offset + 4], "little")
        if not _is_stale(name):
            items.append(trailer[offset:stop])
        offset = stop
    counts = struct.pack("<II", sum(map(len, items)) + id3.APE_FOOTER_BYTES, len(items))
    header = trailer[:12] + counts + trailer[20:32] if has_header else b""
    footer = trailer[footer_at : footer_at + 12] + counts + trailer[footer_at + 20 :]
    return header + b"".join(items) + footer


def pack_comments(vendor: bytes, comments: list[bytes]) -> bytes:
    """Vorbis comments, which FLAC and Opus use too."""
    fields = [len(text).to_bytes(4, "little") + text for text in (vendor, *comments)]
    return fields[0] + len(comments).to_bytes(4, "little") + b"".join(fields[1:])


def fresh_comments(packed: bytes) -> bytes:
    file = io.BytesIO(packed)

    def number() -> int:
        return int.from_bytes(file.read(4), "little")

    vendor = file.read(number())
    comments = [file.read(number()) for _ in range(min(number(), len(packed) // 4))]
    return pack_comments(vendor, [text for text in comments if text and not _is_stale(text)])


def _leading_id3(source: BinaryIO) -> bytes:
    return fresh_id3(read_at(source, 0, id3.skip(source)))


def copy_mp3(source: BinaryIO, encoded: BinaryIO, out: BinaryIO) -> None:
    out.write(_leading_id3(source))
    copy_range(encoded, id3.skip(encoded), size_of(encoded), out)
    out.write(fresh_trailer(source))


def copy_ape(source: BinaryIO, encoded: BinaryIO, out: BinaryIO) -> None:
    """For WavPack and TTA."""
    copy_range(encoded, 0, id3.trailer_start(encoded), out)
    out.write(fresh_trailer(source))


def copy_flac(source: BinaryIO, encoded: BinaryIO, out: BinaryIO) -> None:
    own = list(_flac_blocks(encoded))
    blocks = own[:1] + [
        (kind, fresh_comments(body) if kind == FLAC_COMMENTS else body)
        for kind, body in _flac_blocks(source)
        if kind not in (FLAC_STREAM_INFO, FLAC_PADDING, FLAC_SEEK_TABLE)
    ]
    out.write(_leading_id3(source) + b"fLaC")
    for number, (kind, body) in enumerate(blocks, 1):
        last = 0x80 if number == len(blocks) else 0
        out.write(bytes([kind | last]) + len(body).to_bytes(3) + body)
    frames_start = 4 + sum(4 + len(body) for _, body in own)
    copy_range(encoded, frames_start, size_of(encoded), out)
    out.write(fresh_trailer(source))


def _flac_blocks(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    file.seek(id3.skip(file) + 4)
    while header := file.read(4):
        yield header[0] & 0x7F, file.read(int.from_bytes(header[1:]))
        if header[0] & 0x80:
            return


def copy_mp4(source: BinaryIO, encoded: BinaryIO, out: BinaryIO) -> None:
    """FFmpeg writes the `moov` box last, so its size can change without moving the samples."""
    start, own = _moov(encoded)
    described = (b"udta", b"meta")
    boxes = [box for box in own if box[4:8] not in described]
    boxes += [_fresh_box(box) for box in _moov(source)[1] if box[4:8] in described]
    copy_range(encoded, 0, start, out)
    out.write(_pack_box(b"moov", b"".join(boxes)))


def _moov(file: BinaryIO) -> tuple[int, list[bytes]]:
    for name, start, stop in framing.boxes(file, 0, size_of(file)):
        if name == b"moov":
            return start, _children(read_at(file, start + 8, stop - start - 8))
    return 0, []


def _children(body: bytes) -> list[bytes]:
    return [body[start:stop] for _, start, stop in framing.boxes(io.BytesIO(body), 0, len(body))]


def _pack_box(name: bytes, body: bytes) -> bytes:
    return (8 + len(body)).to_bytes(4) + name + body


def _fresh_box(box: bytes) -> bytes:
    name = box[4:8]
    if name == b"----":  # a tag with a name of its own
        names = [child[12:] for child in _children(box[8:]) if child[4:8] == b"name"]
        return b"" if any(map(_is_stale, names)) else box
    if name not in (b"udta", b"meta", b"ilst"):
        return box
    # `meta` begins with a version in MP4, but not in QuickTime.
    start = 12 if name == b"meta" and not any(box[8:12]) else 8
    return _pack_box(name, box[8:start] + b"".join(map(_fresh_box, _children(box[start:]))))
