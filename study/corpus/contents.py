"""Turn entries into clips by decoding them, and give copies of a sound one name."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from study.audio import files
from study.corpus import index, spans
from study.corpus.clips import Clip, Entry, Span
from study.corpus.fingerprints import HEAD_S, Fingerprint, fingerprint, matches
from study.corpus.links import Links
from study.corpus.stretches import loudness
from study.errors import BadInput

Stretch = tuple[Span | None, Path | None]  # what an entry takes of its file, and what it subtracts
WHOLE: Stretch = (None, None)


class Contents:
    """What some entries hold. `faults` names each bad file and segment."""

    def __init__(self, entries: Iterable[Entry], cache: Path) -> None:
        entries = list(entries)
        # A file is measured once, however many entries take from it. Each stretch has its place.
        self._stretches: dict[Path, dict[Stretch, int]] = defaultdict(dict)
        for entry in entries:
            stretches = self._stretches[entry.path]
            stretches.setdefault((entry.span_s, entry.minus), len(stretches))
            if entry.minus:
                clean = self._stretches[entry.minus]
                clean.setdefault(WHOLE, len(clean))
        asked = {path: list(stretches) for path, stretches in self._stretches.items()}
        self._facts, self.faults = index.inspect(self._stretches, cache, self._measure, asked)
        self.faults += filter(None, map(self._fault_of, entries))
        prints = {}
        for path, (digest, _, whole, measured) in self._facts.items():
            prints[digest] = whole
            for stretch, found in zip(self._stretches[path], measured, strict=True):
                if stretch != WHOLE and isinstance(found, list):
                    prints[self._name(path, stretch)] = found[1]
        self._copies = link_copies(prints)

    def clip(self, entry: Entry, group: str) -> Clip | None:
        """None for an entry with a fault."""
        if not isinstance(found := self._measured(entry), list):
            return None
        seconds, _, start_s, levels = found
        digest = self._name(entry.path, (None, entry.minus))
        partial = entry.span_s and seconds < self._facts[entry.path][1]
        span = entry.span_s if partial else None
        return Clip(
            f"{entry.name} at {span[0]:.3f} s" if span else entry.name,
            group,
            seconds,
            digest,
            str(entry.path),
            str(entry.minus) if entry.minus else None,
            start_s=start_s if span else None,
            text=entry.text,
            loudness=bytes.fromhex(levels),
            file_audio=self._copies.first(digest),
            audio=self._copies.first(self._name(entry.path, (span, entry.minus))),
        )

    def _measured(self, entry: Entry) -> Any:
        if entry.path not in self._facts or (entry.minus and entry.minus not in self._facts):
            return None
        return self._facts[entry.path][3][self._stretches[entry.path][entry.span_s, entry.minus]]

    def _fault_of(self, entry: Entry) -> str:
        found = self._measured(entry)
        return f"{entry.line}: {found}" if isinstance(found, str) else ""

    def _name(self, path: Path, stretch: Stretch) -> str:
        span, minus = stretch
        digests = [self._facts[file][0] for file in (path, minus) if file in self._facts]
        return "-".join(digests) + (f" {span}" if span else "")

    def _measure(self, path: Path) -> list[Any]:
        """A file's seconds and fingerprint, and for each stretch the same or else its fault.

        A stretch also has its start, on a whole sample, and its loudness.
        """
        stretches = self._stretches[path]
        measured: dict[Stretch, Any] = {}
        if any(span is None for span, _ in stretches):
            samples, rate = files.decode(path)
            length = len(samples)
            whole = fingerprint(samples, rate)
            measured[WHOLE] = [length / rate, None, 0, loudness(samples, rate).hex()]
        else:  # a file that is used only by its segments may be of any length
            rate, length, whole = scan(path)
        if others := sorted(stretches.keys() - {WHOLE}, key=_start_of):
            with files.Reader(path) as reader:
                for stretch in others:
                    measured[stretch] = _measure_stretch(path, reader, length, stretch)
        return [length / rate, whole, [measured[stretch] for stretch in stretches]]


def _start_of(stretch: Stretch) -> float:
    return stretch[0][0] if stretch[0] else 0


def _measure_stretch(
    path: Path, reader: files.Reader, length: int, stretch: Stretch
) -> list[Any] | str:
    span, minus = stretch
    rate = reader.rate
    try:
        frames = spans.frames_of(span or (0, None), path, rate, length)
    except BadInput as error:
        return str(error)
    if len(frames) > files.MAX_HOURS * 3600 * rate:
        return f"the segment is longer than the limit of {files.MAX_HOURS} hours; split it"
    reader.seek(frames.start)
    samples = files.mono(reader.read(len(frames)))
    if not np.ptp(samples):
        return f"the segment of {path} is silent"
    if minus:  # the noise must be known by itself, and not by the speech that it was under
        clean = files.read(minus, rate, (frames.start / rate, len(frames) / rate))
        samples = samples[: len(clean)] - clean[: len(samples)]
    if not len(samples):
        return f"the segment lies past the end of {minus}"
    levels = loudness(samples, rate).hex()
    return [len(frames) / rate, fingerprint(samples, rate), frames.start / rate, levels]


def scan(path: Path, to_end: bool = True) -> tuple[int, int, Fingerprint | None]:
    """A file's rate, the frames that were read and its fingerprint, in bounded memory."""
    with files.Reader(path) as reader:
        head = files.mono(reader.read(HEAD_S * reader.rate))
        length = len(head)
        while to_end and (count := len(reader.read(10 * reader.rate))):
            length += count
        return reader.rate, length, fingerprint(head, reader.rate)


def link_copies(prints: dict[str, Fingerprint | None]) -> Links:
    """Links the names whose fingerprints match."""
    known = {name: found for name, found in prints.items() if found}
    names = list(known)
    links = Links()
    for first, second in matches(list(known.values())):
        links.join(names[first], names[second])
    return links
