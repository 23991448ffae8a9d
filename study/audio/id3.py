"""ID3 and APE tags, which taggers put around the audio of any format."""

from typing import BinaryIO

from study.audio.window import read_at, size_of

HEADER_BYTES = 10
V1_BYTES = 128
APE_FOOTER_BYTES = 32


def from_syncsafe(data: bytes) -> int:
    """ID3v2 stores sizes at 7 bits to a byte."""
    return sum(byte << 7 * place for place, byte in enumerate(reversed(data)))


def to_syncsafe(size: int) -> bytes:
    return bytes(size >> shift & 0x7F for shift in (21, 14, 7, 0))


def skip(file: BinaryIO, offset: int = 0) -> int:
    """The offset after any ID3v2 tags at this one."""
    while True:
        header = read_at(file, offset, HEADER_BYTES)
        if len(header) < HEADER_BYTES or header[:4] not in (b"ID3\2", b"ID3\3", b"ID3\4"):
            return offset
        footer_bytes = HEADER_BYTES if header[5] & 0x10 else 0
        offset += HEADER_BYTES + from_syncsafe(header[6:]) + footer_bytes


def trailer_start(file: BinaryIO) -> int:
    """Where the APE and ID3v1 tags at the end begin, or the file's size if it has none."""
    stop = size_of(file)
    if stop > V1_BYTES and read_at(file, stop - V1_BYTES, 3) == b"TAG":
        stop -= V1_BYTES
    footer = read_at(file, max(0, stop - APE_FOOTER_BYTES), APE_FOOTER_BYTES)
    if len(footer) == APE_FOOTER_BYTES and footer.startswith(b"APETAGEX"):
        header_bytes = APE_FOOTER_BYTES if footer[23] & 0x80 else 0
        stop -= int.from_bytes(footer[12:16], "little") + header_bytes
    return max(0, stop)
