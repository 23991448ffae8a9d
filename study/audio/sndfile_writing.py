"""Encode with libsndfile: uncompressed formats, and Vorbis and MP3 at a given bit rate.

Of av's own encoders, Vorbis is experimental, and MP3 overruns its buffer at high constant rates.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import soundfile

from study.arrays import Audio
from study.audio.faults import Fault

WRITE_FRAMES = 1 << 16  # libsndfile's Vorbis encoder crashes on a large write
# At a constant bit rate, LAME turns its input down. These are rates in kb/s, and their gains.
LAME_GAINS = ((160, 192, 224, 256), (0.95, 0.97, 0.98, 1))
# The tag that states the exact length must fit in a frame, even once the bit rate is rounded down.
LAME_TAG_FRAME_BYTES = 230
# FFmpeg decodes into WAV's order of channels, and libsndfile encodes them as they come.
VORBIS_ORDERS = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}
VORBIS_NOMINAL_BIT_RATE = slice(20, 24)  # in its first header


@contextmanager
def sound_writer(file: BinaryIO, **form: object) -> Iterator[Callable[[Audio], None]]:
    """`form` is as `soundfile.SoundFile` takes it."""

    def write(samples: Audio) -> None:
        for start in range(0, len(samples), WRITE_FRAMES):
            block = samples[start : start + WRITE_FRAMES]
            if sound.subtype == "PCM_16":  # NumPy rounds several times as fast as libsndfile
                sound.write(np.rint(block * 32768).clip(-32768, 32767).astype(np.int16))
            else:
                sound.write(block)

    try:
        with soundfile.SoundFile(file.fileno(), "w", closefd=False, **form) as sound:
            yield write
    except soundfile.LibsndfileError as error:
        raise Fault(f"its output cannot be written ({error.error_string.rstrip('.')})") from None


@contextmanager
def mp3_writer(
    file: BinaryIO, rate: int, channels: int, bit_rate: int
) -> Iterator[Callable[[Audio], None]]:
    """At the nearest constant bit rate, or an average one where that is very low."""
    # libsndfile takes a level, which spans the kb/s that the MPEG version for this rate allows.
    least, most = (32, 320) if rate >= 32000 else (8, 160) if rate >= 16000 else (8, 64)
    level = np.interp(bit_rate / 1000, (least, most), (0.999, 0))
    gain = np.float32(np.interp(bit_rate / 1000, *LAME_GAINS))
    frame_bytes = (1152 if rate >= 32000 else 576) * bit_rate / (8 * rate)
    with sound_writer(
        file,
        samplerate=rate,
        channels=channels,
        format="MP3",
        bitrate_mode="CONSTANT" if frame_bytes >= LAME_TAG_FRAME_BYTES else "AVERAGE",
        compression_level=level,
    ) as write:
        yield lambda samples: write(samples / gain)


@contextmanager
def vorbis_writer(
    file: BinaryIO, rate: int, channels: int, bit_rate: int
) -> Iterator[Callable[[Audio], None]]:
    """At the quality whose nominal bit rate is nearest."""
    form = {"samplerate": rate, "channels": channels, "format": "OGG"}

    def distance(level: float) -> int:
        trial = io.BytesIO()
        with soundfile.SoundFile(trial, "w", compression_level=level, **form) as sound:
            sound.write(np.zeros((1, channels)))
        return abs(nominal_bit_rate(trial.getvalue()) - bit_rate)

    level = min(np.linspace(0, 1, 11), key=distance)
    order = VORBIS_ORDERS.get(channels, slice(None))
    with sound_writer(file, compression_level=level, **form) as write:
        yield lambda samples: write(samples[:, order])


def nominal_bit_rate(headers: bytes) -> int:
    """From bytes that hold Vorbis's first header. It is 0 if the encoder stated none."""
    first = headers[headers.find(b"\1vorbis") :]
    return max(0, int.from_bytes(first[VORBIS_NOMINAL_BIT_RATE], "little", signed=True))
