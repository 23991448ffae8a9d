"""Decode or generate clips, at one rate and one level, with no DC offset."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

from study.arrays import Audio
from study.audio import files
from study.audio.bank import Row, levelled
from study.audio.silence import silences, without, without_offset
from study.corpus.clips import Clip
from study.digests import digest_unchanged
from study.errors import BadInput
from study.libraries import versions_of
from study.stages.context import Context, runs_of
from study.stages.signals import Signals
from study.stages.stage import Sharded, Stage

SHARD_S = 300
Form = Literal["speech", "noise", "as_is"]


class Prepare(Sharded):
    version = 2

    clips: list[list[Any]]  # as `Clip.identity` gives them
    held_out_from: int
    form: Form
    sample_rate: int
    libraries: dict[str, str]

    def shards(self, context: Context) -> list[range]:
        return runs_of([end // SHARD_S for end in accumulate(clip[3] for clip in self.clips)])

    def signals(self, context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
        rate = self.sample_rate
        for item in items:
            name, group, *_ = self.clips[item]
            samples = self._decode(item, [Path(path) for path in context.job.paths[item]])
            labels = Row(name=name, group=group, held_out=item >= self.held_out_from)
            if self.form == "as_is":
                yield samples, labels
                continue
            # Silences would count in an SNR. The gaps of noise that comes and goes are part of it.
            removed = silences(samples if self.form == "speech" else samples[:0], rate)
            samples = without_offset(without(samples, removed), rate) if len(samples) else samples
            if not samples.any():
                raise BadInput(f"{name}: nothing is left of it at {rate} Hz")
            yield levelled(samples), labels | Row(removed_s=(removed / rate).tolist())

    def _decode(self, item: int, paths: list[Path]) -> Audio:
        _, _, digest, seconds, *start = self.clips[item]
        if not paths:
            from study.corpus.sounds import render

            return render(digest, self.sample_rate)
        if "-".join(map(digest_unchanged, paths)) != digest:
            raise BadInput(f"{paths[0]}: changed after the study began; run again")
        span = (start[0], seconds) if start else None
        samples, *clean = (files.read(path, self.sample_rate, span) for path in paths)
        if clean and len(clean[0]) != len(samples):
            raise BadInput(f"{paths[0]} and {paths[1]} differ in length")
        return samples - clean[0] if clean else samples


def prepare(label: str, clips: list[Clip], held_out: list[Clip], form: Form, rate: int) -> Signals:
    every = clips + held_out
    config = Prepare(
        clips=[clip.identity() for clip in every],
        held_out_from=len(clips),
        form=form,
        sample_rate=rate,
        libraries=versions_of(files.LIBRARIES if every[0].path else ()),
    )
    seconds = sum(clip.seconds for clip in every)
    paths = [[path for path in (clip.path, clip.minus) if path] for clip in every]
    bank = Stage(config, {}, label, seconds / 500, 4 * rate * seconds, paths)
    return Signals(bank, len(clips), rate, label, reference=bank)
