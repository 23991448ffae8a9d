"""A run's CSV files."""

from typing import Any

from study.report.claim_tables import claims_sheet
from study.report.claims import Tested
from study.report.csvtext import as_csv
from study.report.examples import model_path
from study.report.runs import Run
from study.stages.score import metrics_of
from study.store import Store

PER_UTTERANCE = [
    "utterance",
    "speaker",
    "recording",
    "input_snr",
    "metric",
    "value",
    "status",
    "reason",
]


def device_of(store: Store, key: str) -> str:
    manifest = store.get(f"stages/{key}")
    return str(manifest.get("device", "not recorded")) if manifest else ""


def sheets(run: Run, tested: list[Tested]) -> dict[str, bytes]:
    means: list[list[Any]] = []
    utterances: list[list[Any]] = []
    models = []
    head: list[Any]
    for result in run.record.results:
        axes = [result.axes.get(axis) for axis in run.axes]
        draw = result.draw
        if reason := result.missing:
            head = [result.method, None, None, *axes, "test"]
            means += [[*head, metric, None, 0, "missing", draw] for metric in run.metrics]
            utterances += [
                [*head, *[None] * 4, m, None, "missing", reason, draw] for m in run.metrics
            ]
        if result.model:
            head = [result.method, result.iteration, result.seed, *axes]
            models.append(
                [*head, model_path(run, result.model), device_of(run.store, result.model), draw]
            )
        for split, key in result.scores.items():
            head = [result.method, result.iteration, result.seed, *axes, split]
            for metric in metrics_of(run.record.jobs[key]):
                mean = run.means(key).get(metric)
                status = (
                    "failed" if not mean or mean.failed else "ok" if mean.utterances else "missing"
                )
                means.append(
                    [
                        *head,
                        metric,
                        mean and mean.value,
                        mean.utterances if mean else 0,
                        status,
                        draw,
                    ]
                )
            utterances += [[*head, *map(row.get, PER_UTTERANCE), draw] for row in run.rows(key)]
    head = ["method", "iteration", "seed", *run.axes, "split"]
    return {
        "models.csv": as_csv([[*head[:-1], "path", "device", "draw"], *models]),
        "results.csv": as_csv([[*head, "metric", "value", "count", "status", "draw"], *means]),
        "utterances.csv": as_csv([[*head, *PER_UTTERANCE, "draw"], *utterances]),
        "claims.csv": claims_sheet(run, tested),
    }
