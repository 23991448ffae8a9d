"""Split the noise families for one draw, and find the leaks between their parts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, combinations

from study.corpus import leaks, splits
from study.corpus.clips import Clip, Parts
from study.corpus.stretches import deal_stretches

FOLDS = 4  # each draw tests on one of them: 25% of the recordings
DEV_SHARE = 0.15
TRAINING = ("observed", "added")
NOISE_RULES = (leaks.same_audio, leaks.same_file, leaks.same_real_name)

Recordings = list[list[Clip]]


@dataclass(frozen=True)
class Split:
    parts: Parts
    heard: list[Clip]  # what training hears any of, uncut, since copies are known by whole clips

    def overlap(self) -> float:
        return len(_groups(self.parts["test"])) / max(1, len(_groups(self.heard)))


def deal_family(
    name: str, clips: list[Clip], roles: list[str], shared: bool, data_seed: int, draw: int
) -> Split:
    """Whole recordings for test and dev, and stretches of the others for the remaining parts."""
    seed = splits.seed_of(data_seed, draw)
    training = [part for part in TRAINING if part in roles]
    tested = "test" in roles
    if len(roles) > 1:
        clips = leaks.regrouped(clips, *NOISE_RULES)
    clips = without_same_files(clips)
    count = len(_groups(clips))
    too_few = splits.too_few(f"recordings in noise.{name}", count, roles)
    if count < (len(roles) if tested or not shared else 1):
        raise too_few
    if len(roles) == 1:
        return Split({roles[0]: _flat(splits.shuffled_groups(clips, data_seed))}, clips)

    held_out: Parts = {}
    if tested:
        held_out["test"] = _test_fold(clips, data_seed, draw)
        clips = _without(clips, held_out["test"])
        held_out["dev"] = _dev(_by_scene(clips, seed), round(DEV_SHARE * count))
        clips = _without(clips, held_out["dev"])
    heard = _by_scene(clips, seed)
    pools = [training] if shared else [[part] for part in training]
    parts: Parts = defaultdict(list)
    for place, pool in enumerate(pools):
        for part, cut in deal_stretches(heard[place :: len(pools)], pool, tested, seed).items():
            parts[part] += cut
    parts |= held_out
    if not all(parts[part] for part in roles):
        raise too_few
    return Split({part: parts[part] for part in [*roles, "test_seen"] if parts[part]}, clips)


def named_family(parts: Parts) -> Split:
    parts = {part: without_same_files(clips) for part, clips in parts.items()}
    return Split(parts, _flat(parts.get(part, []) for part in TRAINING))


def _by_scene(clips: list[Clip], seed: splits.Seed) -> Recordings:
    """Shuffled, with each scene's recordings together: every nth is then a stratified sample."""

    def place(recording: list[Clip]) -> list[bytes]:
        return [splits.rank(level, seed) for level in _scene(recording).split("/")]

    return sorted(splits.shuffled_groups(clips, seed), key=place)


def _scene(recording: list[Clip]) -> str:
    return min(clip.scene for clip in recording)


def _test_fold(clips: list[Clip], data_seed: int, draw: int) -> list[Clip]:
    folds = min(FOLDS, len(_groups(clips)))
    rotation, fold = divmod(draw, folds)
    recordings = _by_scene(clips, splits.seed_of(data_seed, rotation))
    # From the last fold, so that a study of one draw has the most recordings to train on.
    return _flat(recordings[folds - 1 - fold :: folds])


def _dev(recordings: Recordings, count: int) -> list[Clip]:
    """One recording of each scene that can spare it, then others in proportion, up to `count`."""
    scenes = defaultdict(list)
    for recording in recordings:
        scenes[_scene(recording)].append(recording)
    chosen = [scene[0] for scene in scenes.values() if len(scene) > len(TRAINING)]
    turns = [
        ((place + 0.5) / len(scene), recording)
        for scene in scenes.values()
        for place, recording in enumerate(scene)
        if place or len(scene) <= len(TRAINING)
    ]
    others = [recording for _, recording in sorted(turns, key=lambda turn: turn[0])]
    return _flat((chosen + others)[: max(1, count, len(chosen))])


def leaks_within(name: str, parts: Parts, shared: bool) -> list[str]:
    """No two parts share samples. Only the training parts and `test_seen` share recordings."""
    apart = (*NOISE_RULES, leaks.same_recording)
    found = []
    for one, other in combinations(parts, 2):
        pair = {f"noise.{name}.{part}": parts[part] for part in (one, other)}
        held_out = {one, other} & {"dev", "test"}
        may_share = not held_out and (shared or "test_seen" in (one, other))
        found += leaks.leaks(pair, *([leaks.same_audio] if may_share else apart))
    return found


def leaks_across(families: dict[str, Split], tested: str) -> list[str]:
    """Between the test family's held-out noise and what training hears of any family."""
    own = families[tested]
    held_out = {f"noise.{tested}.{part}": own.parts[part] for part in ("dev", "test")}
    others = _flat(split.heard for name, split in families.items() if name != tested)
    found = leaks.leaks({"the training noise": own.heard + others, **held_out}, *NOISE_RULES)
    seen = own.parts.get("test_seen", [])
    cut = {clip.digest for clip in seen if not clip.audio}
    uncut = [clip for clip in seen if clip.audio] + [c for c in own.heard if c.digest in cut]
    sides = {"the training noise": others, f"noise.{tested}.test_seen": uncut}
    return found + leaks.leaks(sides, leaks.same_audio)


def without_same_files(noise: list[Clip]) -> list[Clip]:
    """A file or segment that is listed twice counts once."""
    unique: dict[str, Clip] = {}
    for clip in noise:
        unique.setdefault(clip.audio_key(), clip)
    return list(unique.values())


def _groups(clips: list[Clip]) -> set[str]:
    return {clip.group for clip in clips}


def _without(clips: list[Clip], taken: list[Clip]) -> list[Clip]:
    groups = _groups(taken)
    return [clip for clip in clips if clip.group not in groups]


def _flat(lists: Iterable[list[Clip]]) -> list[Clip]:
    return list(chain.from_iterable(lists))
