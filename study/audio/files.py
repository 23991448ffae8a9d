"""Read audio files, whole or in blocks, and write examples to listen to.

Blocks are float32 (frames, channels), with full scale at 1.
"""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import soundfile
import soxr

from study.arrays import Audio
from study.audio import formats, id3
from study.audio.faults import Fault
from study.audio.pcm import PcmDecoder
from study.audio.window import size_of
from study.errors import BadInput

if TYPE_CHECKING:
    from study.audio.compressed import CompressedDecoder

LIBRARIES = ("av", "soundfile", "soxr")  # the distributions that decide decoded samples
MAX_HOURS = 2
UNMEASURED_SAMPLES = 1 << 23  # `read_whole` decodes this many before it asks how long a file is
KEPT_READERS = 4


class Reader:
    """A file's channels, block by block. Any fault in it is a `BadInput` that names it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        refuse_pipe(path)
        with self.named(), ExitStack() as stack:
            self.raw = stack.enter_context(path.open("rb"))
            self.decoder = self._open_decoder()
            stack.callback(self.decoder.close)
            if not len(self.decoder.read(1)):
                raise Fault("the file is empty")
            self.decoder.seek(0)
            self._resources = stack.pop_all()
        self.rate = self.decoder.rate
        self.channels = self.decoder.channels

    def _open_decoder(self) -> "PcmDecoder | CompressedDecoder":
        if not size_of(self.raw):
            raise Fault("the file is empty")
        origin = id3.skip(self.raw)
        suffix = self.path.suffix.lower()
        if formats.is_plain(self.raw, origin, suffix):
            return PcmDecoder(self.path, self.raw, origin)
        from study.audio.compressed import CompressedDecoder  # FFmpeg takes a while to load

        return CompressedDecoder(self.raw, suffix)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @contextmanager
    def named(self) -> Iterator[None]:
        """Puts the file's name to a fault."""
        try:
            yield
        except Fault as fault:
            raise BadInput(f"{self.path}: {fault}") from None
        except OSError as error:
            raise BadInput(f"{self.path}: {error.strerror}") from None

    def seek(self, frame: int) -> None:
        with self.named():
            self.decoder.seek(frame)

    def read(self, frames: int) -> Audio:
        """So many frames, or fewer at the real end."""
        with self.named():
            block = self.decoder.read(frames)
        if not np.isfinite(block).all():
            raise BadInput(f"{self.path}: holds NaN or infinite samples")
        return block


def refuse_pipe(path: Path) -> None:
    if str(path) in ("-", "/dev/stdin") or path.is_fifo() or path.is_char_device():
        raise BadInput(f"{path}: pipes are not read; save the audio to a file first")


def mono(channels: Audio) -> Audio:
    count = channels.shape[1]
    return channels[:, 0] if count == 1 else sum(channels.T[1:], channels[:, 0]) / np.float32(count)


def rate_of(path: Path) -> int:
    with Reader(path) as reader:
        return reader.rate


def read_whole(path: Path) -> tuple[Audio, int]:
    """A file's samples (frames, channels), and its rate."""
    too_long = BadInput(f"{path}: longer than the limit of {MAX_HOURS} hours; split it")
    with Reader(path) as reader:
        most = round(MAX_HOURS * 3600 * reader.rate)
        step = UNMEASURED_SAMPLES // reader.channels
        blocks = [reader.read(step)]
        with reader.named():
            # With a second to spare, as packets also hold the encoder's padding.
            if len(blocks[0]) == step and reader.decoder.longer_than(MAX_HOURS * 3600 + 1):
                raise too_long
        while len(blocks[-1]) == step and len(blocks) * step <= most:
            blocks.append(reader.read(step))
    if sum(map(len, blocks)) > most:
        raise too_long
    return _joined(blocks), reader.rate


def _joined(blocks: list[Audio]) -> Audio:
    """Empties the list as it goes, so that the audio is never in memory twice."""
    if len(blocks) == 1:
        return blocks[0]
    stop = sum(map(len, blocks))
    whole = np.empty((stop, blocks[0].shape[1]), np.float32)
    while blocks:
        block = blocks.pop()
        whole[stop - len(block) : stop] = block
        stop -= len(block)
    return whole


def decode(path: Path) -> tuple[Audio, int]:
    """A file's samples, with channels averaged, and its rate. Refuses a file unfit for a corpus."""
    channels, rate = read_whole(path)
    if (samples := mono(channels)).min() == samples.max():
        raise BadInput(f"{path}: the file is silent")
    return samples, rate


def read(path: Path, sample_rate: int, span_s: tuple[float, float] | None = None) -> Audio:
    """A file, or the span with a start and a length, as mono at the given rate."""
    if span_s:
        channels, rate = read_span(path, *span_s)
        samples = mono(channels)
    else:
        samples, rate = decode(path)
    return resample(samples, rate, sample_rate)


def read_span(path: Path, start_s: float, seconds: float) -> tuple[Audio, int]:
    """A span's samples (frames, channels), fewer at the file's end, and their rate."""
    with _kept_reader(path) as reader:
        reader.seek(round(start_s * reader.rate))
        return reader.read(round(seconds * reader.rate)), reader.rate


_kept: dict[tuple[object, ...], Reader] = {}
_kept_lock = threading.Lock()


@contextmanager
def _kept_reader(path: Path) -> Iterator[Reader]:
    """A reader that stays open, so that a compressed file's next span is decoded from this one."""
    status = path.stat()
    # A forked process shares the offsets of open files, so it must open its own.
    key = (os.getpid(), path, status.st_ino, status.st_size, status.st_ctime_ns)
    with _kept_lock:
        reader = _kept.pop(key, None)
    reader = reader or Reader(path)
    try:
        yield reader
    except BaseException:
        reader.close()
        raise
    with _kept_lock:
        if other := _kept.pop(key, None):  # from another thread
            other.close()
        _kept[key] = reader
        if len(_kept) > KEPT_READERS:
            _kept.pop(next(iter(_kept))).close()


def resample(samples: Audio, rate: int, to: int) -> Audio:
    return samples if rate == to else soxr.resample(samples, rate, to)


def to_flac(samples: Audio, sample_rate: int) -> bytes:
    """16-bit FLAC, turned down if it would clip."""
    file = io.BytesIO()
    soundfile.write(
        file, samples / max(1, np.abs(samples).max() / 0.99), sample_rate, format="FLAC"
    )
    return file.getvalue()
