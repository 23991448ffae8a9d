"""A study's experiment in MLflow, whose runs are found again by what they stand for.

A run also says what each of its scores was measured on. Scores of the same name on other audio
get a new run.
"""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from study.tracking.names import LONGEST, key_for

KEY, KIND, NAMED, SCORED_ON = "nytt.key", "nytt.kind", "nytt.named", "nytt.scored_on"
LONGEST_VALUE = 6000
EARLIER_NAME = re.compile(r".+: .+, seed \d+|trial \S+")  # as given up to 0.2.1


@dataclass(frozen=True)
class Entry:
    """What one run should say."""

    key: str
    kind: str
    name: str
    params: Mapping[str, str]
    seconds: float
    scores: list[Metric] = field(default_factory=list)


def now_ms() -> int:
    return int(time.time() * 1000)


class Experiment:
    def __init__(
        self,
        client: MlflowClient,
        study: str,
        out: Path,
        scored_on: dict[str, str],
        tick: Callable[[], None],
    ) -> None:
        self._client = client
        self._scored_on = scored_on
        self._tick = tick
        self.id = self._open_experiment(study, out)
        self._runs: dict[str, list[Run]] = defaultdict(list)
        for run in self._existing():
            self._runs[run.data.tags.get(KEY, "")].append(run)

    def _open_experiment(self, study: str, out: Path) -> str:
        if found := self._client.get_experiment_by_name(study):
            if found.lifecycle_stage == "deleted":  # its name stays taken
                self._client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        served = self._client.tracking_uri.startswith(("http", "databricks"))
        location = None if served else (out / "mlartifacts").as_uri()
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return self._client.create_experiment(study, location, kind)

    def _existing(self) -> Iterator[Run]:
        token = None
        while True:
            page = self._client.search_runs([self.id], page_token=token)
            self._tick()
            yield from page
            if not (token := page.token):
                return

    def runs(self) -> list[Run]:
        return [run for runs in self._runs.values() for run in runs]

    def _fits(self, run: Run, scores: list[Metric]) -> bool:
        """Whether its scores are of the same audio as ours."""
        if SCORED_ON in run.data.tags:
            known = json.loads(run.data.tags[SCORED_ON])
            return all(known.get(name, audio) == audio for name, audio in self._scored_on.items())
        # Up to 0.2.1 a run did not say, so its scores must vouch for it.
        return all(run.data.metrics.get(score.key, score.value) == score.value for score in scores)

    def open(self, entry: Entry, tags: Mapping[str, str | None]) -> Run:
        """Find or create its run, and bring the run's name, parameters and tags up to date."""
        name = entry.name[:LONGEST]
        run = next((run for run in self._runs[entry.key] if self._fits(run, entry.scores)), None)
        if run is None:
            first = {KEY: entry.key, KIND: entry.kind, SCORED_ON: json.dumps(self._scored_on)}
            began = now_ms() - round(1000 * entry.seconds)
            run = self._client.create_run(self.id, began, first, name)
            self._runs[entry.key].append(run)
        if run.info.run_name != name and not _renamed_by_hand(run):
            self._client.update_run(run.info.run_id, name=name)
        scored_on = json.loads(run.data.tags.get(SCORED_ON, "{}")) | self._scored_on
        # MLflow refuses to change a parameter, so a run keeps the first value that it was given.
        params = {key_for(key): value[:LONGEST_VALUE] for key, value in entry.params.items()}
        if new := [Param(k, value) for k, value in params.items() if k not in run.data.params]:
            self._client.log_batch(run.info.run_id, params=new)
            run.data.params.update({param.key: param.value for param in new})
        self.tag(run, {**tags, NAMED: name, SCORED_ON: json.dumps(scored_on)})
        self._tick()
        return run

    def tag(self, run: Run, tags: Mapping[str, str | None]) -> None:
        """None removes a tag. Only what has changed is sent."""
        known = run.data.tags
        changed = {key: value for key, value in tags.items() if known.get(key) != value}
        if given := {key: value for key, value in changed.items() if value is not None}:
            self._client.log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in given.items()])
            known.update(given)
        for key in changed.keys() - given.keys():
            self._client.delete_tag(run.info.run_id, key)
            del known[key]
            self._tick()

    def end(self, run: Run, seconds: float, status: str = "FINISHED") -> None:
        ended = run.info.start_time + round(1000 * seconds)
        if (run.info.status, run.info.end_time) != (status, ended):
            self._client.set_terminated(run.info.run_id, status, ended)


def _renamed_by_hand(run: Run) -> bool:
    if NAMED in run.data.tags:
        return bool(run.data.tags[NAMED] != run.info.run_name)
    return not EARLIER_NAME.fullmatch(run.info.run_name)
