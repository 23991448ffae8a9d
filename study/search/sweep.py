"""A search from first proposal to the winner's test. Only dev scores steer it.

The store keeps each trial's params and how it ended. Resuming replays those, which costs nothing
for stages that are stored.
"""

from collections.abc import Callable
from statistics import fmean
from typing import Any

import optuna

from study.digests import digest_json
from study.errors import BadInput
from study.methods.method import Trained
from study.metrics import metric_named
from study.plan.reads import Reads, every_setting
from study.plan.record import DataCondition, Params, SearchRecord, Trial, TrialState, past_runs
from study.plan.results import PlannedResult, baseline, result_of
from study.plan.spec import Search, Spec
from study.runner.schedule import Schedule
from study.runner.sweep import Sweep
from study.search.point import Point, count_trainings
from study.search.proposer import Proposer, is_weak
from study.search.space import Space
from study.stages.score import mean_scores
from study.store import Damaged, Store
from study.tasks.recipe import Recipe, label
from study.tasks.task import Lacking, Task

SEARCH_SEED = 0  # the winner is confirmed on seeds 1 and up, which played no part in choosing it


class SearchSweep(Sweep):
    def __init__(
        self,
        spec: Spec,
        search: Search,
        task: Task,
        store: Store,
        slots: Callable[[], int],
        dry_run: bool = False,
    ) -> None:
        super().__init__([])
        space = Space(spec, search, task)
        self._spec, self._space, self._search = spec, space, search
        self._task, self._store, self._slots, self._dry_run = task, store, slots, dry_run
        (self._method,) = spec.planned_methods
        self._objectives = [metric_named(name) for name in search.objectives]
        self._proposers = [Proposer(space, condition) for condition in space.conditions]
        self._open = list(self._proposers)  # those with points left to try
        self._points: dict[str, Point] = {}  # by the key of the last model
        self._count = 0
        self._finals: list[PlannedResult] | None = None
        self._defaults = [space.recipe(condition) for condition in space.conditions]
        try:
            self._baseline = baseline(spec, task, "unprocessed", self._defaults[0], {})
            task.evaluate(self._defaults[0], None, "dev")
            defaults = [self._chain(recipe)[-1].model.key for recipe in self._defaults]
        except Lacking as reason:
            raise BadInput(f"search: {reason}") from None
        what = self._search.model_dump(mode="json", exclude={"trials", "parallel"})
        self._name = digest_json([what, defaults, self._baseline.scores["dev"].key])
        while self._count < self._search.trials and (params := store.get(self._slot())):
            self._add_trial(params["params"])
        self._adopt_grid_points()

    def _slot(self, number: object = None) -> str:
        return f"searches/{self._name}/{self._count if number is None else number}"

    def _chain(self, recipe: Recipe, seed: int = SEARCH_SEED) -> list[Trained]:
        return self._spec.method(self._method, self._task).trainings(self._task, recipe, seed)

    def _add(self, name: str, params: Params, ending: dict[str, Any] | None) -> None:
        proposer = next(p for p in self._proposers if p.condition.items() <= params.items())
        chain = self._chain(recipe := self._space.recipe(params))
        if chain[-1].model.key not in self._points:
            point = Point(name, params, recipe, chain, proposer, proposer.begin(params), ending)
            self._points[chain[-1].model.key] = point

    def _add_trial(self, params: Params) -> None:
        self._add(str(self._count), params, self._store.get(f"{self._slot()}-end"))
        self._count += 1

    def _adopt_grid_points(self) -> None:
        grids = [record for record in past_runs(self._store) if not record.search]
        for result in (result for record in grids for result in record.results):
            if not (result.model and result.recipe) or result.seed != SEARCH_SEED:
                continue
            recipe = result.recipe.changed(iterations=result.iteration or 1)
            if (params := self._space.locate(recipe)) is None:
                continue
            chain = self._chain(self._space.recipe(params))
            if chain[-1].model.key == result.model and self._store.has(result.model):
                name = f"grid-{sum(p.from_grid for p in self._points.values())}"
                self._add(name, params, {"state": "complete", "iterations": len(chain)})

    def advance(self, schedule: Schedule) -> None:
        if not schedule.stages:
            # All that any trial may read, since Ray Data cannot run once trials hold the CPUs.
            banks = self._task.banks(self._defaults) if self._count < self._search.trials else []
            schedule.want([*self._baseline.stages(), *banks])
        while self._step_running(schedule) or self._propose():
            pass
        if self._finals is None and all(p.state != "running" for p in self._points.values()):
            self._finals = self._confirmation()
            schedule.want(stage for result in self._finals for stage in result.stages())

    def _step_running(self, schedule: Schedule) -> bool:
        running = [point for point in self._points.values() if point.state == "running"]
        return any([self._step(point, schedule) for point in running])  # noqa: C419 (all must step)

    def _step(self, point: Point, schedule: Schedule) -> bool:
        """Move a trial on by one decision, if its stages allow. Says whether it moved."""
        reached = len(point.scores)
        if len(point.results) == reached:
            if point.ending and reached >= point.ending["iterations"]:
                return self._end(point, point.ending["state"])
            if reached == len(point.chain):
                return self._end(point, "complete")
            peers = [
                p.scores
                for p in self._points.values()
                if p.proposer is point.proposer and p is not point
            ]
            if self._search.prune and not point.ending and is_weak(point.scores, peers):
                return self._end(point, "pruned")
            axes = {"trial": point.name, **self._axes(point.recipe, point.params)}
            trained = point.chain[reached]
            result = result_of(self._task, point.recipe, trained, SEARCH_SEED, axes, ["dev"])
            point.results.append(result)
            schedule.want(result.stages())
            return True

        result = point.results[-1]
        if (key := result.scores["dev"].key) in schedule.unfinished:
            return False
        if schedule.state[key] != "stored":
            # Divergence is the point's own doing. After any other fault, a rerun tries again.
            fault = schedule.faults.get(point.chain[reached].model.key)
            return self._end(point, "failed", lasting=bool(fault and fault["cause"] == "diverged"))
        try:
            means = mean_scores(self._store, key)
        except Damaged:
            schedule.remake(key)
            return True
        scores = [
            mean if metric.higher_is_better else -mean
            for metric in self._objectives
            if (mean := means[metric.name].value) is not None
        ]
        if len(scores) < len(self._search.objectives):
            return self._end(point, "failed")
        point.scores.append(scores)
        return True

    def _end(self, point: Point, state: TrialState, lasting: bool = True) -> bool:
        point.state = state
        point.proposer.end(point.trial, state, point.scores)
        if lasting and not point.ending and not self._dry_run:
            ending = {"state": state, "iterations": len(point.scores)}
            self._store.put_new(f"{self._slot(point.name)}-end", ending)
        return True

    def _propose(self) -> bool:
        running = sum(point.state == "running" for point in self._points.values())
        full = running >= (self._search.parallel or self._slots())
        if full or self._count >= self._search.trials or not self._open:
            return False
        proposer = self._open[self._count % len(self._open)]
        if (params := proposer.propose(self._count, self._is_new)) is None:
            self._open.remove(proposer)
        elif self._dry_run or self._store.put_new(self._slot(), {"params": params}):
            self._add_trial(params)
        else:  # another driver is running the same search, and took this number
            self._add_trial(self._store.get(self._slot())["params"])
        return True

    def _is_new(self, params: Params) -> bool:
        try:
            return self._chain(self._space.recipe(params))[-1].model.key not in self._points
        except BadInput:
            return False

    def _axes(self, recipe: Recipe, params: Params) -> dict[str, str]:
        searched = {key: label(value) for key, value in params.items()}
        return {key: recipe.label(key) for key in self._task.axes} | searched

    def _winner(self, proposer: Proposer) -> Point | None:
        """The best on the first objective, with ties broken by the next."""
        done = [
            p for p in self._points.values() if p.proposer is proposer and p.state == "complete"
        ]
        return max(done, key=lambda point: point.scores[-1], default=None)

    def _confirmation(self) -> list[PlannedResult]:
        results = [
            baseline(self._spec, self._task, name, self._defaults[0], {})
            for name in self._spec.systems
        ]
        for proposer in self._proposers:
            if (winner := self._winner(proposer)) is None:
                continue
            default = self._space.recipe(proposer.condition)
            for config, recipe, params in [
                ("default", default, proposer.condition),
                ("winner", winner.recipe, winner.params),
            ]:
                axes = {"config": config, **self._axes(recipe, params)}
                for seed in range(SEARCH_SEED + 1, SEARCH_SEED + 1 + self._spec.seeds):
                    *earlier, last = self._chain(recipe, seed)
                    results += [result_of(self._task, recipe, t, seed, axes, []) for t in earlier]
                    results.append(result_of(self._task, recipe, last, seed, axes))
        return results

    def outlook(self) -> tuple[str, float]:
        trials = [point for point in self._points.values() if not point.from_grid]
        trainings = {t.model.key: t.model.cost for p in trials for t in p.reached}
        if self._finals is not None or not trainings:
            return "testing the winner, " if self._finals else "", 0
        each, default = fmean(trainings.values()), self._spec.iterations
        coming = (self._search.trials - self._count) * len(trainings) / len(trials)
        coming += 2 * default * self._spec.seeds * len(self._proposers)
        text, objective = f"trial {self._count}/{self._search.trials}, ", self._objectives[0]
        if scores := [point.scores[-1][0] for point in trials if point.state == "complete"]:
            best = max(scores) if objective.higher_is_better else -max(scores)
            text += f"best dev {objective.label} {best:.{objective.decimals}f}, "
        return text, coming * each

    def results(self) -> list[PlannedResult]:
        trials = [result for point in self._points.values() for result in point.results]
        return [self._baseline, *trials, *(self._finals or [])]

    def search(self) -> SearchRecord:
        points = list(self._points.values())
        return SearchRecord(
            name=self._name,
            conditions=[self._condition(proposer) for proposer in self._proposers],
            distributions={
                key: optuna.distributions.distribution_to_json(distribution)
                for key, distribution in self._space.distributions.items()
            },
            trials=[
                Trial(
                    name=p.name,
                    condition=self._proposers.index(p.proposer),
                    params=p.params,
                    recipe=p.recipe,
                    state=p.state,
                    scores=p.scores,
                )
                for p in points
            ],
            trainings=count_trainings(points),
        )

    def _condition(self, proposer: Proposer) -> DataCondition:
        if not (winner := self._finals and self._winner(proposer)):
            return DataCondition(params=proposer.condition, winner=None)
        reads = Reads(self._spec, [winner.recipe], lambda _: self._task)
        idle = set(every_setting(winner.recipe)) - set(reads.settings_of(self._method))
        return DataCondition(params=proposer.condition, winner=winner.name, idle=sorted(idle))
