"""A record as MLflow runs: a parent for the study, and a child for each training and trial.

Each run is tagged with what it stands for, so writing a record again adds nothing. A run also
says what each of its scores was measured on. Scores of the same name on other audio get new runs.
"""

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from study.digests import digest_json
from study.plan.reads import every_setting
from study.plan.recipe import TEST_KEYS
from study.plan.record import Record, Result, SearchRecord, Trial
from study.plugins import short_name
from study.stages.score import audio_of, mean_scores
from study.store import Store
from study.tasks.recipe import label

KEY, KIND, LOGGED, PARENT = "nytt.key", "nytt.kind", "nytt.logged", "mlflow.parentRunId"
SCORED_ON = "nytt.scored_on"


class RunLog:
    def __init__(
        self,
        client: MlflowClient,
        record: Record,
        store: Store,
        out: Path,
        tick: Callable[[], None],
    ) -> None:
        self._client, self._record, self._store, self._out, self._tick = (
            client,
            record,
            store,
            out,
            tick,
        )
        self._unmade = set(record.unmade)
        self._experiment = self._open_experiment()
        self._runs: dict[str, list[Run]] = defaultdict(list)
        for run in self._existing():
            self._runs[run.data.tags.get(KEY, "")].append(run)
        self._unprocessed: dict[str, str] = {}
        for result in record.results:
            if result.method == "unprocessed":
                lead = f"draw_{result.draw}/" if result.draw else ""
                self._unprocessed |= {lead + n: k for n, k in self._named_scores(result).items()}
        self._scored_on = {
            name: audio_of(record.jobs[key]) for name, key in self._unprocessed.items()
        }
        about = {
            "study": record.study,
            "preset": record.preset,
            "corpus": record.corpus.name,
            **self._test_params(),
        }
        key = digest_json([record.folder_name, record.preset, record.corpus.key])
        name = f"{record.folder_name} ({record.preset}, {record.corpus.name})"
        scores = self._scores(self._made(self._unprocessed), "unprocessed_")
        self._parent = self._open(key, "study", name, about, scores).info.run_id

    def _fits(self, run: Run, scores: list[Metric]) -> bool:
        """Whether its scores are of the same audio as ours."""
        if SCORED_ON in run.data.tags:
            known = json.loads(run.data.tags[SCORED_ON])
            return all(known.get(name, audio) == audio for name, audio in self._scored_on.items())
        # Up to 0.2.1 a run did not say, so its scores must vouch for it.
        return all(run.data.metrics.get(score.key, score.value) == score.value for score in scores)

    def _open_experiment(self) -> str:
        if found := self._client.get_experiment_by_name(self._record.study):
            if found.lifecycle_stage == "deleted":  # its name stays taken
                self._client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        served = self._client.tracking_uri.startswith(("http", "databricks"))
        location = None if served else (self._out / "mlartifacts").as_uri()
        kind = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens on LLM tools
        return self._client.create_experiment(self._record.study, location, kind)

    def _existing(self) -> Iterator[Run]:
        token = None
        while True:
            page = self._client.search_runs([self._experiment], page_token=token)
            self._tick()
            yield from page
            if not (token := page.token):
                return

    def _open(
        self, key: str, kind: str, name: str, params: Mapping[str, object], scores: list[Metric]
    ) -> Run:
        run = next((run for run in self._runs[key] if self._fits(run, scores)), None)
        if run is None:
            tags = {KEY: key, KIND: kind, SCORED_ON: json.dumps(self._scored_on)}
            run = self._client.create_run(self._experiment, tags=tags, run_name=name)
            self._runs[key].append(run)
        known = json.loads(run.data.tags.get(SCORED_ON, "{}"))
        if known | self._scored_on != known:
            self._client.set_tag(run.info.run_id, SCORED_ON, json.dumps(known | self._scored_on))
        if not run.data.params:
            listed = [Param(name, label(value)) for name, value in params.items()]
            self._client.log_batch(run.info.run_id, params=listed)
        return run

    def _stale_child(
        self,
        key: str,
        kind: str,
        name: str,
        params: Mapping[str, object],
        content: Any,
        scores: list[Metric],
    ) -> Run | None:
        """The child run, if it has not been fully logged with this content."""
        run = self._open(key, kind, name, params, scores)
        if run.data.tags.get(PARENT) != self._parent:
            self._client.set_tag(run.info.run_id, PARENT, self._parent)
        return None if run.data.tags.get(LOGGED) == digest_json(content) else run

    def _close(self, run: Run, content: Any, status: str = "FINISHED") -> None:
        self._client.set_terminated(run.info.run_id, status)
        self._client.set_tag(run.info.run_id, LOGGED, digest_json(content))  # last: it means whole
        self._tick()

    def write(self, report: Path | None) -> None:
        """Log what has finished. The report's folder, if it is given, ends the parent run."""
        trainings: dict[str, Result] = {}
        scores: dict[str, dict[str, str]] = defaultdict(dict)
        for result in self._record.results:
            if result.model and self._record.jobs[result.model].kind != "load":
                trainings.setdefault(result.model, result)
                scores[result.model] |= self._made(self._named_scores(result))
            elif result.scores and result.method != "unprocessed":
                self._untrained(result)
        for key, result in trainings.items():
            if key not in self._unmade or key in self._record.failures:
                self._training(key, result.model_copy(update={"scores": scores[key]}))
        if search := self._record.search:
            for trial in search.trials:
                if trial.state != "running":
                    self._trial(search, trial)
        if report:
            self._report(report)

    def _named_scores(self, result: Result) -> dict[str, str]:
        """Separation has several test sets, whose names then lead the splits'."""
        sets = [result.axes[key] for key in TEST_KEYS if key in result.axes]
        lead = f"{'_'.join(sets)}/" if sets else ""
        return {lead + s: key for s, key in result.scores.items()}

    def _made(self, scores: dict[str, str]) -> dict[str, str]:
        return {name: key for name, key in scores.items() if key not in self._unmade}

    def _test_params(self) -> dict[str, str]:
        at_snrs = "test_snr" in self._record.reads.get("unprocessed", [])
        return {"test_snr": self._record.config.label("test_snr")} if at_snrs else {}

    def _training(self, key: str, result: Result) -> None:
        method, recipe = result.method, result.recipe
        failure = self._record.failures.get(key)
        assert recipe
        keys = self._record.reads.get(method) or every_setting(recipe)
        keys = [k for k in keys if k not in TEST_KEYS[1:] and recipe.value(k) is not None]
        params = {name: recipe.label(name) for name in keys}
        if not result.final and "n_add" in params:
            params["n_add"] = self._record.added_families(recipe.label("n_add"))[0]
        params |= _place_of(result)
        named = (
            ("n_obs", "n_add", "pairing") if {"n_add", "pairing"} & params.keys() else result.axes
        )
        noise = " + ".join(params[k] for k in named if k in params) or self._record.study
        step = f" {result.iteration}" if method == "iter_nytt" else ""
        content = [result.scores, bool(failure)]
        name = f"{method}{step}: {noise}, seed {result.seed}"
        params |= self._test_params()
        scores = self._scores(result.scores)
        if not (run := self._stale_child(key, "training", name, params, content, scores)):
            return
        if failure:
            self._close(run, content, "FAILED")
            return
        curve = json.loads(self._store.read(key, "history.json"))["curve"]
        # With a fixed time, MLflow recognises a point that it already has.
        metrics = [
            Metric(f"{part}_loss", point[part], run.info.start_time, point["step"])
            for point in curve
            for part in ("train", "validation")
            if part in point
        ]
        self._client.log_batch(run.info.run_id, metrics + scores)
        files = {
            n: (key, n) for n in self._store.manifest(key)["files"] if n.endswith(".safetensors")
        }
        if test := result.scores.get("test"):
            files["audio/enhanced.flac"] = (test, "estimate.flac")
        self._attach(run.info.run_id, files)
        self._close(run, content)

    def _untrained(self, result: Result) -> None:
        """A system, a model file, or whatever else is scored without a training."""
        made = self._made(self._named_scores(result))
        key = digest_json([result.method, result.axes, result.draw, next(iter(made.values()), "")])
        params, scores = {**result.axes, **_place_of(result)}, self._scores(made)
        name = " ".join([result.method, *result.axes.values()])
        if made and (run := self._stale_child(key, "system", name, params, made, scores)):
            self._client.log_batch(run.info.run_id, scores)
            self._close(run, made)

    def _trial(self, search: SearchRecord, trial: Trial) -> None:
        key = f"{search.name}-{digest_json(trial.params)}"
        params, content = (
            {**trial.params, "trial": trial.name},
            [trial.scores, trial.state],
        )
        if run := self._stale_child(key, "trial", f"trial {trial.name}", params, content, []):
            objectives = [short_name(name) for name in self._record.config.dev_metrics or []]
            metrics = [
                Metric(
                    f"dev_{name}", value * self._record.sign(name), run.info.start_time, iteration
                )
                for iteration, scores in enumerate(trial.scores, 1)
                for name, value in zip(objectives, scores, strict=True)
            ]
            self._client.log_batch(run.info.run_id, metrics)
            status = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}
            self._close(run, content, status[trial.state])

    def _report(self, folder: Path) -> None:
        scores = self._made(self._unprocessed)
        self._client.log_batch(self._parent, self._scores(scores, "unprocessed_"))
        if test := next(
            (key for split, key in scores.items() if split.rpartition("/")[2] == "test"), None
        ):
            names = {"audio/clean.flac": "reference.flac", "audio/noisy.flac": "estimate.flac"}
            self._attach(self._parent, {target: (test, name) for target, name in names.items()})
        for path in filter(Path.is_file, folder.rglob("*")):
            inside = path.relative_to(folder).as_posix().rpartition("/")[0]
            self._client.log_artifact(self._parent, str(path), inside or None)
            self._tick()
        self._client.set_terminated(self._parent, "FAILED" if self._record.failures else "FINISHED")

    def _scores(self, keys: dict[str, str], prefix: str = "") -> list[Metric]:
        return [
            Metric(f"{prefix}{split}_{metric}", mean.value, int(time.time() * 1000), 0)
            for split, key in keys.items()
            for metric, mean in mean_scores(self._store, key).items()
            if mean.value is not None
        ]

    def _attach(self, run_id: str, files: dict[str, tuple[str, str]]) -> None:
        """Copy files, each given as a stage's key and a name, from the store to a run."""
        with tempfile.TemporaryDirectory(prefix="nytt-") as folder:
            for target, source in files.items():
                Path(folder, target).parent.mkdir(exist_ok=True)
                Path(folder, target).write_bytes(self._store.read(*source))
            self._client.log_artifacts(run_id, folder)


def _place_of(result: Result) -> dict[str, str]:
    wanted = ("method", "iteration", "seed", "draw")
    return {name: str(value) for name, value in result if name in wanted and value is not None}
