"""What is said in each utterance, from a manifest or from the text files beside it."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from study.corpus.clips import Entry
from study.corpus.manifests import keyed_lines, read_text
from study.errors import BadInput

TIMIT_SAMPLES = re.compile(r"^\s*(0\s+\d+|\d+\s+\d{4,})\s")  # the first and last, before the words


def transcripts(
    entries: Iterable[Entry], on_fault: Callable[[str], None] = lambda fault: None
) -> list[str]:
    """One for each entry. It is empty where there is none, or where it cannot be read."""
    chapter = cache(_librispeech_chapter)
    found = []
    for entry in entries:
        text = entry.text
        if not text and not entry.span_s:  # a file's words are not those of one segment
            try:
                text = words_beside(entry.path) or chapter(entry.path.parent).get(
                    entry.path.stem, ""
                )
            except (BadInput, OSError) as error:
                on_fault(str(error))
        found.append(" ".join(text.split()))
    return found


def beside(path: Path, suffix: str) -> Path | None:
    """The file with an audio file's name and another suffix, in either letter case."""
    stem = re.sub(r"\.wav$", "", path.stem, flags=re.IGNORECASE)  # of SA1.WAV.wav
    named = (path.with_name(stem + spelling) for spelling in (suffix, suffix.upper()))
    return next(filter(Path.is_file, named), None)


def words_beside(path: Path) -> str:
    file = beside(path, ".txt")
    return TIMIT_SAMPLES.sub("", read_text(file)) if file else ""


def _librispeech_chapter(folder: Path) -> dict[str, str]:
    files = sorted(folder.glob("[!.]*.trans.txt"))
    return {key: text for file in files for key, text in keyed_lines(file).items()}
