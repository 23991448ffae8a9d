"""Turn a data file into a corpus."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from study import yamlfile
from study.corpus import splits
from study.corpus.clips import Clip, Corpus, CorpusSettings
from study.corpus.datafile import DataFile
from study.corpus.index import find_audio, inspect
from study.errors import BadInput
from study.store.files import digest_json

Lister = Callable[[list[str], Callable[[str], str]], list[Clip]]


def load_corpus(path: Path, settings: CorpusSettings, data_seed: int, cache: Path) -> Corpus:
    """Check every file that the data file names, and split them."""
    path = path.expanduser().absolute()
    data = yamlfile.check(DataFile, yamlfile.read(path), str(path))
    listed = [data.speech.model_dump(exclude={"speaker"}), *data.model_dump()["noise"].values()]
    try:
        found = {
            entry: find_audio(path.parent / Path(entry.replace("\\", "/")).expanduser())
            for parts in listed
            for entries in parts.values()
            for entry in entries or []
        }
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None
    files = list({file: None for names in found.values() for file in names.values()})
    facts = inspect(files, cache / f"{digest_json(str(path))}.json")

    def clips(entries: list[str], group_of: Callable[[str], str]) -> list[Clip]:
        unique: dict[str, Clip] = {}  # a copy of a file counts once
        for name, file in (item for entry in entries for item in found[entry].items()):
            digest, seconds = facts[file]
            unique.setdefault(digest, Clip(name, group_of(name), seconds, digest, str(file)))
        return list(unique.values())

    speech = _split_speech(data, clips, data_seed)
    speech = {
        part: splits.limit(speech[part], getattr(settings, part), data_seed) for part in speech
    }
    noise = {name: _split_noise(data, name, clips, data_seed) for name in data.noise}
    held_out = {f"noise.{data.test_noise}.{p}": noise[data.test_noise][p] for p in ("dev", "test")}
    trained_on = [
        clip for parts in noise.values() for p in ("observed", "added") for clip in parts.get(p, [])
    ]
    splits.refuse_leaks({"the training noise": trained_on, **held_out}, None)
    return Corpus(f"{path.parent.resolve().name}/{path.name}", speech, noise, data.test_noise)


def _split_speech(data: DataFile, clips: Lister, data_seed: int) -> dict[str, list[Clip]]:
    speaker_of = partial(splits.speaker_of, pattern=data.speech.speaker)
    parts = {
        part: clips(entries, speaker_of)
        for part in ("train", "validation", "dev", "test")
        if (entries := getattr(data.speech, part))
    }
    shares = {p: s for p, s in splits.SPEAKER_SHARES.items() if p == "train" or p not in parts}
    try:
        splits.refuse_leaks({f"speech.{part}": found for part, found in parts.items()}, "speaker")
        return parts | splits.deal(parts["train"], shares, data_seed, "speakers in speech.train")
    except BadInput as error:
        raise BadInput(
            f"{error}. If speakers are misread from the names, give a pattern as speech.speaker"
        ) from None


def _split_noise(data: DataFile, name: str, clips: Lister, data_seed: int) -> dict[str, list[Clip]]:
    family, roles = data.noise[name], data.roles(name)
    if family.audio:
        shares = {part: share for part, share in splits.NOISE_SHARES.items() if part in roles}
        found = clips(family.audio, splits.recording_of)
        parts = splits.deal(found, shares, data_seed, f"recordings in noise.{name}")
        return {part: parts[part] for part in roles}
    for part in roles:
        if not getattr(family, part):
            raise BadInput(f"noise.{name}: names its parts, and needs one called '{part}'")
    parts = {part: clips(getattr(family, part), splits.recording_of) for part in roles}
    splits.refuse_leaks({f"noise.{name}.{part}": found for part, found in parts.items()}, None)
    # Two folders may each hold an unrelated 1.wav; only `__<n>` says that clips belong together.
    cut = {
        f"noise.{name}.{part}": [clip for clip in found if "__" in Path(clip.name).stem]
        for part, found in parts.items()
    }
    splits.refuse_leaks(cut, "recording")
    return parts
