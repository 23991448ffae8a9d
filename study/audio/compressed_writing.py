"""Encode a compressed file in the form of its source, or in the nearest form that can be exact."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import BinaryIO, Literal

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from study.arrays import Audio
from study.audio import id3, ogg, tags
from study.audio.compressed import CompressedDecoder, open_part
from study.audio.faults import Fault
from study.audio.sndfile_writing import WRITE_FRAMES, mp3_writer, nominal_bit_rate, vorbis_writer
from study.audio.window import size_of


@dataclass(frozen=True)
class Target:
    encoder: str
    muxer: str
    suffix: str
    others: tuple[str, ...] = ()  # muxers that also keep this codec's exact length
    lossy: bool = False


# By the source's codec. The rest have no encoder, or one that cannot keep the exact length.
TARGETS = {
    "flac": Target("flac", "flac", ".flac", ("ogg", "matroska")),
    "alac": Target("alac", "mp4", ".m4a", ("matroska", "caf")),
    "wavpack": Target("wavpack", "wv", ".wv"),
    "tta": Target("tta", "tta", ".tta"),
    "mp3": Target("libmp3lame", "mp3", ".mp3", lossy=True),
    "aac": Target("aac", "mp4", ".m4a", lossy=True),
    "opus": Target("libopus", "ogg", ".opus", ("matroska",), lossy=True),
    "vorbis": Target("vorbis", "ogg", ".ogg", lossy=True),
}
MUXERS = {"mov,mp4,m4a,3gp,3g2,mj2": "mp4", "matroska,webm": "matroska"}  # by demuxer
# By muxer, for a source in the same container.
TAG_COPIERS = {
    "flac": tags.copy_flac,
    "mp3": tags.copy_mp3,
    "mp4": tags.copy_mp4,
    "wv": tags.copy_ape,
    "tta": tags.copy_ape,
}
FLAC_MAX_CHANNELS = 8
OPUS_MAX_BIT_RATE = 256_000  # for each channel


class CompressedForm:
    def __init__(self, decoder: CompressedDecoder, source: BinaryIO, suffix: str) -> None:
        self._decoder = decoder
        self._source = source
        with self._open_source() as (container, stream):
            self._source_muxer = MUXERS.get(container.format.name, container.format.name)
            codec = stream.cctx.codec.canonical_name
            self._sample_bits = _sample_bits(stream)
            exact = self._exact_target(stream)
            few = decoder.channels <= FLAC_MAX_CHANNELS
            self._target = exact or TARGETS["flac" if few else "wavpack"]
            video = any(not _is_picture(each) for each in container.streams.video)
            tracks = len(container.streams.audio)
        same = not video and self._source_muxer in (self._target.muxer, *self._target.others)
        self._muxer = self._source_muxer if same else self._target.muxer
        self._copier = TAG_COPIERS.get(self._muxer) if self._muxer == self._source_muxer else None
        if same and self._muxer == "ogg" and codec in ("vorbis", "opus"):
            self._copier = ogg.copy_comments
        if self._muxer == "matroska" and suffix in (".webm", ".weba") and codec == "opus":
            self._muxer = "webm"
        self.suffix = None if same else self._target.suffix
        self.clips = self._target.encoder != "pcm_f32le"
        self.remarks: tuple[str, ...] = ()
        if not exact:
            self.remarks += (f"{codec} cannot be encoded as it was, so the output is lossless",)
        elif not same and not video:
            self.remarks += (f"written as {self.suffix}, which keeps its exact length",)
        if tracks > 1:
            self.remarks += (f"has {tracks} sound tracks, and only the main one is written",)

    def _open_source(self) -> AbstractContextManager[tuple[InputContainer, av.AudioStream]]:
        return open_part(self._source, self._decoder.parts[0])

    def _exact_target(self, stream: av.AudioStream) -> Target | None:
        codec = stream.cctx.codec.canonical_name
        if codec.startswith("pcm_"):
            encoder = "pcm_f32le" if codec.startswith("pcm_f") else f"pcm_s{self._sample_bits}le"
            others = ("matroska", "voc") if encoder == "pcm_s16le" else ("matroska",)
            return Target(encoder, "wav", ".wav", others)
        target = TARGETS.get(codec)
        if target and codec == "aac":
            # FFmpeg encodes only the basic profile, which is poor at the bit rates of HE-AAC.
            rates = av.Codec("aac", "w").audio_rates or ()
            if "HE" in (stream.cctx.profile or "") or self._decoder.rate not in rates:
                return None
        return target

    def _bit_rate(self) -> int:
        seconds, size = self._decoder.measure()
        return round(8 * size / max(seconds, 0.02))

    @contextmanager
    def encoder(self, encoded: BinaryIO) -> Iterator[Callable[[Audio], None]]:
        rate = self._decoder.rate
        channels = self._decoder.channels
        if self._target.encoder == "vorbis":
            with self._open_source() as (_, original):
                nominal = nominal_bit_rate(original.cctx.extradata or b"")
            with vorbis_writer(encoded, rate, channels, nominal or self._bit_rate()) as write:
                yield write
        elif self._muxer == "mp3":
            with mp3_writer(encoded, rate, channels, self._bit_rate()) as write:
                yield write
        else:
            with self._open_output(encoded) as container:
                stream = self._add_audio(container)
                self._add_metadata(container, stream)
                track = _Track(container, stream)
                yield track.write
                track.flush()

    @contextmanager
    def _open_output(self, file: BinaryIO) -> Iterator[OutputContainer]:
        options = {"rf64": "auto"} if self._muxer == "wav" else {}
        options["fflags"] = "+bitexact"  # or Ogg and Matroska get random identifiers
        try:
            with av.open(file, "w", self._muxer, container_options=options) as container:
                yield container
        except av.FFmpegError as error:
            raise Fault(f"its output cannot be written ({error.strerror})") from None

    def _add_audio(self, container: OutputContainer) -> av.AudioStream:
        stream = container.add_stream(self._target.encoder, self._decoder.rate)
        assert isinstance(stream, av.AudioStream)
        with self._open_source() as (_, original):
            layout = original.cctx.layout
        unnamed = layout.name.endswith("channels") and layout.nb_channels <= FLAC_MAX_CHANNELS
        if unnamed or layout.nb_channels != self._decoder.channels:
            layout = av.AudioLayout(f"{self._decoder.channels}c")  # the usual one for so many
        stream.cctx.layout = layout
        if self._target.lossy:
            stream.cctx.format = "flt" if self._target.encoder == "libopus" else "fltp"
            stream.cctx.bit_rate = self._bit_rate()
            if self._target.encoder == "libopus":
                most = OPUS_MAX_BIT_RATE * self._decoder.channels
                stream.cctx.bit_rate = min(max(6000, stream.cctx.bit_rate), most)
        elif self.clips:
            name = "s16" if self._sample_bits == 16 else "s32"
            formats = stream.cctx.codec.audio_formats or ()
            stream.cctx.format = next(each for each in formats if each.name.startswith(name))
            stream.cctx.bits_per_raw_sample = self._sample_bits
        return stream

    def _add_metadata(self, container: OutputContainer, stream: av.AudioStream) -> None:
        """What FFmpeg can carry over. `finish` replaces it with the source's bytes if it can."""
        with self._open_source() as (source, original):
            container.metadata.update(_fresh(source.metadata))
            stream.metadata.update(_fresh(original.metadata))
            if self._source_muxer == "ogg":  # which keeps its tags on the stream
                container.metadata.update(stream.metadata)
            container.set_chapters(source.chapters())
            if self._muxer == "matroska":
                for file in source.streams.attachments:
                    container.add_attachment(file.name or "", file.mimetype or "", file.data)
            pictures = [each for each in source.streams.video if _is_picture(each)]
            if pictures and not self._copier:
                self._add_pictures(container, source, pictures)

    def _add_pictures(
        self, container: OutputContainer, source: InputContainer, pictures: list[av.VideoStream]
    ) -> None:
        # FFmpeg gives each picture as a packet, before any of the audio.
        packets = [packet for _, packet in zip(pictures, source.demux(*pictures), strict=False)]
        if self._muxer == "matroska":
            for picture, packet in zip(pictures, packets, strict=True):
                name = picture.metadata["filename"]
                container.add_attachment(name, picture.metadata["mimetype"], bytes(packet))
        elif self._muxer in ("flac", "mp3", "mp4"):
            for picture, packet in zip(pictures, packets, strict=True):
                copy = container.add_stream_from_template(picture)
                copy.disposition = Disposition.attached_pic
                packet.stream = copy
            container.mux(packets)

    def finish(self, encoded: BinaryIO, out: BinaryIO) -> None:
        if self._copier:
            self._copier(self._source, encoded, out)
        elif self._target.encoder == "vorbis":
            with self._open_source() as (source, audio):
                found = _fresh(audio.metadata | source.metadata)
            comments = [f"{name}={text}".encode(errors="replace") for name, text in found.items()]
            ogg.write_with_comments(encoded, tags.pack_comments(b"libvorbis", comments), out)
        else:
            if self._muxer == "mp3":
                out.write(self._id3_tag())
            tags.copy_range(encoded, 0, size_of(encoded), out)

    def _id3_tag(self) -> bytes:
        """The tags of a source that is not an MP3 file, as FFmpeg converts them."""
        empty = io.BytesIO()
        with self._open_output(empty) as container:
            self._add_metadata(container, self._add_audio(container))
            container.start_encoding()
        return empty.getvalue()[: id3.skip(empty)]


class _Track:
    """Encodes blocks into a container."""

    def __init__(self, container: OutputContainer, stream: av.AudioStream) -> None:
        self._container = container
        self._stream = stream
        self._frames = 0

    def write(self, samples: Audio) -> None:
        codec = self._stream.cctx
        if codec.bits_per_raw_sample == 24:  # FFmpeg would round down
            samples = (np.rint(samples * 2**23) / 2**23).astype(np.float32)
        for start in range(0, len(samples), WRITE_FRAMES):
            block = np.ascontiguousarray(samples[start : start + WRITE_FRAMES], np.float32)
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "flt", codec.layout)
            frame.sample_rate = codec.sample_rate
            frame.time_base = Fraction(1, codec.sample_rate)
            frame.pts = self._frames
            self._frames += len(block)
            self._container.mux(self._stream.encode(frame))

    def flush(self) -> None:
        self._container.mux(self._stream.encode(None))


def _is_picture(stream: av.VideoStream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def _sample_bits(stream: av.AudioStream) -> Literal[16, 24]:
    """Samples pass through float32, which holds no more than 24 bits."""
    return 16 if stream.cctx.format and stream.cctx.format.bits <= 16 else 24


def _fresh(metadata: dict[str, str]) -> dict[str, str]:
    of_the_container = ("major_brand", "minor_version", "compatible_brands", "encoder")
    return {
        name: text
        for name, text in metadata.items()
        if not tags.STALE.match(name) and name.lower() not in of_the_container
    }
