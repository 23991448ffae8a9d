"""Write an uncompressed file in the form of its source: libsndfile's samples, the source's rest."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import soundfile

from study.arrays import Audio
from study.audio import chunks, tags
from study.audio.faults import Fault
from study.audio.pcm import AU_ORDERS, NIST_HEADER_BYTES, PcmDecoder
from study.audio.sndfile_writing import sound_writer
from study.audio.window import read_at, size_of

LINEAR = {"PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"}
DESCRIBING = (b"FVER", b"fmt ", b"fact", b"COMM", b"desc", b"kuki", b"pakt")
# Sizes, peaks, overviews, checksums and signatures of the old samples, and padding.
DROPPED = {b"ds64", b"PEAK", b"peak", b"levl", b"ovvw", b"ovwf", b"MD5 ", b"C2PA"}
DROPPED |= {b"JUNK", b"junk", b"FLLR", b"PAD ", b"free"}
BEXT_VERSION = slice(346, 348)
BEXT_LOUDNESS = slice(412, 422)
IXML_LOUDNESS = re.compile(rb"(?s)<(LOUDNESS|BWF_LOUDNESS_\w+|BWF_MAX_\w+)>.*?</\1>")


class PcmForm:
    suffix: str | None = None

    def __init__(self, decoder: PcmDecoder, source: BinaryIO) -> None:
        self._sound = decoder.sound
        self._layout = decoder.layout
        self._source = source
        self.clips = self._sound.subtype not in ("FLOAT", "DOUBLE")
        self.remarks: tuple[str, ...] = ()
        self._subtype = self._sound.subtype
        if self._subtype not in LINEAR and self._sound.frames % self._block_frames():
            self.remarks = (f"{self._subtype} would change its length, so the output is lossless",)
            self._subtype = "PCM_16"

    def _block_frames(self) -> int:
        """libsndfile pads ADPCM to a block size of its own choice."""
        sound = self._sound
        trial = io.BytesIO()
        frame = np.zeros((1, sound.channels))
        soundfile.write(trial, frame, sound.samplerate, sound.subtype, format=sound.format)
        trial.seek(0)
        return max(1, int(soundfile.info(trial).frames))

    @contextmanager
    def encoder(self, encoded: BinaryIO) -> Iterator[Callable[[Audio], None]]:
        sound = self._sound
        unbounded = self._layout and self._layout.dialect is chunks.WAV and self._subtype in LINEAR
        with sound_writer(
            encoded,
            samplerate=sound.samplerate,
            channels=sound.channels,
            subtype=self._subtype,
            endian=sound.endian,
            format="RF64" if unbounded else sound.format,
        ) as write:
            yield write

    def finish(self, encoded: BinaryIO, out: BinaryIO) -> None:
        if self._layout:
            self._copy_chunks(self._layout, encoded, out)
            return
        start = 0
        if self._sound.format in ("AU", "NIST"):
            merge = _au_header if self._sound.format == "AU" else _nist_header
            header, start = merge(self._source, encoded)
            out.write(header)
        tags.copy_range(encoded, start, size_of(encoded), out)

    def _copy_chunks(self, layout: chunks.Layout, encoded: BinaryIO, out: BinaryIO) -> None:
        dialect = layout.dialect
        made = chunks.read_layout(encoded, dialect)
        described = {c.name: c.body(encoded) for c in made.before + made.after}
        opening = read_at(encoded, 0, dialect.first)
        if dialect is chunks.WAV:
            opening = read_at(self._source, layout.origin, dialect.first)
            described |= self._original_format(layout, described[b"fmt "])
        before = b"".join(
            dialect.pack(name, body) for name, body in described.items() if name[:4] in DESCRIBING
        )
        before += self._metadata(dialect, layout.before)
        after = dialect.padding(made.samples.size) + self._metadata(dialect, layout.after)
        if dialect in (chunks.AIFF, chunks.RIFX) and made.samples.stop >= chunks.WRAP:
            raise Fault("is too large for its format, which ends at 4 GiB; convert it to WAV")
        frames = self._sound.frames
        out.write(chunks.head(dialect, opening, before, made.samples, len(after), frames))
        tags.copy_range(encoded, made.samples.start, made.samples.stop, out)
        out.write(after)

    def _original_format(self, layout: chunks.Layout, made: bytes) -> dict[bytes, bytes]:
        """The source's own `fmt ` chunk also says which loudspeaker each channel is for."""
        chunk = layout.find(b"fmt ")
        original = chunk.body(self._source) if chunk else b""
        frame_bytes = slice(12, 14)
        if self._sound.subtype not in LINEAR or original[frame_bytes] != made[frame_bytes]:
            return {}
        described = {b"fmt ": original}
        if layout.find(b"fact"):
            described[b"fact"] = min(self._sound.frames, chunks.WRAP - 1).to_bytes(4, "little")
        return described

    def _metadata(self, dialect: chunks.Dialect, found: list[chunks.Chunk]) -> bytes:
        return b"".join(
            dialect.pack(chunk.name, _fresh(chunk.name[:4], chunk.body(self._source)))
            for chunk in found
            if chunk.name[:4] not in DROPPED and chunk.name[:4] not in DESCRIBING
        )


def _fresh(name: bytes, body: bytes) -> bytes:
    """A chunk's body without the old samples' loudness."""
    if name == b"bext" and int.from_bytes(body[BEXT_VERSION], "little") >= 2:
        unmeasured = b"\xff\x7f" * 5
        return body[: BEXT_LOUDNESS.start] + unmeasured + body[BEXT_LOUDNESS.stop :]
    if name == b"iXML":
        return IXML_LOUDNESS.sub(b"", body)
    return tags.fresh_id3(body) if name.lower() == b"id3 " else body


def _au_header(source: BinaryIO, encoded: BinaryIO) -> tuple[bytes, int]:
    """A header with the source's annotation, and where the encoded samples start."""
    fixed_bytes = 24
    made = read_at(encoded, 0, fixed_bytes)
    offset = struct.Struct(f"{AU_ORDERS[made[:4]]}I")
    original = read_at(source, 0, offset.unpack(read_at(source, 4, 4))[0])
    return original[:8] + made[8:] + original[fixed_bytes:], offset.unpack(made[4:8])[0]


def _nist_header(source: BinaryIO, encoded: BinaryIO) -> tuple[bytes, int]:
    """A header with the source's other fields, and where the encoded samples start."""
    made, original = (
        read_at(file, 0, int(read_at(file, 8, 8))).partition(b"end_head")[0].splitlines(True)[2:]
        for file in (encoded, source)
    )
    others = [line for line in original if not line.startswith((b"sample_", b"channel_count"))]
    fields = b"".join(made + others) + b"end_head\n"
    size = ((len(fields) + 16) // NIST_HEADER_BYTES + 1) * NIST_HEADER_BYTES
    return (b"NIST_1A\n%7d\n" % size + fields).ljust(size), NIST_HEADER_BYTES
