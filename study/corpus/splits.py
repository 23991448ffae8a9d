"""Deal clips to parts by their speaker or recording, in an order that a seed fixes."""

import hashlib
from collections import defaultdict
from itertools import chain, zip_longest

from study.corpus.clips import Clip
from study.errors import BadInput

Seed = int | str

# In the order dealt. Parts that the data file names leave their share to the others.
SPEAKER_SHARES = {"dev": 0.1, "validation": 0.05, "train": 0.85}


def shuffled_groups(clips: list[Clip], data_seed: Seed) -> list[list[Clip]]:
    """Clips by group. The order comes from each group's name, so adding one moves few others."""
    groups = defaultdict(list)
    for clip in clips:
        groups[clip.group].append(clip)
    names = sorted(groups, key=lambda name: rank(name, data_seed))
    return [sorted(groups[name], key=lambda clip: rank(clip.name, data_seed)) for name in names]


def seed_of(data_seed: int, draw: int) -> Seed:
    """What orders things in one draw of the splits."""
    return f"{data_seed} draw {draw}" if draw else data_seed


def rank(name: str, data_seed: Seed) -> bytes:
    return hashlib.sha256(f"{data_seed}/{name}".encode(errors="surrogateescape")).digest()


def too_few(what: str, found: int, parts: list[str]) -> BadInput:
    return BadInput(
        f"{what}: found {found}, but the parts {', '.join(parts)} need one each. "
        "Add more, or name the parts in the data file"
    )


def deal(
    clips: list[Clip], shares: dict[str, float], data_seed: Seed, what: str
) -> dict[str, list[Clip]]:
    """Deal whole groups to the parts: at least one each, and the rest to the last."""
    groups = shuffled_groups(clips, data_seed)
    if len(groups) < len(shares):
        raise too_few(what, len(groups), list(shares))
    parts, unit = {}, len(groups) / sum(shares.values())
    for later, (part, share) in zip(reversed(range(len(shares))), shares.items(), strict=True):
        count = min(max(1, round(share * unit)), len(groups) - later) if later else len(groups)
        parts[part], groups = list(chain(*groups[:count])), groups[count:]
    return parts


def limit(clips: list[Clip], count: int, data_seed: int) -> list[Clip]:
    """At most `count` clips, taken from each speaker in turn, and listed speaker by speaker."""
    turns = chain(*zip_longest(*shuffled_groups(clips, data_seed)))
    kept = [clip for clip in turns if clip][:count]
    return sorted(kept, key=lambda clip: (clip.group, clip.name))
