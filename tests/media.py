"""Make audio and video files as other programs write them."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np
import soundfile

from helpers import sound

RATE = 16000


@cache
def speech(seconds=3):
    """On the grid of 16 bits, and with noise, so that a lossy encoder uses its bit rate."""
    samples = sound(seconds=seconds) + np.random.default_rng(0).normal(0, 0.01, seconds * RATE)
    return (np.rint(samples * 32768) / 32768).astype(np.float32)


def plain(samples, kind="WAV", subtype="PCM_16", rate=RATE, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind, **options)
    return file.getvalue()


def chunk(name, body, order="little"):
    return name + len(body).to_bytes(4, order) + body + bytes(len(body) % 2)


def patched(data, offset, number, width=4, order="little"):
    return data[:offset] + number.to_bytes(width, order) + data[offset + width :]


def encode(path, samples, codec, *, rate=RATE, bit_rate=None, tags=None, image=None, **options):
    """`image` is "video" or "cover". Other options are the muxer's."""
    samples = np.ascontiguousarray(samples.reshape(len(samples), -1), np.float32)
    muxer = "mp4" if path.suffix == ".m4a" else None
    with av.open(path, "w", muxer, container_options=options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate)
        stream.cctx.layout = f"{samples.shape[1]}c"
        if bit_rate:
            stream.cctx.bit_rate = bit_rate
        if image:
            _add_image(container, image)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", stream.cctx.layout)
        frame.sample_rate = rate
        frame.time_base = Fraction(1, rate)
        frame.pts = 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def _add_image(container, kind):
    stream = container.add_stream("png" if kind == "cover" else "mpeg4", 25)
    stream.cctx.width = 32
    stream.cctx.height = 32
    stream.cctx.pix_fmt = "rgb24" if kind == "cover" else "yuv420p"
    if kind == "cover":
        stream.disposition = av.stream.Disposition.attached_pic
    frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 99, np.uint8), "rgb24")
    container.mux(stream.encode(frame) + stream.encode(None))
