"""Real recordings as a test set: noisy files, with their clean partners where there are any."""

import posixpath
import re
from collections import Counter
from dataclasses import replace

from study.corpus import leaks
from study.corpus.clips import Clip, Entry, ExtraTest
from study.corpus.contents import Contents
from study.corpus.names import Reading, find_speakers
from study.errors import BadInput

Key = tuple[str, int]  # a name, and which of the entries with that name it is
Partners = dict[Clip, Clip | None]  # each noisy clip's clean one


def partners(
    noisy: list[Entry], clean: list[Entry], speakers: Reading, contents: Contents, rate: int
) -> tuple[Partners, list[str]]:
    """Matched by relative name without extension, with a message for each file that is not."""
    below_shared = bool(clean) and not _by_name(noisy).keys() & _by_name(clean).keys()
    unmatched = _by_name(clean, below_shared)
    found: Partners = {}
    faults = []
    for (key, entry), speaker in zip(
        _by_name(noisy, below_shared).items(), speakers.names, strict=True
    ):
        clip = contents.clip(entry, speaker)  # None for a bad file, which is named elsewhere
        other = unmatched.pop(key, None)
        if clean and not other:
            faults.append(f"{entry.path}: has no clean file of its name")
        elif clip and not other:
            found[clip] = None
        elif clip and other and (partner := contents.clip(other, other.group or speaker)):
            if round(clip.seconds * rate) == round(partner.seconds * rate):
                shared = replace(partner, text=partner.text or clip.text)
                found[replace(clip, group=shared.group, text=shared.text)] = shared
            else:
                faults.append(
                    f"{entry.path} lasts {clip.seconds:.5f} s, but {other.path} lasts "
                    f"{partner.seconds:.5f} s; a pair must be aligned"
                )
    faults += [f"{entry.path}: has no noisy file of its name" for entry in unmatched.values()]
    return found, faults


def as_test(noisy: list[Clip], found: Partners) -> ExtraTest:
    return ExtraTest(noisy=noisy, clean=[clean for clip in noisy if (clean := found[clip])])


def _by_name(entries: list[Entry], below_shared: bool = False) -> dict[Key, Entry]:
    """`below_shared` drops the folder that all share, for manifests of noisy/a and clean/a."""
    names = [posixpath.splitext(entry.name)[0] for entry in entries]
    shared = posixpath.commonpath(map(posixpath.dirname, names)) if below_shared else ""
    counts: Counter[str] = Counter()
    found = {}
    for name, entry in zip(names, entries, strict=True):
        name = name.removeprefix(shared + "/")
        found[name, counts[name]] = entry
        counts[name] += 1
    return found


def speakers_of(entries: list[Entry], pattern: re.Pattern[str] | None) -> Reading:
    """Read apart from the training speech, whose splits a test set must not move."""
    for tried in (pattern, None):  # the pattern was written for another corpus's names
        try:
            return find_speakers([entries], tried, "")[0]
        except BadInput:
            continue
    folders = [entry.group or entry.path.parent.name for entry in entries]
    return Reading(folders, "does not show its speakers, so each file's folder counts as one")


def speech_leaks(where: str, test: ExtraTest, trained: list[Clip]) -> list[str]:
    """Audio, or a pair's speaker, that is in the training speech."""
    found = leaks.leaks(
        {"the training speech": trained, where: test.clean + test.noisy}, leaks.same_audio
    )
    # 103.wav counts as a speaker of its own, and is not the training speech's speaker 103.
    named = [c for c in test.clean if c.group != posixpath.splitext(posixpath.basename(c.name))[0]]
    return found + leaks.leaks({"the training speech": trained, where: named}, leaks.same_speaker)


def noise_in(test: ExtraTest) -> list[Clip]:
    """Each pair's noise, named as a family that is given by the same pair would name it."""
    return [
        replace(one, digest=f"{one.digest}-{other.digest}", file_audio="", audio="")
        for one, other in zip(test.noisy, test.clean, strict=False)
    ]
