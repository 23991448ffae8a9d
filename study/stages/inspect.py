"""Judge a model on recordings that have no clean version. Writes `check.json`, and audio."""

import json
from pathlib import Path

import numpy as np

from study.arrays import Audio
from study.audio.bands import HOP_S, band_powers
from study.audio.bank import levelled
from study.audio.files import to_flac
from study.stages.context import Context
from study.stages.enhance import enhance
from study.stages.signals import Signals
from study.stages.stage import Config, Stage, with_ancestors

EVENT_OVER_FLOOR, HEARD, NOISE_S = 10, 3, 30
SHORTEST_S = 1  # of a recording that can be judged
EVENTS_S = 0.1  # the least that a share can rest on
SPILL = 1e-3


class Inspect(Config):
    version = 2
    precious = True

    needed: bool  # the pauses had to serve, since no noise was given
    sample_rate: int

    def run(self, context: Context, folder: Path) -> None:
        from study.audio.pauses import pause_noise

        rate = self.sample_rate
        before, after = context.bank("before"), context.bank("after")
        rows = []
        for item in context.counted(len(before)):
            drop_db, kept = compare(before[item], after[item], rate)
            rows.append({"name": before.rows[item]["name"], "drop_db": drop_db, "kept": kept})
            if item < HEARD:
                peak = max(1, *(np.abs(bank[item]).max() / 0.99 for bank in (before, after)))
                for name, bank in [("before", before), ("after", after)]:
                    (folder / f"{name}{item}.flac").write_bytes(to_flac(bank[item] / peak, rate))
        (folder / "check.json").write_text(json.dumps(rows))

        clips = pause_noise(context.bank("pauses"), self.needed) if context.has("pauses") else []
        if some := [levelled(clip[:rate]) for clip in clips[:: len(clips) // NOISE_S + 1]]:
            (folder / "noise.flac").write_bytes(to_flac(np.concatenate(some), rate))


def inspect(model: Stage, recordings: Signals, noise_given: bool) -> Stage:
    inputs = {"before": recordings.bank, "after": enhance(model, recordings).bank}
    inputs |= {s.kind: s for s in with_ancestors([model]).values() if s.kind == "pauses"}
    config = Inspect(
        needed="pauses" in inputs and not noise_given, sample_rate=recordings.sample_rate
    )
    return Stage(config, inputs, recordings.label, 0.5, 5e6)


def compare(before: Audio, after: Audio, rate: int) -> tuple[float | None, float | None]:
    """The drop in the noise floor in dB, and the share of the events' energy that is kept."""
    from study.audio.pauses import pause_frames

    if len(before) < SHORTEST_S * rate:
        return None, None
    old, new = band_powers(before, rate).astype(float), band_powers(after, rate).astype(float)
    if not (pauses := pause_frames(old.astype(np.float32))).any():
        return None, None
    floor = old[pauses].mean(0)
    drop_db = float(10 * np.log10(floor.sum() / (new[pauses].mean(0).sum() + 1e-30)))
    # A faint band holds mostly what spills from loud ones, and a mask spills too.
    events = (old > EVENT_OVER_FLOOR * floor) & (old > SPILL * old.sum(1, keepdims=True))
    if events.any(1).sum() * HOP_S < EVENTS_S:
        return drop_db, None
    own = old - floor
    return drop_db, float(np.minimum(new, own)[events].sum() / own[events].sum())
