"""Decode compressed formats, and the sound of video, with FFmpeg's libraries."""

import struct
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
import numpy as np
import soxr
from av.container import InputContainer

from study.arrays import Audio
from study.audio import framing
from study.audio.faults import Fault, Truncated, Unreadable
from study.audio.window import Window

BLOCK_FRAMES = 1 << 16
HISTORY_S = 30  # kept behind the position, so that overlapping spans need no second pass
SKIP = struct.Struct("<IIxx")  # FFmpeg's note of the samples to drop at a stream's start and end
OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
# Demuxers whose stated length is a count, and the seconds by which a whole file may fall short.
LENGTH_SLACK_S = {"flac": 0, "wv": 0, "tta": 0, "ape": 0, "ogg": 0.15, "asf": 0.5}


@contextmanager
def open_part(
    file: BinaryIO, part: framing.Part
) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    """A container and its main audio stream."""
    # With no protocol allowed, a playlist cannot make FFmpeg open another file or a URL.
    options = {"protocol_whitelist": "none"}
    window = Window(file, part.start, part.stop)
    try:
        with av.open(window, "r", part.demuxer, container_options=options) as container:
            stream = container.streams.best("audio")
            if not isinstance(stream, av.AudioStream):
                raise Fault("has no sound track that can be decoded")
            yield container, stream
    except av.FFmpegError as error:
        raise Unreadable(str(error.strerror)) from None


class CompressedDecoder:
    """Positions are counted in decoded samples, since timestamps are not exact in most formats."""

    def __init__(self, file: BinaryIO, suffix: str) -> None:
        self._file = file
        self.parts = framing.split(file, suffix)
        self.rate = 0  # both are set by the first samples
        self.channels = 0
        self._seekable_frames = 0
        self._position = 0
        self._restart(0)
        self._decode_to(1)

    def close(self) -> None:
        self._blocks.close()

    def longer_than(self, seconds: float) -> bool:
        return self.measure(most_s=seconds)[0] > seconds

    def measure(self, most_s: float = np.inf) -> tuple[float, int]:
        """The seconds and bytes of the audio's packets, without decoding them."""
        seconds = 0.0
        size = 0
        for part in self.parts:
            with open_part(self._file, part) as (container, stream):
                tick_s = float(stream.time_base)
                for packet in container.demux(stream):
                    seconds += (packet.duration or 0) * tick_s
                    size += packet.size
                    if seconds > most_s:
                        return seconds, size
        return seconds, size

    def seek(self, frame: int) -> None:
        near = max(0, min(frame, self._seekable_frames - 1))
        if frame < self._held_from or near > self._decoded + HISTORY_S * self.rate:
            self._blocks.close()
            self._restart(near)
        self._position = frame

    def read(self, frames: int) -> Audio:
        stop = self._position + frames
        self._decode_to(stop)
        pieces = [
            block[max(0, self._position - start) : max(0, stop - start)]
            for start, block in self._held
        ]
        samples = np.concatenate([np.empty((0, self.channels), np.float32), *pieces])
        self._position += len(samples)
        return samples

    def _restart(self, near: int) -> None:
        self._blocks = self._all_blocks(near)
        self._held: deque[tuple[int, Audio]] = deque()
        self._held_from = near
        self._decoded = 0

    def _decode_to(self, stop: int) -> None:
        while self._decoded < stop and (found := next(self._blocks, None)):
            self._held.append(found)
            self._decoded = found[0] + len(found[1])
            while len(self._held) > 1 and self._held[1][0] < self._position - HISTORY_S * self.rate:
                self._held.popleft()
            self._held_from = self._held[0][0]

    def _all_blocks(self, near: int) -> Generator[tuple[int, Audio], None, None]:
        """Blocks with their positions, from one at or before `near`."""
        position = 0
        for part in self.parts:
            with open_part(self._file, part) as (container, stream):
                # FLAC's frames are independent, and each states its own exact position.
                if part.demuxer == "flac" and len(self.parts) == 1 and stream.start_time == 0:
                    self._seekable_frames = stream.duration or 0
                if near:
                    container.seek(near, stream=stream)
                    position = next(container.demux(stream)).pts or 0
                    container.seek(near, stream=stream)
                start = 0 if near else position
                for block, rate in _at_original_rate(container, stream, part):
                    if part.frames is not None:
                        block = block[: start + part.frames - position]
                    self._check_form(rate, block.shape[1], position)
                    yield position, block
                    position += len(block)
                _check_length(container, stream, position - start, self.rate)

    def _check_form(self, rate: int, channels: int, position: int) -> None:
        self.rate = self.rate or rate
        self.channels = self.channels or channels
        if (rate, channels) != (self.rate, self.channels):
            raise Fault(
                f"changes from {self.channels} channels at {self.rate} Hz to {channels} at "
                f"{rate} Hz after {position / self.rate:.2f} s; split it there"
            )


def _check_length(
    container: InputContainer, stream: av.AudioStream, frames: int, rate: int
) -> None:
    slack_s = LENGTH_SLACK_S.get(container.format.name)
    if slack_s is None or not stream.duration:
        return
    rate = rate or stream.cctx.sample_rate  # if nothing at all was decoded
    stated_s = stream.duration * float(stream.time_base)
    if round((stated_s - slack_s) * rate) > frames:
        raise Truncated(f"it states {stated_s:.2f} s, and {frames / rate:.2f} s can be decoded")


def _at_original_rate(
    container: InputContainer, stream: av.AudioStream, part: framing.Part
) -> Iterator[tuple[Audio, int]]:
    """FFmpeg decodes Opus at 48 kHz, whatever the rate of what was encoded."""
    blocks = _gathered(_frames(container, stream, part))
    rate = 48000
    if stream.cctx.codec.canonical_name == "opus":
        original = int.from_bytes((stream.cctx.extradata or b"")[12:16], "little")
        rate = next((each for each in OPUS_RATES if each >= original > 0), rate)
    if rate == 48000:
        yield from blocks
        return
    resampler = soxr.ResampleStream(48000, rate, stream.cctx.channels)
    for block, _ in blocks:
        yield resampler.resample_chunk(np.ascontiguousarray(block)), rate
    nothing = np.empty((0, stream.cctx.channels), np.float32)
    yield resampler.resample_chunk(nothing, last=True), rate


def _gathered(frames: Iterator[av.AudioFrame]) -> Iterator[tuple[Audio, int]]:
    """Blocks (frames, channels) with their rates. Frames are too short to convert one by one."""
    queue = av.AudioFifo()
    form = None
    for frame in frames:
        its_form = (frame.sample_rate, frame.layout, frame.format.name)
        if queue.samples >= BLOCK_FRAMES or its_form != form:
            if gathered := queue.read():
                yield _as_floats(gathered), gathered.sample_rate
            queue = av.AudioFifo()
            form = its_form
        frame.pts = None  # or the queue refuses timestamps that were rounded
        queue.write(frame)
    if gathered := queue.read():
        yield _as_floats(gathered), gathered.sample_rate


def _frames(
    container: InputContainer, stream: av.AudioStream, part: framing.Part
) -> Iterator[av.AudioFrame]:
    """With the padding at the end left on, if the part's length is known."""
    codec = stream.cctx
    codec.thread_count = 1  # files are decoded side by side already
    if codec.name == "flac":
        codec.options = {"err_detect": "crccheck+explode"}
    for number, packet in enumerate(container.demux(stream)):
        if packet.has_sidedata("skip_samples"):
            note = packet.get_sidedata("skip_samples")
            at_start, at_end = SKIP.unpack(bytes(note))
            if number == 0 and codec.codec.canonical_name == "opus":
                # In WebM and MP4, FFmpeg counts this at the track's rate and applies it at 48 kHz.
                at_start = max(at_start, int.from_bytes((codec.extradata or b"")[10:12], "little"))
            note.update(SKIP.pack(at_start, at_end if part.frames is None else 0))
            packet.set_sidedata(note)
        yield from packet.decode()


def _as_floats(frame: av.AudioFrame) -> Audio:
    stored = frame.to_ndarray()
    stored = stored.T if frame.format.is_planar else stored.reshape(frame.samples, -1)
    samples = stored.astype(np.float32, copy=False)
    if stored.dtype.kind == "u":
        samples -= 128
    if stored.dtype.kind != "f":
        samples *= np.float32(2.0 ** (1 - frame.format.bits))
    return samples
