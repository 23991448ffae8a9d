"""The scene of a noise recording, by which its family's splits are stratified.

A scene is a path from the broad to the narrow, such as `outdoor/street`.
"""

import re
from pathlib import PurePosixPath

from study.corpus.clips import Entry
from study.corpus.names import folded

CHIME = re.compile(r"bgd_\d{6}_\d{3}_(bus|caf|ped|str)")
# The first letter is DEMAND's category: domestic, nature, office, public, street or transport.
DEMAND = re.compile(
    r"(?<![a-z])(d(kitchen|living|washing)|n(field|park|river)|o(hallway|meeting|office)"
    r"|p(cafeter|resto|station)|s(cafe|psquare|traffic)|t(bus|car|metro))(?![a-z])"
)


def scene_of(entry: Entry, folder: str = "") -> str:
    """By a manifest, a known corpus's naming, or else the folders from `folder` down."""
    if entry.scene:
        return folded(entry.scene)
    name = folded(f"{folder}/{entry.name}")
    if match := CHIME.search(name):
        return match[1]
    if match := DEMAND.search(name):
        return f"{match[1][0]}/{match[1]}"
    return str(PurePosixPath(name).parent)
