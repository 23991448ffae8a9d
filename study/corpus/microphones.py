"""Keep one microphone of each noise recording, with all its segments."""

from dataclasses import replace

from study.corpus.clips import Entry
from study.corpus.layouts import first_channels


def one_microphone(entries: list[Entry]) -> list[Entry]:
    """Microphones are files, so a file's further segments are not taken for further channels."""
    by_file = {entry.path: replace(entry, group=None) for entry in entries}
    groups = {entry.path: entry.group for entry in first_channels(list(by_file.values()))}
    return [
        replace(entry, group=entry.group or groups[entry.path])
        for entry in entries
        if entry.path in groups
    ]
