"""Descriptions of audio that do not load it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from study.arrays import MAX_RATE
from study.degradations.snr import Snr, describe_snr
from study.digests import digest_json
from study.yamlfile import Schema

Span = tuple[float, float | None]  # start and stop in seconds; no stop is the file's end


@dataclass(frozen=True)
class Entry:
    """A file as a folder or a manifest lists it, before it is checked."""

    name: str
    path: Path
    group: str | None = None  # if the listing says
    minus: Path | None = None
    span_s: Span | None = None  # if it is a segment of its file
    line: str = field(default="", compare=False)  # the manifest and line that list it
    scene: str = ""  # if the listing says
    text: str = ""  # likewise, its transcript


@dataclass(frozen=True)
class Clip:
    name: str  # its path below the folder that the data file names
    group: str  # the speaker, or the noise recording
    seconds: float
    digest: str  # of the file's bytes; for synthetic audio, the recipe that makes it
    path: str | None = None
    minus: str | None = None  # a file to subtract from it; the digest is then of both
    start_s: float | None = None  # if it is a segment of its file
    # For separation: what is said, and each phone's start, end and label.
    sentence: str = ""
    phones: tuple[tuple[float, float, str], ...] = ()
    # Names that copies share, whatever their format: for its whole file, and for its own audio.
    file_audio: str = ""
    audio: str = ""
    recording: str = ""  # of noise, if a manifest or `<recording>__<n>` names it
    text: str = ""  # its transcript
    scene: str = ""  # of noise
    loudness: bytes = field(default=b"", repr=False)  # as `stretches.loudness` gives it

    def audio_key(self) -> str:
        """Names its samples, whatever its file is called."""
        return self.digest + ("" if self.start_s is None else f" {self.start_s} {self.seconds}")

    def identity(self) -> list[Any]:
        """What stands for its audio in a key."""
        start = [] if self.start_s is None else [self.start_s]
        return [self.name, self.group, self.digest, self.seconds, *start]


Parts = dict[str, list[Clip]]


@dataclass(frozen=True)
class ExtraTest:
    """A further test set: noise to mix with the test speech, or else real recordings."""

    noise: list[Clip] = field(default_factory=list)
    snr: Snr | None = None  # None is the study's test_snr
    noisy: list[Clip] = field(default_factory=list)
    clean: list[Clip] = field(default_factory=list)  # in the order of `noisy`; empty if unknown

    def parts(self) -> Parts:
        """By the labels that a table shows."""
        noise = f"noise at {describe_snr(self.snr)} dB" if self.snr else "noise"
        return {noise: self.noise, "noisy": self.noisy, "clean": self.clean}


class PartSummary(Schema):
    source: str
    part: str
    clips: int
    groups: int
    minutes: float


class CorpusSummary(Schema):
    name: str
    test_noise: str
    parts: list[PartSummary]
    notes: list[str] = Field(default_factory=list)
    key: str  # names the audio and its split, wherever the files lie
    overlap: float = 0


@dataclass(frozen=True)
class Corpus:
    name: str
    speech: Parts  # train, validation, dev and test
    noise: dict[str, Parts]  # by family: observed, added, dev, test and test_seen
    test_noise: str
    sexes: dict[str, str] = field(default_factory=dict)  # of the speakers to separate: F or M
    notes: list[str] = field(default_factory=list)  # what a reader of the results should know
    recorded: bool = False  # its speech is a user's noisy recordings, with no clean version
    tests: dict[str, ExtraTest] = field(default_factory=dict)  # by split, as `test_NAME`
    # The test family's test recordings over its heard ones, where draws deal the same recordings.
    overlap: float = 0

    def families(self, part: str) -> list[str]:
        """The noise families that have a part."""
        return [name for name, parts in self.noise.items() if part in parts]

    def sample_files(self) -> list[str]:
        """A file from each part, since the parts may lie on different disks."""
        sources = [self.speech, *self.noise.values(), *self._test_parts().values()]
        parts = [clips for source in sources for clips in source.values()]
        return [clips[0].path for clips in parts if clips and clips[0].path]

    def _test_parts(self) -> dict[str, Parts]:
        return {split: test.parts() for split, test in self.tests.items()}

    def summary(self) -> CorpusSummary:
        parts = {("speech", part): clips for part, clips in self.speech.items()}
        keyed = dict(self.speech)
        for family, family_parts in self.noise.items():
            parts |= {(f"noise: {family}", part): clips for part, clips in family_parts.items()}
            keyed |= {f"{family}/{part}": clips for part, clips in family_parts.items()}
        # The key leaves these out, so that runs with and without them can be compared.
        for split, test_parts in self._test_parts().items():
            parts |= {(split, part): clips for part, clips in test_parts.items()}
        rows = [
            PartSummary(
                source=source,
                part=part,
                clips=len(clips),
                groups=len({clip.group for clip in clips}),
                minutes=sum(clip.seconds for clip in clips) / 60,
            )
            for (source, part), clips in parts.items()
            if clips
        ]
        key = digest_json({part: [c.audio_key() for c in clips] for part, clips in keyed.items()})
        return CorpusSummary(
            name=self.name,
            test_noise=self.test_noise,
            parts=rows,
            notes=self.notes,
            key=key,
            overlap=self.overlap,
        )


class CorpusSettings(Schema):
    """The rate, and the most utterances to use. The synthetic corpus has just these many."""

    sample_rate: int = Field(default=16000, ge=8000, le=MAX_RATE)
    train: int = Field(default=10000, ge=1, le=1_000_000)
    validation: int = Field(default=50, ge=1, le=1_000_000)
    dev: int = Field(default=200, ge=1, le=1_000_000)
    test: int = Field(default=1000, ge=1, le=1_000_000)
    shared_recordings: bool = True  # observed and added noise are stretches of the same recordings
    # For separation, where the counts above are for each speaker.
    speakers: int = Field(default=8, ge=2, le=100)
    pairs: int = Field(default=4, ge=1, le=1000)  # of speakers, in each pairing
