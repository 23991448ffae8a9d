"""Which Whisper model transcribes: a name on huggingface.co, or a folder. Loads no model."""

from functools import lru_cache

from study.digests import digest_file, digest_json
from study.metrics.stamps import Stamps, stamps_of
from study.paths import expand_home
from study.plugins import Pinned


def pinned_whisper(whisper: str) -> Pinned:
    """A folder stands in a key by its content, and any other model by its name."""
    folder = expand_home(whisper).absolute()
    if not (whisper and folder.is_dir()):
        return Pinned(whisper, None, whisper)
    return Pinned(str(folder), None, _digest(stamps_of(sorted(folder.iterdir()))))


@lru_cache(maxsize=4)
def _digest(stamps: Stamps) -> str:
    return digest_json({file.name: digest_file(file) for file, *_ in stamps})
