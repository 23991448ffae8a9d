"""Read uncompressed formats with libsndfile, which is shown a header with the real length."""

import re
import struct
from pathlib import Path
from typing import BinaryIO

import soundfile

from study.arrays import Audio
from study.audio import chunks
from study.audio.faults import Joined, Truncated, Unreadable
from study.audio.window import Window, read_at, size_of

AU_ORDERS = {b".snd": ">", b"dns.": "<"}
NIST_COUNT = re.compile(rb"sample_count -i (\d+)")
NIST_HEADER_BYTES = 1024


class PcmDecoder:
    def __init__(self, path: Path, file: BinaryIO, origin: int) -> None:
        head = read_at(file, origin, NIST_HEADER_BYTES)
        self.layout = None
        corrected = None
        if dialect := chunks.dialect_of(head):
            self.layout = chunks.read_layout(file, dialect, origin)
            corrected = _corrected_chunks(file, self.layout)
        elif head[:4] in AU_ORDERS and len(head) >= 12:
            corrected = _corrected_au(file, head)
        try:
            self.sound = soundfile.SoundFile(corrected or bytes(path))
        except soundfile.LibsndfileError as error:
            raise Unreadable(error.error_string) from None
        self.rate: int = self.sound.samplerate
        self.channels: int = self.sound.channels
        self._position = 0
        # libsndfile ignores this count, and reads to the end of the file.
        count = NIST_COUNT.search(head) if self.sound.format == "NIST" else None
        if count and int(count[1]) > self.sound.frames:
            missing = int(count[1]) - self.sound.frames
            self.close()
            raise Truncated(f"{missing} of its samples are missing")

    def close(self) -> None:
        self.sound.close()

    def longer_than(self, seconds: float) -> bool:
        return bool(self.sound.frames > seconds * self.rate)

    def seek(self, frame: int) -> None:
        frame = min(frame, self.sound.frames)
        if self.sound.seekable():
            self._position = self.sound.seek(frame)
        elif frame < self._position:  # GSM and G.721 can only be decoded from the start
            source = self.sound.name
            self.sound.close()
            if isinstance(source, Window):
                source.seek(0)
            self.sound = soundfile.SoundFile(source)
            self._position = 0
        while self._position < frame:
            self.read(min(frame - self._position, self.rate))

    def read(self, frames: int) -> Audio:
        frames = min(frames, self.sound.frames - self._position)
        try:
            block: Audio = self.sound.read(frames, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise Unreadable(error.error_string) from None
        self._position += len(block)
        if len(block) < frames:
            raise Truncated(f"it ends after {self._position / self.rate:.2f} s")
        return block


def _corrected_chunks(file: BinaryIO, layout: chunks.Layout) -> Window | None:
    """The file with true sizes and no metadata, or nothing if libsndfile reads it right as is."""
    dialect = layout.dialect
    samples = layout.samples
    opening = read_at(file, layout.origin, dialect.first)
    # libsndfile reads W64 to the end of the file, and does not know the name BW64.
    misread = dialect is chunks.W64 or opening.startswith(b"BW64")
    if samples.size == layout.stated_size and not misread and not layout.origin:
        return None
    names = (b"fmt ", b"COMM", b"desc", b"kuki", b"pakt")
    described = [chunk for name in names if (chunk := layout.find(name))]
    before = b"".join(dialect.pack(chunk.name, chunk.body(file)) for chunk in described)
    opening = opening.replace(b"BW64", b"RF64")
    head = chunks.head(dialect, opening, before, samples, after_bytes=0, frames=0)
    return Window(file, samples.start, samples.stop, head)


def _corrected_au(file: BinaryIO, head: bytes) -> Window | None:
    start, size = struct.unpack_from(f"{AU_ORDERS[head[:4]]}II", head, 4)
    end = size_of(file)
    if start + size == end:
        return None
    if read_at(file, start + size, 4) in AU_ORDERS:
        raise Joined
    if start + size > end and not chunks.is_placeholder(size):
        raise Truncated(f"{start + size - end} bytes of its samples are missing")
    return Window(file, 12, end, head[:8] + b"\xff" * 4)  # which in AU means "to the end"
