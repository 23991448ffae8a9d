"""The corpus for separation: a few speakers, each with sentences split three ways."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from study.audio import files
from study.corpus import leaks, splits
from study.corpus.clips import Clip, Corpus, CorpusSettings, Entry
from study.corpus.contents import Contents
from study.corpus.index import refuse
from study.corpus.links import Links
from study.corpus.manifests import read_table, read_text
from study.corpus.names import TIMIT_SPEAKER, find_speakers, folded
from study.corpus.transcripts import beside, words_beside
from study.errors import BadInput

UNCLEAR = "Give a manifest with a speaker column as separation.audio"
SEXES = {"f": "F", "female": "F", "m": "M", "male": "M"}


def load_speakers(
    name: str,
    entries: list[Entry],
    listing: Path | None,
    settings: CorpusSettings,
    data_seed: int,
    cache: Path,
    draw: int,
) -> Corpus:
    (reading,) = find_speakers([entries], None, UNCLEAR)
    spellings: dict[str, str] = {}
    by_speaker = defaultdict(list)
    for entry, speaker in zip(entries, reading.names, strict=True):
        by_speaker[spellings.setdefault(folded(speaker), speaker)].append(entry)
    sex_of = _listed_sexes(listing) if listing else _timit_sex
    ranked = sorted(by_speaker, key=lambda speaker: splits.rank(speaker, data_seed))
    every = {speaker: sex_of(speaker) for speaker in ranked}
    turns = chain(*zip_longest(*([s for s in ranked if every[s] == sex] for sex in "FM")))
    sexes = {s: every[s] for s in sorted([s for s in turns if s][: settings.speakers])}

    contents = Contents((entry for speaker in sexes for entry in by_speaker[speaker]), cache)
    refuse(contents.faults)
    clips = [
        _labelled(clip, entry)
        for speaker in sexes
        for entry in by_speaker[speaker]
        if (clip := contents.clip(entry, speaker))
    ]
    for first, second in leaks.copies(clips):
        if clips[first].group != clips[second].group:
            raise BadInput(
                f"separation: {clips[first].path} and {clips[second].path} are the same audio, "
                "under two speakers"
            )
    parts = split_sentences(_tied(clips), settings, splits.seed_of(data_seed, draw))
    notes = [f"separation.audio {reading.doubt}."] if reading.doubt else []
    return Corpus(name, parts, {}, "", sexes, notes)


def _tied(clips: list[Clip]) -> list[Clip]:
    """Clips that share audio become one sentence, which no split parts. A copy counts once."""
    links = Links()
    for first, second, _ in leaks.same_audio(clips):
        links.join(clips[first].sentence, clips[second].sentence)
    return [
        replace(clip, sentence=links.first(clip.sentence)) for clip in leaks.without_copies(clips)
    ]


def split_sentences(
    clips: list[Clip], settings: CorpusSettings, data_seed: splits.Seed
) -> dict[str, list[Clip]]:
    """By what is said: a sentence that anyone is tested on is in no speaker's training.

    Sentences that several speakers read go to test first, for the same-sentence mixtures.
    """
    readers = Counter(sentence for sentence, _ in {(clip.sentence, clip.group) for clip in clips})
    clips = sorted(
        clips, key=lambda clip: (-readers[clip.sentence], splits.rank(clip.sentence, data_seed))
    )
    sizes, parts = Counter(clip.group for clip in clips), {}
    for part, least, share in [("test", 2, 4), ("dev", 1, 8)]:
        wanted = {s: min(max(least, n // share), getattr(settings, part)) for s, n in sizes.items()}
        parts[part] = _first(clips, wanted)
        spent = {clip.sentence for clip in parts[part]}
        # Dev prefers sentences of one reader, since each that it takes is lost to all readers.
        clips = sorted(
            (c for c in clips if c.sentence not in spent), key=lambda c: readers[c.sentence]
        )
    parts["train"] = _first(clips, dict.fromkeys(sizes, settings.train))
    if lacking := set(sizes) - {clip.group for clip in parts["train"]}:
        raise BadInput(
            f"separation: '{min(lacking)}' has too few sentences to leave any for training"
        )
    return {
        part: sorted(parts[part], key=lambda clip: clip.group) for part in ("train", "dev", "test")
    }


def _first(clips: list[Clip], wanted: dict[str, int]) -> list[Clip]:
    return [
        c
        for speaker, count in wanted.items()
        for c in [c for c in clips if c.group == speaker][:count]
    ]


def _timit_sex(speaker: str) -> str:
    if not (match := TIMIT_SPEAKER.fullmatch(speaker)):
        raise BadInput(f"separation.speakers: needed, to give the sex of '{speaker}'")
    return match[1].upper()


def _listed_sexes(listing: Path) -> Callable[[str], str]:
    said = defaultdict[str, set[str]](set)
    for _, row in read_table(listing, ("speaker",)):
        if sex := SEXES.get(row.get("sex", row.get("gender", "")).lower()):
            said[folded(row.get("speaker", ""))].add(sex)

    def sex_of(speaker: str) -> str:
        if not (sexes := said[folded(speaker)]):
            raise BadInput(f"{listing}: needs a row for speaker '{speaker}', with a sex of F or M")
        if len(sexes) > 1:
            raise BadInput(f"{listing}: gives speaker '{speaker}' as both F and M")
        return min(sexes)

    return sex_of


def _composed(text: str) -> str:
    """An accented letter has two spellings, and macOS names files with the rarer."""
    return unicodedata.normalize("NFC", text)


def _labelled(clip: Clip, entry: Entry) -> Clip:
    """With the sentence of its `.txt`, or else its name, and the phones of its `.phn`."""
    if clip.start_s is not None:  # a file's words and phones are not those of one segment
        return replace(clip, sentence=f"{clip.name} of {clip.digest}")
    sentence, phones = _composed(entry.path.stem.lower()), []
    if words := words_beside(entry.path):
        sentence = re.sub(r"[\W_]", "", _composed(words.lower())) or sentence
    if labels := beside(entry.path, ".phn"):
        rate, reached = files.rate_of(entry.path), 0
        for line, text in enumerate(_composed(read_text(labels)).splitlines(), 1):
            match = re.fullmatch(r"\s*(\d+)\s+(\d+)\s+(\S+)\s*", text, re.ASCII)
            if match and reached <= int(match[2]) and int(match[1]) < clip.seconds * rate + 1:
                phones.append(
                    (int(match[1]) / rate, (reached := int(match[2])) / rate, match[3].lower())
                )
            elif text.strip():
                raise BadInput(
                    f"{labels}, line {line}: expected `start_sample end_sample phone`, in order "
                    "and within the audio"
                )
    return replace(clip, sentence=sentence, phones=tuple(phones))
