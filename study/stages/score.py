"""Score signals, against clean speech if any. Writes `scores.json`, and an example to hear."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from study import metrics
from study.arrays import Audio
from study.audio.bank import Row
from study.audio.files import to_flac
from study.digests import digest_json
from study.errors import BadInput
from study.libraries import versions_of
from study.metrics import CHEAP, DEFAULT_WHISPER, Metric, metrics_named
from study.metrics.whisper import pinned_whisper
from study.stages.context import Context
from study.stages.signals import OfSignals, Signals
from study.stages.stage import Job, Stage
from study.store import Store

EXAMPLE_S = 5


class ScoreRow(TypedDict):
    utterance: str
    speaker: str
    recording: str
    input_snr: float | None
    rt60_s: NotRequired[float]
    metric: str
    value: float | None
    status: str
    reason: str


class Item(NamedTuple):
    labels: Row
    reference: Audio | None
    estimate: Audio
    other: Audio | None = None  # the other speaker of a mixture


@dataclass(frozen=True)
class Scorer:
    metrics: list[Metric]
    sample_rate: int
    whisper: str
    transcripts: dict[str, str]

    def rows(
        self, labels: Row, reference: Audio | None, estimate: Audio, other: Audio | None = None
    ) -> Iterator[ScoreRow]:
        for metric in self.metrics:
            found = metrics.score(
                metric,
                reference,
                estimate,
                self.sample_rate,
                other,
                transcript=self.transcripts.get(labels["name"]),
                whisper=self.whisper,
            )
            row = ScoreRow(
                utterance=labels["name"],
                speaker=labels["group"],
                recording=labels.get("recording", ""),
                input_snr=labels.get("snr_db"),
                metric=metric.name,
                value=found.value,
                status=found.status,
                reason=found.reason,
            )
            yield {**row, "rt60_s": labels["rt60_s"]} if "rt60_s" in labels else row


class Score(OfSignals):
    version = 2
    precious = True

    metrics: list[str]  # by their short names
    on_repeats: list[str]  # those that also score an utterance when it comes again
    transcripts: dict[str, str]
    example: bool
    sample_rate: int
    libraries: dict[str, str]

    def items(self, context: Context) -> Iterator[Item]:
        references = context.bank("reference") if context.has("reference") else None
        signals, labels = context.signals(self.snr)
        for item in context.counted(len(labels)):
            if not labels[item].get("held_out"):
                yield Item(labels[item], references[item] if references else None, signals[item])

    def run(self, context: Context, folder: Path) -> None:
        first = self.scorer(context)
        again = replace(first, metrics=[m for m in first.metrics if m.name in self.on_repeats])
        rows: list[ScoreRow] = []
        seen: set[str] = set()
        hardest = None
        for item in self.items(context):
            rows += (again if item.labels["name"] in seen else first).rows(*item)
            seen.add(item.labels["name"])
            hardest = max(hardest or item, item, key=self.hardness)
        (folder / "scores.json").write_text(json.dumps(rows))
        if self.example and hardest:
            self.write_example(folder, estimate=hardest.estimate, reference=hardest.reference)

    def hardness(self, item: Item) -> float:
        return item.labels.get("rt60_s") or -(item.labels.get("snr_db") or 0)

    def scorer(self, context: Context) -> Scorer:
        texts = [context.plugin(f"metric {name}") or name for name in self.metrics]
        whisper = context.job.plugins.get("whisper")
        if whisper and pinned_whisper(whisper.name).pin != whisper.pin:
            raise BadInput(f"{whisper.name}: changed after the study began; run again")
        model = whisper.name if whisper else DEFAULT_WHISPER
        return Scorer(metrics_named(texts), self.sample_rate, model, self.transcripts)

    def write_example(self, folder: Path, **signals: Audio | None) -> None:
        for name, samples in signals.items():
            if samples is None:
                continue
            samples = np.nan_to_num(samples[: EXAMPLE_S * self.sample_rate], posinf=0, neginf=0)
            (folder / f"{name}.flac").write_bytes(to_flac(samples, self.sample_rate))


def score(
    signals: Signals,
    names: Sequence[str],
    example: bool,
    *,
    whisper: str = DEFAULT_WHISPER,
    transcripts: Mapping[str, str] | None = None,
) -> Stage:
    """Signals with no reference get only the metrics that need none.

    An utterance that comes again, in another noise, gets only the cheap metrics and the first of
    `names`. `transcripts` are by the utterances' names.
    """
    asked = metrics_named(names)
    chosen = [metric for metric in asked if signals.reference or not metric.needs_reference]
    transcribes = any(metric.transcribes for metric in chosen)
    config = Score(
        snr=signals.snr,
        metrics=sorted(metric.name for metric in chosen),
        on_repeats=sorted(m.name for m in chosen if m.cost <= CHEAP or m is asked[0]),
        transcripts=dict(transcripts or {}) if transcribes else {},
        example=example,
        sample_rate=signals.sample_rate,
        libraries=versions_of(library for metric in chosen for library in metric.libraries),
    )
    pinned = {f"metric {metric.name}": metric.plugin.pinned for metric in chosen if metric.plugin}
    if transcribes:
        pinned["whisper"] = pinned_whisper(whisper)
    # The metrics of one module share their work.
    costs = {
        metric.module or metric.name: metric.cost
        for metric in sorted(chosen, key=attrgetter("cost"))
    }
    return Stage(
        config,
        ({"reference": signals.reference} if signals.reference else {}) | signals.inputs,
        signals.label,
        cost=signals.seconds * sum(costs.values()),
        size=3e5 + signals.bank.size / 1000,
        plugins=pinned,
    )


def metrics_of(job: Job) -> list[str]:
    return list(job.config["metrics"])


def audio_of(job: Job) -> str:
    """Names what is scored, whatever the metrics."""
    return digest_json([job.inputs, *map(job.config.get, ("snr", "sides"))])[:8]


class Mean(NamedTuple):
    value: float | None  # None if any utterance failed, or if all are missing
    utterances: int
    failed: int


def means_of(rows: list[ScoreRow]) -> dict[str, Mean]:
    """By metric. A system that fails on one utterance gets no mean, rather than an easier one."""
    by_metric = defaultdict(list)
    for row in rows:
        by_metric[row["metric"]].append(row)
    means = {}
    for metric, scored in by_metric.items():
        values = [row["value"] for row in scored if row["value"] is not None]
        failed = sum(row["status"] == "failed" for row in scored)
        means[metric] = Mean(fmean(values) if values and not failed else None, len(values), failed)
    return means


def mean_scores(store: Store, key: str) -> dict[str, Mean]:
    return means_of(json.loads(store.read(key, "scores.json")))
