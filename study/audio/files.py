"""Read audio files as mono, and write examples to listen to."""

import io
import math
import re
from pathlib import Path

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


def decode(path: Path) -> tuple[Audio, int]:
    """A file's samples, with channels averaged, and its rate. Refuses a file unfit for a corpus."""
    try:
        with soundfile.SoundFile(bytes(path)) as file:
            rate, promised = file.samplerate, _promised_frames(path, file)
            if file.frames < promised:
                raise BadInput(f"{path}: the file is truncated")
            if file.frames > MAX_HOURS * 3600 * rate:
                raise BadInput(f"{path}: longer than the limit of {MAX_HOURS} hours; split it")
            channels = file.read(dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise BadInput(
            f"{path}: cannot be read ({error.error_string.rstrip('.')}). It is empty, truncated "
            "or in a format to convert first, as with `ffmpeg -i FILE FILE.flac`"
        ) from None
    if len(channels) < promised:
        raise BadInput(f"{path}: the file is truncated")
    samples: Audio = channels.mean(axis=1) if channels.shape[1] > 1 else channels[:, 0]
    if len(samples) == 0:
        raise BadInput(f"{path}: the file is empty")
    if not np.isfinite(samples).all():
        raise BadInput(f"{path}: holds NaN or infinite samples")
    if samples.min() == samples.max():
        raise BadInput(f"{path}: the file is silent")
    return samples, rate


def read(path: Path, sample_rate: int) -> Audio:
    """A file as mono at the given rate."""
    samples, rate = decode(path)
    return samples if rate == sample_rate else soxr.resample(samples, rate, sample_rate)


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
        return int(count[1]) if count else 0
    # An MP3 with no length header gets an estimate, which may be a little long.
    return float(file.frames * (0.95 if file.format == "MP3" else 1))
