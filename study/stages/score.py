"""Score signals against clean speech. Writes `scores.json`, and one example to listen to."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from study import metrics
from study.arrays import Audio
from study.audio.bank import Row
from study.audio.files import to_flac
from study.digests import digest_json
from study.libraries import versions_of
from study.stages.context import Context
from study.stages.signals import OfSignals, Signals
from study.stages.stage import Job, Stage
from study.store import Store

EXAMPLE_S = 5
# Seconds of one core for a second of audio. They only order the stages and start the clock.
COSTS = {"pesq": 8e-3, "stoi": 6e-4, "srmr": 1e-2, "sdr": 5e-3}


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


class Score(OfSignals):
    version = 2
    precious = True

    metrics: list[str]
    example: bool
    sample_rate: int
    libraries: dict[str, str]

    def run(self, context: Context, folder: Path) -> None:
        references = context.bank("reference")
        signals, labels = context.signals(self.snr)
        rows: list[ScoreRow] = []
        for item in context.counted(len(labels)):
            if not labels[item]["held_out"]:
                rows += self.rows(labels[item], references[item], signals[item])
        (folder / "scores.json").write_text(json.dumps(rows))
        if self.example:
            item = int(np.argmax([row.get("rt60_s") or -(row["snr_db"] or 0) for row in labels]))
            self.write_example(folder, reference=references[item], estimate=signals[item])

    def rows(
        self, labels: Row, reference: Audio, estimate: Audio, other: Audio | None = None
    ) -> Iterator[ScoreRow]:
        for name in self.metrics:
            found = metrics.score(name, reference, estimate, self.sample_rate, other)
            row = ScoreRow(
                utterance=labels["name"],
                speaker=labels["group"],
                recording=labels["recording"],
                input_snr=labels["snr_db"],
                metric=name,
                value=found.value,
                status=found.status,
                reason=found.reason,
            )
            yield {**row, "rt60_s": labels["rt60_s"]} if "rt60_s" in labels else row

    def write_example(self, folder: Path, **signals: Audio) -> None:
        for name, samples in signals.items():
            samples = np.nan_to_num(samples[: EXAMPLE_S * self.sample_rate], posinf=0, neginf=0)
            (folder / f"{name}.flac").write_bytes(to_flac(samples, self.sample_rate))


def score(signals: Signals, names: Sequence[str], example: bool) -> Stage:
    assert signals.reference
    config = Score(
        snr=signals.snr,
        metrics=sorted(names),
        example=example,
        sample_rate=signals.sample_rate,
        libraries=versions_of({"pesq"} & set(names)),
    )
    cost = signals.seconds * sum(COSTS.get(name, 1e-4) for name in names)
    inputs = {"reference": signals.reference, **signals.inputs}
    return Stage(config, inputs, signals.label, cost, 3e5 + signals.bank.size / 1000)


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
