"""A search space, checked against a corpus."""

from itertools import product
from typing import Any

import numpy as np
import optuna
from optuna import distributions

from study.errors import BadInput
from study.plan.recipe import DATA_KEYS, TEST_KEYS
from study.plan.record import Params
from study.plan.spec import Dimension, Search, Spec
from study.tasks.recipe import Recipe, is_snr, label
from study.tasks.task import Task

MAX_CONDITIONS = 100
SAMPLES = 16


class Space:
    """Settings that describe the data are not optimised, since the cleanest data would win.

    Each combination of them is a `condition`, with a search of its own over the rest.
    """

    def __init__(self, spec: Spec, search: Search, task: Task) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.search, self._task, self._base = search, task, spec
        self._choices: dict[str, dict[str, Any]] = {}
        self._when: dict[str, dict[str, list[str]]] = {}
        self.distributions: dict[str, distributions.BaseDistribution] = {}
        data: dict[str, list[str]] = {}
        for key, dimension in search.space.items():
            try:
                if key in TEST_KEYS:
                    raise ValueError("chooses what is scored, so set it, or vary it in a grid")
                self._when[key] = {k: self._labels(k, v) for k, v in dimension.when.items()}
                if set(dimension.when) - {*data, *self.distributions}:
                    raise ValueError("`when` must name settings that come before it in the space")
                if key.split(".")[0] in DATA_KEYS:
                    data[key] = self._levels(key, dimension)
                else:
                    self.distributions[key] = self._distribution(key, dimension)
            except ValueError as error:
                raise BadInput(f"search.space: {key}: {error}") from None
        if (count := np.prod([len(levels) for levels in data.values()])) > MAX_CONDITIONS:
            raise BadInput(f"search.space: {count} data conditions; the limit is {MAX_CONDITIONS}")
        if count > search.trials:
            raise BadInput(f"search.trials: needs at least {count}, one for each data condition")
        self.conditions: list[Params] = [
            dict(zip(data, p, strict=True)) for p in product(*data.values())
        ]
        self.samples: list[Recipe] = []
        self._check()
        self.samples += map(self.recipe, self.conditions[:SAMPLES])

    def _labels(self, key: str, values: list[Any]) -> list[str]:
        if key.endswith((".low", ".high")):
            return [label(float(value)) for value in values]
        return [self._vary({key: value}).label(key) for value in values]

    def _levels(self, key: str, dimension: Dimension) -> list[str]:
        if dimension.when and key.split(".")[0] in DATA_KEYS:
            raise ValueError("describes the data, so it cannot have a `when`")
        low, high, step = dimension.low or 0, dimension.high or 0, dimension.step
        if dimension.choices:
            values = self._task.axis_values(key, dimension.choices)
        elif step and 0 <= (high - low) / step <= MAX_CONDITIONS:
            values = np.arange(low, high + 1e-9, step).tolist()
        else:
            raise ValueError("describes the data, so it needs a few levels: choices, or a step")
        self._choices[key] = dict(zip(self._labels(key, values), values, strict=True))
        return list(self._choices[key])

    def _distribution(self, key: str, dimension: Dimension) -> distributions.BaseDistribution:
        low, high, step, log = dimension.low, dimension.high, dimension.step, dimension.log
        if low is None or high is None:
            return distributions.CategoricalDistribution(self._levels(key, dimension))
        value = self._base.value(key.removesuffix(".low").removesuffix(".high"))
        fractional = any(bound % 1 for bound in (low, high, step or 1))
        unset = value is None and fractional and key.startswith(("options.", "pretraining."))
        if is_snr(value) or isinstance(value, float) or unset:
            return distributions.FloatDistribution(low, high, log, step)
        if fractional:
            self._vary({key: low})  # names a misspelt key
            raise ValueError("takes whole numbers")
        return distributions.IntDistribution(int(low), int(high), log, int(step or 1))

    def _check(self) -> None:
        """Some points may be invalid, and are skipped; but each setting must have valid ones."""
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        unproven = set(self.search.space)
        errors: dict[str, BadInput] = {}
        for attempt in range(200):
            params = self.draw(study.ask(), self.conditions[attempt % len(self.conditions)])
            try:
                self.samples.append(self.recipe(params))
                unproven -= set(params)
            except BadInput as error:
                errors |= dict.fromkeys(params, error)
            if not unproven and attempt >= SAMPLES:
                return
        key = min(unproven)
        raise errors.get(key) or BadInput(f"search.space: {key}: its `when` is never met")

    def _vary(self, changes: dict[str, Any]) -> Recipe:
        return self._base.cell(changes, "search.space", self._task)

    def _applies(self, key: str, params: Params) -> bool:
        return all(k in params and label(params[k]) in ok for k, ok in self._when[key].items())

    def draw(self, trial: optuna.Trial, condition: Params) -> Params:
        params = dict(condition)
        for key, d in self.distributions.items():
            if not self._applies(key, params):
                continue
            if isinstance(d, distributions.CategoricalDistribution):
                params[key] = str(trial.suggest_categorical(key, d.choices))
            elif isinstance(d, distributions.IntDistribution):
                params[key] = trial.suggest_int(key, d.low, d.high, step=d.step, log=d.log)
            elif isinstance(d, distributions.FloatDistribution):
                params[key] = trial.suggest_float(key, d.low, d.high, step=d.step, log=d.log)
        return params

    def recipe(self, params: Params) -> Recipe:
        """With only a condition's params, this is the study's default recipe for that data."""
        return self._vary(
            {
                k: self._choices[k][str(v)] if k in self._choices else label(v)
                for k, v in params.items()
            }
        )

    def locate(self, recipe: Recipe) -> Params | None:
        """The point with this recipe's searched settings, if the space has one."""
        params: Params = {}
        for key in self.search.space:
            if self._applies(key, params):
                params[key] = recipe.label(key) if key in self._choices else recipe.value(key)
                if key in self._choices and params[key] not in self._choices[key]:
                    return None
        searched = {key: d for key, d in self.distributions.items() if key in params}
        try:
            chosen = {key: params[key] for key in searched}
            optuna.trial.create_trial(params=chosen, distributions=searched, value=0)
            self.recipe(params)
        except (ValueError, TypeError, BadInput):
            return None
        return params
