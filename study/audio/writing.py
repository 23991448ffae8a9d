"""Write processed audio in the form of its source: format, rate, channels, bit rate, metadata."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from study.arrays import Audio
from study.audio.files import Reader
from study.audio.pcm import PcmDecoder
from study.audio.pcm_writing import PcmForm


class Form(Protocol):
    """How the outputs of one source are written. It is valid while the source's reader is open."""

    suffix: str | None  # the outputs' extension, if it cannot be the source's
    remarks: tuple[str, ...]  # what to tell the user
    clips: bool  # whether samples are limited to full scale

    def encoder(self, encoded: BinaryIO) -> AbstractContextManager[Callable[[Audio], None]]:
        """Gives a function that encodes the next block into a file."""

    def finish(self, encoded: BinaryIO, out: BinaryIO) -> None:
        """Writes the encoded audio together with the source's metadata."""


def form_of(reader: Reader) -> Form:
    if isinstance(reader.decoder, PcmDecoder):
        return PcmForm(reader.decoder, reader.raw)
    from study.audio.compressed_writing import CompressedForm  # FFmpeg takes a while to load

    with reader.named():
        return CompressedForm(reader.decoder, reader.raw, reader.path.suffix.lower())


@contextmanager
def writer(form: Form, path: Path) -> Iterator[Callable[[Audio], None]]:
    """Gives a function that takes blocks (frames, channels). The file appears at the end."""
    with tempfile.TemporaryFile(dir=path.parent, buffering=0) as encoded:
        with form.encoder(encoded) as write:
            yield write
        with path.open("wb") as out:
            form.finish(encoded, out)
