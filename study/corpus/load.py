"""Turn a data file into a corpus."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from study import yamlfile
from study.corpus import splits
from study.corpus.clips import Clip, Corpus, CorpusSettings, Entry
from study.corpus.datafile import DataFile, Difference, Speech
from study.corpus.index import Facts, inspect, refuse
from study.corpus.layouts import first_channels, list_audio, list_differences
from study.corpus.manifests import resolve
from study.corpus.speakers import load_speakers
from study.errors import BadInput
from study.store.files import digest_json

Parts = dict[str, list[Clip]]
MISREAD = "If speakers are misread from the names, give a pattern as speech.speaker"


class DataFolder:
    """A data file, and the corpora that it describes.

    Bad files and leaks are refused, or with `strict` off, gathered in `problems`.
    """

    def __init__(
        self, path: Path, settings: CorpusSettings, data_seed: int, cache: Path, strict: bool = True
    ) -> None:
        self.path, self._settings, self._seed = path.expanduser().absolute(), settings, data_seed
        self.data = yamlfile.check(DataFile, yamlfile.read(self.path), str(self.path))
        self._name = f"{self.path.parent.resolve().name}/{self.path.name}"
        self._cache = cache / digest_json(str(self.path))
        self.problems: list[str] = []
        self._object: Callable[[list[str]], None] = refuse if strict else self.problems.extend
        self._found: dict[str | Difference, list[Entry]] = {}
        self._facts: Facts = {}

    def speakers(self) -> Corpus:
        if not (given := self.data.separation):
            raise BadInput(f"{self.path}: separation: needed for this task")
        audio = resolve(given.audio, self.path)
        listing = resolve(given.speakers, self.path) if given.speakers else None
        cache = self._cache.with_suffix(".speakers.json")
        return load_speakers(self._name, audio, listing, self._settings, self._seed, cache)

    def corpus(self, with_noise: bool = True) -> Corpus:
        """Check every file, and split them."""
        data = self.data
        if not data.speech or (with_noise and not data.noise):
            lacking = "noise" if data.speech else "speech"
            raise BadInput(f"{self.path}: {lacking}: needed for this task")
        families = data.noise if with_noise else {}
        spoken = [s for key, paths in data.speech if key != "speaker" for s in paths or []]
        noises = [s for family in families.values() for _, sources in family for s in sources or []]
        self._found = {source: self._list(source) for source in spoken}
        self._found |= {source: first_channels(self._list(source)) for source in noises}
        entries = (entry for listed in self._found.values() for entry in listed)
        cache = self._cache.with_suffix(".json" if with_noise else ".speech.json")
        self._facts, faults = inspect((p for e in entries for p in (e.path, e.minus) if p), cache)
        self._object(faults)

        speech = {
            part: splits.limit(clips, getattr(self._settings, part), self._seed)
            for part, clips in self._split_speech(data.speech).items()
        }
        if not (noise := {name: self._split_noise(name) for name in families}):
            return Corpus(self._name, speech, {}, "")
        tested = data.test_noise
        held_out = {f"noise.{tested}.{part}": noise[tested][part] for part in ("dev", "test")}
        seen = [
            c for parts in noise.values() for p in ("observed", "added") for c in parts.get(p, [])
        ]
        self._object(splits.leaks({"the training noise": seen, **held_out}, None))
        return Corpus(self._name, speech, noise, tested)

    def _list(self, source: str | Difference) -> list[Entry]:
        if isinstance(source, str):
            return list_audio(resolve(source, self.path))
        return list_differences(resolve(source.noisy, self.path), resolve(source.clean, self.path))

    def _clips(
        self, sources: Iterable[str | Difference], group_of: Callable[[str], str]
    ) -> list[Clip]:
        unique: dict[str, Clip] = {}  # a copy of a file counts once
        for entry in (entry for source in sources for entry in self._found[source]):
            paths = [path for path in (entry.path, entry.minus) if path]
            if all(path in self._facts for path in paths):
                digest = "-".join(self._facts[path][0] for path in paths)
                group, seconds = entry.group or group_of(entry.name), self._facts[entry.path][1]
                minus = str(entry.minus) if entry.minus else None
                unique.setdefault(
                    digest, Clip(entry.name, group, seconds, digest, str(entry.path), minus)
                )
        return list(unique.values())

    def _split_speech(self, speech: Speech) -> Parts:
        speaker_of = partial(splits.speaker_of, pattern=speech.speaker)
        parts = {
            part: self._clips(sources, speaker_of)
            for part in ("train", "validation", "dev", "test")
            if (sources := getattr(speech, part))
        }
        found = splits.leaks({f"speech.{part}": clips for part, clips in parts.items()}, "speaker")
        self._object([*found[:-1], f"{found[-1]}. {MISREAD}"] if found else [])
        shares = {p: s for p, s in splits.SPEAKER_SHARES.items() if p == "train" or p not in parts}
        try:
            return parts | splits.deal(
                parts["train"], shares, self._seed, "speakers in speech.train"
            )
        except BadInput as error:
            raise BadInput(f"{error}. {MISREAD}") from None

    def _split_noise(self, name: str) -> Parts:
        family, roles = self.data.noise[name], self.data.roles(name)
        if family.audio:
            shares = {part: share for part, share in splits.NOISE_SHARES.items() if part in roles}
            found = self._clips(family.audio, splits.recording_of)
            parts = splits.deal(found, shares, self._seed, f"recordings in noise.{name}")
            return {part: parts[part] for part in roles}
        for part in roles:
            if not getattr(family, part):
                raise BadInput(f"noise.{name}: names its parts, and needs one called '{part}'")
        parts = {part: self._clips(getattr(family, part), splits.recording_of) for part in roles}
        named = {f"noise.{name}.{part}": clips for part, clips in parts.items()}
        # Two folders may each hold an unrelated 1.wav, so a file's own name says nothing.
        cut = {
            p: [c for c in clips if not c.name.startswith(f"{c.group}.")]
            for p, clips in named.items()
        }
        self._object(
            list(dict.fromkeys([*splits.leaks(named, None), *splits.leaks(cut, "recording")]))
        )
        return parts
