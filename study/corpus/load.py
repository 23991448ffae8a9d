"""Turn a data file into a corpus."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from study import yamlfile
from study.corpus import families, leaks, pairs, splits
from study.corpus.clips import Clip, Corpus, CorpusSettings, Entry, ExtraTest, Parts
from study.corpus.contents import Contents
from study.corpus.datafile import DataFile, Difference, Speech, TestSet
from study.corpus.index import refuse
from study.corpus.layouts import describe_passed_over, list_differences, survey
from study.corpus.manifests import resolve
from study.corpus.microphones import one_microphone
from study.corpus.names import CLIP_OF, find_speakers, recording_of
from study.corpus.scenes import scene_of
from study.corpus.speakers import load_speakers
from study.corpus.transcripts import transcripts
from study.digests import digest_json
from study.errors import BadInput
from study.paths import expand_home

MISREAD = "If speakers are misread from the names, give a pattern as speech.speaker"
UNCLEAR = (
    "Give a pattern as speech.speaker: '([^/]+)/[^/]+/[^/]+$' for speaker/session/file, or "
    "'([^/]+)/[^/]+$' for the file's own folder"
)


@dataclass(frozen=True)
class _Checked:
    """What all draws share."""

    corpus: Corpus  # without its noise families
    noise: dict[str, Parts]  # their clips, not yet dealt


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
        self._checked: dict[bool, _Checked] = {}  # with noise, and without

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
        """Check every file, once for all draws, and split them. Only the noise differs by draw."""
        if with_noise not in self._checked:
            self._checked[with_noise] = self._check(with_noise)
        checked = self._checked[with_noise]
        corpus = checked.corpus
        if not with_noise:
            return corpus
        tested = self.data.test_noise
        dealt = {
            name: self._split_noise(name, found, draw) for name, found in checked.noise.items()
        }
        self._object(families.leaks_across(dealt, tested))
        parts = dealt[tested].parts
        heard = [clip for split in dealt.values() for clip in split.heard]
        tests = {}
        for name, given in self.data.tests.items():
            test = corpus.tests[f"test_{name}"]
            own = {f"tests.{name}": test.noise or pairs.noise_in(test)}
            for side, clips in [
                ("the training noise", heard),
                (f"noise.{tested}.dev", parts["dev"]),
            ]:
                self._object(leaks.leaks({side: clips, **own}, *families.NOISE_RULES))
            snr_alone = not (given.noise or given.noisy)
            tests[f"test_{name}"] = replace(test, noise=parts["test"]) if snr_alone else test
        notes = list(corpus.notes)
        if self.data.noise[tested].audio and "test_seen" not in parts:
            notes.append(f"noise.{tested} has no test_seen: its recordings are too short to cut.")
        return replace(
            corpus,
            noise={name: split.parts for name, split in dealt.items()},
            test_noise=tested,
            tests=tests,
            notes=notes,
            overlap=dealt[tested].overlap(),
        )

    def _check(self, with_noise: bool) -> _Checked:
        data = self.data
        if not data.speech or (with_noise and not data.noise):
            lacking = "noise" if data.speech else "speech"
            raise BadInput(f"{self.path}: {lacking}: needed for this task")
        noise = data.noise if with_noise else {}
        tests = {name: test for name, test in data.tests.items() if with_noise or test.noisy}
        self._notes = [
            f"tests.{name} is left out: it needs noise, and this task has none."
            for name in data.tests
            if name not in tests
        ]
        spoken = [s for key, paths in data.speech if key != "speaker" for s in paths or []]
        spoken += [s for test in tests.values() for s in (test.noisy or []) + (test.clean or [])]
        noises = [s for family in noise.values() for _, sources in family for s in sources or []]
        noises += [s for test in tests.values() for s in test.noise or []]
        listed = {source: self._list(source) for source in dict.fromkeys([*spoken, *noises])}
        self._found = {source: listed[source] for source in spoken}
        self._found |= {source: one_microphone(listed[source]) for source in noises}
        entries = (entry for found in self._found.values() for entry in found)
        cache = self._cache.with_suffix(".json" if with_noise else ".speech.json")
        contents = Contents(entries, cache)
        self._object(contents.faults)

        whole = self._split_speech(data.speech, contents)
        speech = {
            part: splits.limit(clips, getattr(self._settings, part), self._seed)
            for part, clips in whole.items()
        }
        trained = [clip for part, clips in whole.items() if part != "test" for clip in clips]
        extra = {
            f"test_{name}": self._real_test(f"tests.{name}", test, data.speech, trained, contents)
            if test.noisy
            else ExtraTest(
                families.without_same_files(self._noise_clips(test.noise or [], contents)), test.snr
            )
            for name, test in tests.items()
        }
        corpus = Corpus(self._name, speech, {}, "", notes=self._notes, tests=extra)
        return _Checked(corpus, {name: self._family_clips(name, contents) for name in noise})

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
            listed = self._transcribed(entries) if part == "test" else entries
            clips = filter(None, map(contents.clip, listed, reading.names))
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

    def _transcribed(self, entries: list[Entry]) -> list[Entry]:
        faults: list[str] = []
        texts = transcripts(entries, faults.append)
        if faults:
            self._notes.append(f"Transcripts that cannot be read: {len(faults)}, as {faults[0]}.")
        return [replace(entry, text=text) for entry, text in zip(entries, texts, strict=True)]

    def _real_test(
        self, where: str, test: TestSet, speech: Speech, trained: list[Clip], contents: Contents
    ) -> ExtraTest:
        noisy, clean = (
            self._transcribed([entry for source in sources or [] for entry in self._found[source]])
            for sources in (test.noisy, test.clean)
        )
        for entries in (noisy, clean):  # a file's segments pair up in the order of their times
            entries.sort(key=lambda entry: entry.span_s[0] if entry.span_s else 0)
        reading = pairs.speakers_of(noisy, speech.speaker)
        if reading.doubt:
            self._notes.append(f"{where} {reading.doubt}.")
        partners, faults = pairs.partners(
            noisy, clean, reading, contents, self._settings.sample_rate
        )
        self._object([f"{where}: {fault}" for fault in faults])
        whole = pairs.as_test(list(partners), partners)
        self._object(pairs.speech_leaks(where, whole, trained))
        kept = splits.limit(whole.noisy, self._settings.test, self._seed)
        if len(kept) < len(partners):
            self._notes.append(
                f"{where}: {len(kept)} of its {len(partners)} recordings are used, the most that "
                "corpus.test allows."
            )
        return pairs.as_test(kept, partners)

    def _noise_clips(self, sources: Iterable[str | Difference], contents: Contents) -> list[Clip]:
        clips = []
        for source in sources:
            root = resolve(source if isinstance(source, str) else source.noisy, self.path)
            folder = root.name if root.is_dir() else ""
            for entry in self._found[source]:
                if clip := contents.clip(entry, entry.group or recording_of(entry.name)):
                    named = entry.group or CLIP_OF.fullmatch(Path(entry.name).stem)
                    recording = clip.group if named else ""
                    clips.append(replace(clip, recording=recording, scene=scene_of(entry, folder)))
        return clips

    def _family_clips(self, name: str, contents: Contents) -> Parts:
        """Under `audio`, or under the parts that the family names."""
        family = self.data.noise[name]
        parts = ["audio"] if family.audio else self.data.roles(name)
        for part in parts:
            if not getattr(family, part):
                raise BadInput(f"noise.{name}: names its parts, and needs one called '{part}'")
        return {part: self._noise_clips(getattr(family, part), contents) for part in parts}

    def _split_noise(self, name: str, found: Parts, draw: int) -> families.Split:
        shared = self._settings.shared_recordings
        if "audio" in found:
            roles = self.data.roles(name)
            split = families.deal_family(name, found["audio"], roles, shared, self._seed, draw)
        else:
            split = families.named_family(found)
        self._object(families.leaks_within(name, split.parts, shared))
        return split
