"""Word error rate of Whisper's transcription: 0 is perfect, and insertions can take it past 1."""

from functools import lru_cache

import jiwer

from study.arrays import Audio
from study.digests import digest_bytes
from study.metrics import Unscorable
from study.metrics.recogniser import Recogniser
from study.metrics.whisper import pinned_whisper


def wer(
    reference: Audio | None, estimate: Audio, sample_rate: int, transcript: str | None, whisper: str
) -> float:
    """Against the transcript, or else against what Whisper hears in the reference."""
    if reference is None and not transcript:
        raise Unscorable("WER needs a transcript or a reference")
    listener = listener_for(whisper)
    # From the reference if there is one, or noise could turn the estimate into another language.
    language = listener.language(estimate if reference is None else reference, sample_rate)
    if not transcript:
        assert reference is not None
        transcript = listener.transcribe(reference, sample_rate, language)
    if not (spoken := listener.words(transcript, language)):
        raise Unscorable("there are no words in the transcript, or heard in the reference")
    heard = listener.words(listener.transcribe(estimate, sample_rate, language), language)
    return float(jiwer.wer(" ".join(spoken), " ".join(heard)))


class Listener(Recogniser):
    """Remembers what it has heard, since every model is scored against the same references."""

    def __init__(self, whisper: str) -> None:
        super().__init__(whisper)
        self._languages: dict[tuple[str, int], str] = {}
        self._texts: dict[tuple[str, int, str], str] = {}

    def language(self, samples: Audio, sample_rate: int) -> str:
        key = digest_bytes(samples.tobytes()), sample_rate
        if key not in self._languages:
            self._languages[key] = super().language(samples, sample_rate)
        return self._languages[key]

    def transcribe(self, samples: Audio, sample_rate: int, language: str) -> str:
        key = digest_bytes(samples.tobytes()), sample_rate, language
        if key not in self._texts:
            self._texts[key] = super().transcribe(samples, sample_rate, language)
        return self._texts[key]


def listener_for(whisper: str) -> Listener:
    """Loaded once, and again only if its folder changes."""
    pinned = pinned_whisper(whisper)
    return _listener(pinned.name, pinned.pin)


@lru_cache(maxsize=1)
def _listener(whisper: str, pin: str) -> Listener:
    return Listener(whisper)
