"""Read audio files, whole or in blocks, and write examples to listen to."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
import soxr

from study.arrays import Audio
from study.errors import BadInput

MAX_HOURS = 2
# libsndfile reads what is left of a cut-off file without an error, and notes it in its log.
SHORT_CHUNK = re.compile(
    r"^\s*(?:data|riff|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE
)
CUT_OFF = re.compile(r"lacks an end-of-stream bit|does not match value from 'ds64'")
STREAMED_SIZE = 0x7FFF0000  # a header written to a pipe claims at least this many bytes


class Reader:
    """A file's channels, block by block. Any fault in it is a `BadInput` that names it."""

    def __init__(self, path: Path) -> None:
        self.path, self._position = path, 0
        with self._named():
            self.file = soundfile.SoundFile(bytes(path))
        self.rate: int = self.file.samplerate
        self._promised = _promised_frames(path, self.file)
        if not self.file.frames >= self._promised > 0:
            self.file.close()
            raise BadInput(f"{path}: the file is {'truncated' if self._promised else 'empty'}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except soundfile.LibsndfileError as error:
            raise BadInput(
                f"{self.path}: cannot be read ({error.error_string.rstrip('.')}). It is empty, "
                "truncated or in a format to convert first, as with `ffmpeg -i FILE FILE.flac`"
            ) from None

    def seek(self, frame: int) -> None:
        with self._named():
            self._position = self.file.seek(frame)

    def read(self, frames: int | None = None) -> Audio:
        """(frames, channels): so many, or fewer at the end, or by default all that are left."""
        frames = self.file.frames - self._position if frames is None else frames
        with self._named():
            block: Audio = self.file.read(frames, dtype="float32", always_2d=True)
        self._position += len(block)
        if len(block) < frames and self._position < self._promised:
            raise BadInput(f"{self.path}: the file is truncated")
        if not np.isfinite(block).all():
            raise BadInput(f"{self.path}: holds NaN or infinite samples")
        return block


def mono(channels: Audio) -> Audio:
    count = channels.shape[1]
    return channels[:, 0] if count == 1 else sum(channels.T[1:], channels[:, 0]) / np.float32(count)


def rate_of(path: Path) -> int:
    with Reader(path) as reader:
        return reader.rate


def read_whole(path: Path) -> tuple[Audio, int]:
    """A file's samples (frames, channels), and its rate."""
    with Reader(path) as reader:
        if reader.file.frames > MAX_HOURS * 3600 * reader.rate:
            raise BadInput(f"{path}: longer than the limit of {MAX_HOURS} hours; split it")
        return reader.read(), reader.rate


def decode(path: Path) -> tuple[Audio, int]:
    """A file's samples, with channels averaged, and its rate. Refuses a file unfit for a corpus."""
    channels, rate = read_whole(path)
    if (samples := mono(channels)).min() == samples.max():
        raise BadInput(f"{path}: the file is silent")
    return samples, rate


def read(path: Path, sample_rate: int, span_s: tuple[float, float] | None = None) -> Audio:
    """A file, or the span with a start and a length, as mono at the given rate."""
    if span_s:
        with Reader(path) as reader:
            reader.seek(round(span_s[0] * (rate := reader.rate)))
            samples = mono(reader.read(round(span_s[1] * rate)))
    else:
        samples, rate = decode(path)
    return resample(samples, rate, sample_rate)


def resample(samples: Audio, rate: int, to: int) -> Audio:
    return samples if rate == to else soxr.resample(samples, rate, to)


def to_flac(samples: Audio, sample_rate: int) -> bytes:
    """16-bit FLAC, turned down if it would clip."""
    file = io.BytesIO()
    soundfile.write(
        file, samples / max(1, np.abs(samples).max() / 0.99), sample_rate, format="FLAC"
    )
    return file.getvalue()


def _promised_frames(path: Path, file: soundfile.SoundFile) -> float:
    """How long the header says that the file is, or infinity if it shows the file cut off."""
    log = file.extra_info
    short = any(int(has) < int(claim) < STREAMED_SIZE for claim, has in SHORT_CHUNK.findall(log))
    if short or CUT_OFF.search(log):
        return math.inf
    if file.format == "NIST":  # libsndfile ignores this header's count
        with path.open("rb") as raw:
            count = re.search(rb"sample_count -i (\d+)", raw.read(1024))
        return int(count[1]) if count else float(file.frames)
    # An MP3 with no length header gets an estimate, which may be a little long.
    return float(file.frames * (0.95 if file.format == "MP3" else 1))
