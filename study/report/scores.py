"""The mean of a score stage's utterances."""

import json
from collections import defaultdict
from statistics import fmean
from typing import Any, NamedTuple

from study.store import Store


class Mean(NamedTuple):
    value: float | None  # None if any utterance failed, or if all are missing
    utterances: int
    failed: int


def means_of(rows: list[dict[str, Any]]) -> dict[str, Mean]:
    """By metric. A system that fails on one utterance gets no mean, rather than an easier one."""
    by_metric = defaultdict(list)
    for row in rows:
        by_metric[row["metric"]].append(row)
    means = {}
    for metric, scored in by_metric.items():
        values = [row["value"] for row in scored if row["status"] == "ok"]
        failed = sum(row["status"] == "failed" for row in scored)
        means[metric] = Mean(fmean(values) if values and not failed else None, len(values), failed)
    return means


def mean_scores(store: Store, key: str) -> dict[str, Mean]:
    return means_of(json.loads(store.read(key, "scores.json")))
