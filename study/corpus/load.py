"""Turn a data file into a corpus."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from study import yamlfile
from study.corpus import leaks, splits
from study.corpus.clips import Clip, Corpus, CorpusSettings, Entry, Parts
from study.corpus.contents import Contents
from study.corpus.datafile import DataFile, Difference, Speech
from study.corpus.index import refuse
from study.corpus.layouts import describe_passed_over, list_differences, survey
from study.corpus.manifests import resolve
from study.corpus.microphones import one_microphone
from study.corpus.names import CLIP_OF, find_speakers, recording_of
from study.corpus.speakers import load_speakers
from study.digests import digest_json
from study.errors import BadInput
from study.paths import expand_home

MISREAD = "If speakers are misread from the names, give a pattern as speech.speaker"
UNCLEAR = (
    "Give a pattern as speech.speaker: '([^/]+)/[^/]+/[^/]+$' for speaker/session/file, or "
    "'([^/]+)/[^/]+$' for the file's own folder"
)
NOISE_RULES = (leaks.same_audio, leaks.same_file, leaks.same_real_name)


class DataFolder:
    """A data file, and the corpora that it describes.

    Bad files and leaks are refused, or with `strict` off, gathered in `problems`.
    """

    def __init__(
        self, path: Path, settings: CorpusSettings, data_seed: int, cache: Path, strict: bool = True
    ) -> None:
        self.path = expand_home(path).absolute()
        self._settings = settings
        self._seed = data_seed
        self.data = yamlfile.check(DataFile, yamlfile.read(self.path), str(self.path))
        self._name = f"{self.path.parent.resolve().name}/{self.path.name}"
        self._cache = cache / digest_json(str(self.path))
        self.problems: list[str] = []
        self._object: Callable[[list[str]], None] = refuse if strict else self.problems.extend
        self._found: dict[str | Difference, list[Entry]] = {}
        self._notes: list[str] = []

    def speakers(self, draw: int = 0) -> Corpus:
        if not (given := self.data.separation):
            raise BadInput(f"{self.path}: separation: needed for this task")
        self._notes = []
        entries = self._list(given.audio)
        listing = resolve(given.speakers, self.path) if given.speakers else None
        cache = self._cache.with_suffix(".speakers.json")
        corpus = load_speakers(
            self._name, entries, listing, self._settings, self._seed, cache, draw
        )
        return replace(corpus, notes=self._notes + corpus.notes)

    def corpus(self, with_noise: bool = True, draw: int = 0) -> Corpus:
        """Check every file, and split them."""
        data = self.data
        if not data.speech or (with_noise and not data.noise):
            lacking = "noise" if data.speech else "speech"
            raise BadInput(f"{self.path}: {lacking}: needed for this task")
        families = data.noise if with_noise else {}
        spoken = [s for key, paths in data.speech if key != "speaker" for s in paths or []]
        noises = [s for family in families.values() for _, sources in family for s in sources or []]
        self._notes = []
        self._found = {source: self._list(source) for source in dict.fromkeys(spoken)}
        self._found |= {
            source: one_microphone(self._list(source)) for source in dict.fromkeys(noises)
        }
        entries = (entry for listed in self._found.values() for entry in listed)
        cache = self._cache.with_suffix(".json" if with_noise else ".speech.json")
        contents = Contents(entries, cache)
        self._object(contents.faults)

        speech = {
            part: splits.limit(clips, getattr(self._settings, part), self._seed)
            for part, clips in self._split_speech(data.speech, contents).items()
        }
        if not (noise := {name: self._split_noise(name, contents, draw) for name in families}):
            return Corpus(self._name, speech, {}, "", notes=self._notes)
        tested = data.test_noise
        held_out = {f"noise.{tested}.{part}": noise[tested][part] for part in ("dev", "test")}
        seen = [
            c for parts in noise.values() for p in ("observed", "added") for c in parts.get(p, [])
        ]
        self._object(leaks.leaks({"the training noise": seen, **held_out}, *NOISE_RULES))
        return Corpus(self._name, speech, noise, tested, notes=self._notes)

    def _list(self, source: str | Difference) -> list[Entry]:
        """Notes the files that are passed over."""
        given = source if isinstance(source, str) else source.noisy
        listing = survey(resolve(given, self.path))
        if listing.passed_over:
            self._notes.append(f"Files in {given}: {describe_passed_over(listing.passed_over)}.")
        if isinstance(source, str):
            return listing.entries
        return list_differences(resolve(source.noisy, self.path), resolve(source.clean, self.path))

    def _speech_clips(self, speech: Speech, contents: Contents) -> Parts:
        sources = [
            (part, source)
            for part in ("train", "validation", "dev", "test")
            for source in getattr(speech, part) or []
        ]
        listings = [self._found[source] for _, source in sources]
        readings = find_speakers(listings, speech.speaker, UNCLEAR)
        parts: Parts = {}
        for (part, source), entries, reading in zip(sources, listings, readings, strict=True):
            clips = filter(None, map(contents.clip, entries, reading.names))
            parts.setdefault(part, []).extend(clips)
            if reading.doubt:
                self._notes.append(f"speech.{part} ({source}) {reading.doubt}.")
        return parts

    def _split_speech(self, speech: Speech, contents: Contents) -> Parts:
        parts = self._speech_clips(speech, contents)
        named = {f"speech.{part}": clips for part, clips in parts.items()}
        speakers = leaks.leaks(named, leaks.same_speaker)
        if speakers:
            speakers[-1] += f". {MISREAD}"
        self._object(leaks.leaks(named, leaks.same_audio) + speakers)
        # Speakers who share audio must be dealt together.
        parts["train"] = leaks.regrouped(parts["train"], leaks.same_audio)
        parts = {part: leaks.without_copies(leaks.regrouped(c)) for part, c in parts.items()}
        shares = {p: s for p, s in splits.SPEAKER_SHARES.items() if p == "train" or p not in parts}
        try:
            return parts | splits.deal(
                parts["train"], shares, self._seed, "speakers in speech.train"
            )
        except BadInput as error:
            raise BadInput(f"{error}. {MISREAD}") from None

    def _noise_clips(self, sources: Iterable[str | Difference], contents: Contents) -> list[Clip]:
        clips = []
        for entry in (entry for source in sources for entry in self._found[source]):
            if clip := contents.clip(entry, entry.group or recording_of(entry.name)):
                named = entry.group or CLIP_OF.fullmatch(Path(entry.name).stem)
                clips.append(replace(clip, recording=clip.group) if named else clip)
        return clips

    def _split_noise(self, name: str, contents: Contents, draw: int) -> Parts:
        family, roles = self.data.noise[name], self.data.roles(name)
        if family.audio:
            shares = {part: share for part, share in splits.NOISE_SHARES.items() if part in roles}
            found = self._noise_clips(family.audio, contents)
            if len(shares) > 1:
                found = leaks.regrouped(found, *NOISE_RULES)
            what = f"recordings in noise.{name}"
            parts = splits.deal(
                _without_same_files(found), shares, splits.seed_of(self._seed, draw), what
            )
            return {part: parts[part] for part in roles}
        for part in roles:
            if not getattr(family, part):
                raise BadInput(f"noise.{name}: names its parts, and needs one called '{part}'")
        parts = {part: self._noise_clips(getattr(family, part), contents) for part in roles}
        named = {f"noise.{name}.{part}": clips for part, clips in parts.items()}
        self._object(leaks.leaks(named, *NOISE_RULES, leaks.same_recording))
        return {part: _without_same_files(clips) for part, clips in parts.items()}


def _without_same_files(noise: list[Clip]) -> list[Clip]:
    """A file or segment that is listed twice counts once. No score counts noise, so copies stay."""
    unique: dict[tuple[str, float | None, float], Clip] = {}
    for clip in noise:
        unique.setdefault((clip.digest, clip.start_s, clip.seconds), clip)
    return list(unique.values())
