"""What the names of files say about their speakers and recordings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from study.corpus.clips import Entry
from study.errors import BadInput

# File names that start with the speaker: LibriSpeech, LibriTTS, and VCTK or VoiceBank.
SPEAKER_FIRST = re.compile(
    r"(\d+)-\d+-\d+|(\d+)_\d+_\d{6}_\d{6}|(p\d{3})_\d{3}(?:_mic\d)?", re.IGNORECASE
)
TIMIT_SPEAKER = re.compile(r"([FM])[A-Z]{3}\d", re.IGNORECASE)
VOXCELEB_SPEAKER = re.compile(r"id\d{5}")
SPEAKER_LABEL = re.compile(r"(speaker|spkr?|talker|subject|participant|actor|male|female)[-_ ]?\d+")
DATE = re.compile(r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d")
COUNTER = re.compile(r"[a-z]?0*\d{0,2}")
CLIP_OF = re.compile(r"(.+)__\d+")
# Words for parts, formats, sessions and takes, which name nobody and no particular recording.
PLAIN_WORD = re.compile(
    r"(audio|background|batch|book|chapter|chunk|clean|clip|corpus|data|dataset|day|dev|dr|eval"
    r"|female|file|flac|male|mic|noise|noisy|other|part|rec|recording|sample|seg|segment|ses"
    r"|session|set|sound|speech|take|test|track|train|untitled|utt|utterance|val|valid"
    r"|validation|video|wav|zoom)s?"
)

Folders = tuple[str, ...]


def folded(name: str) -> str:
    """The same for every letter case and Unicode form of a name."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def recording_of(name: str) -> str:
    """`<recording>__<n>` names a clip of a recording; any other file is a recording itself."""
    path = PurePosixPath(name)
    match = CLIP_OF.fullmatch(path.stem)
    return match[1] if match else str(path.with_suffix(""))


def is_plain(name: str) -> bool:
    """Whether unrelated recordings might well share a name, as `1` or `rec0`."""
    if re.search(r"\d{6}", name):  # a date, or an archive's number
        return False
    # A letter or two is a label, except in scripts where it is a word.
    return all(
        (len(word) <= 2 and word.isascii()) or PLAIN_WORD.fullmatch(word) for word in _words(name)
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", folded(name))


def _names_nobody(folder: str) -> bool:
    words = _words(folder)
    if not words:
        return bool(DATE.match(folder))
    return all(PLAIN_WORD.fullmatch(word) for word in words)


@dataclass(frozen=True)
class Reading:
    """The speakers of a listing's entries, in order."""

    names: list[str]
    doubt: str = ""  # how they were read, if that might be wrong


def find_speakers(
    listings: Sequence[Sequence[Entry]], pattern: re.Pattern[str] | None, remedy: str
) -> list[Reading]:
    """By a manifest, the user's pattern, a known corpus's naming, or else the folders.

    The listings of a corpus are read together, since a small one may show too little alone.
    """
    stated = [[_stated_speaker(entry, pattern) for entry in listing] for listing in listings]
    trees = [
        _Tree([entry.name for entry, name in zip(listing, names, strict=True) if not name])
        for listing, names in zip(listings, stated, strict=True)
    ]
    outermost = {folded(folders[0]) for tree in trees for folders in tree.folders if folders}
    if not _are_sessions([folders for tree in trees for folders in tree.nested], outermost):
        folders, example = next(item for tree in trees for item in tree.nested.items())
        outer, inner, *_ = folders
        raise BadInput(
            f"{example}: either '{outer}' is a speaker and '{inner}' a session, or '{inner}' is a "
            f"speaker, and the folders do not show which. {remedy}"
        )
    found = []
    for listing, names, tree in zip(listings, stated, trees, strict=True):
        read = iter(tree.speakers(outermost))
        speakers = [name or next(read) for name in names]
        found.append(Reading(speakers, tree.doubt(listing, speakers)))
    return found


def _stated_speaker(entry: Entry, pattern: re.Pattern[str] | None) -> str | None:
    if entry.group:
        return entry.group
    if pattern:
        if not (match := pattern.search(entry.name)) or not match[1]:
            raise BadInput(f"speech.speaker: the pattern finds no speaker in '{entry.name}'")
        return match[1]
    *folders, file = entry.name.split("/")
    stem = file.rsplit(".", 1)[0]
    if match := SPEAKER_FIRST.fullmatch(stem):
        return next(filter(None, match.groups()))
    # The path that was given may itself be one speaker's folder.
    outer, inner = ("", "", *entry.path.parts[:-1])[-2:]
    if VOXCELEB_SPEAKER.fullmatch(outer):
        return outer
    if TIMIT_SPEAKER.fullmatch(inner) and re.fullmatch(r"dr\d", outer, re.IGNORECASE):
        return inner
    return next((folder for folder in folders if SPEAKER_LABEL.fullmatch(folded(folder))), None)


class _Tree:
    """The folders above some files, without the levels that cannot be speakers."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.wrappers: list[str] = []  # the folders that hold all the files
        paths = [tuple(name.split("/")[:-1]) for name in names]
        kept = {path: path for path in paths}
        while kept and all(kept.values()):
            top = {folders[0] for folders in kept.values()}
            if all(map(_names_nobody, top)):
                cut = slice(1, None)
            elif len(top) == 1:
                self.wrappers += top
                cut = slice(1, None)
            elif all(_names_nobody(folders[-1]) for folders in kept.values()):
                cut = slice(-1)
            else:
                break
            kept = {path: folders[cut] for path, folders in kept.items()}
        self.folders: list[Folders] = [kept[path] for path in paths]
        # Those of two levels or more, each with one of its files.
        self.nested = {f: name for f, name in zip(self.folders, names, strict=True) if len(f) > 1}
        self._has_folders = len(kept) > 1

    def speakers(self, outermost: set[str]) -> list[str]:
        """`outermost` holds the top folders of all the corpus's trees."""
        if sole := next((name for name in self.wrappers if folded(name) in outermost), None):
            return [sole] * len(self.names)
        return [
            folders[0] if folders else self._without_folder(name)
            for name, folders in zip(self.names, self.folders, strict=True)
        ]

    def _without_folder(self, name: str) -> str:
        if self.wrappers:
            return self.wrappers[-1]
        path = PurePosixPath(name)
        word = re.split(r"[-_ ]", path.stem)[0]
        # Numbered files in day1/ and day2/ are better grouped by those than by their numbers.
        numbered = _names_nobody(word) or (word == path.stem and is_plain(word))
        return path.parent.name if numbered and path.parent.name and self._has_folders else word

    def doubt(self, listing: Sequence[Entry], speakers: list[str]) -> str:
        files = {entry.path for entry in listing}
        by_file_name = sum(not folders for folders in self.folders) > len(listing) / 2
        if by_file_name and len(set(speakers)) > max(1, 0.8 * len(files)):
            return (
                "names no speakers, so each file counts as one. If files share a speaker, that "
                "speaker may be on both sides of a split, and the intervals are too narrow"
            )
        if self.nested:
            outer, inner, *_ = next(iter(self.nested))
            return f"is read as speaker/session/file, as with '{outer}' and its session '{inner}'"
        return ""


def _are_sessions(nested: list[Folders], outermost: set[str]) -> bool:
    """Whether the inner of two levels is a speaker's sessions, and not a group's speakers.

    Groups, such as accents or rooms, are fewer than the speakers in each, whose names may recur.
    """
    pairs = {(folded(outer), folded(inner)) for outer, inner, *_ in nested}
    outers = {outer for outer, _ in pairs}
    counts = Counter(inner for _, inner in pairs)
    recurring = [inner for inner, count in counts.items() if count > 1 or inner in outermost]
    if not all(COUNTER.fullmatch(inner) or _names_nobody(inner) for inner in recurring):
        return False
    return len(counts) <= len(outers) ** 2
