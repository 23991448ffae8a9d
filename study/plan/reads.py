"""Which settings a method depends on, found by planning it with each of them spoilt in turn."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel

from study.degradations.snr import Uniform
from study.plan.recipe import FullRecipe
from study.plan.results import baseline, result_of
from study.plan.spec import Spec
from study.tasks.recipe import Recipe
from study.tasks.task import Lacking, Task

T = TypeVar("T")


class Spoilt:
    """Stands in for a value. It can be passed around, and any real use of it raises."""

    def _used(self, *_: object) -> NoReturn:
        raise LookupError

    __bool__ = __eq__ = __format__ = __str__ = _used


def spoilt(settings: T, path: list[str]) -> T:
    """A copy, in which a flag at the path is flipped, and anything else is unusable."""
    name, *inner = path
    changed = copy.copy(settings)
    values = changed if isinstance(changed, dict) else vars(changed)
    value = values.get(name)
    if inner and inner[0] in _names_in(value):
        values[name] = spoilt(value, inner)
    else:
        values[name] = not value if isinstance(value, bool) else Spoilt()
    return changed


def _names_in(value: Any) -> list[str]:
    if isinstance(value, BaseModel | dict):
        return list(dict(value))
    is_section = is_dataclass(value) and not isinstance(value, Uniform)
    return [field.name for field in fields(value)] if is_section else []


def every_setting(recipe: Recipe) -> list[str]:
    """As dotted keys."""
    return [
        key
        for name in FullRecipe.model_fields
        for key in [f"{name}.{inner}" for inner in _names_in(getattr(recipe, name))] or [name]
    ]


class Reads:
    def __init__(self, spec: Spec, recipes: Iterable[Recipe], plan: Callable[[Spec], Task]) -> None:
        """`recipes` should have among them every value that the study gives a setting."""
        self.spec = spec
        self.recipes = list(recipes)
        self._plan = plan
        self.task = plan(spec)
        self._settings = dict.fromkeys(k for recipe in self.recipes for k in every_setting(recipe))
        self._settings["test_snr"] = None
        self._usual: dict[tuple[str, int], object] = {}
        self._found: dict[tuple[str, str], bool] = {}

    def by(self, method: str, key: str) -> bool:
        """Whether the setting at a dotted key bears on a method's results."""
        if (method, key) not in self._found:
            numbers = range(len(self.recipes))
            self._found[method, key] = any(self._changes(method, n, key) for n in numbers)
        return self._found[method, key]

    def settings_of(self, method: str) -> list[str]:
        return [key for key in self._settings if self.by(method, key)]

    def _changes(self, method: str, number: int, key: str) -> bool:
        recipe, task, path = self.recipes[number], self.task, key.split(".")
        if (method, number) not in self._usual:
            self._usual[method, number] = _stage_keys(self.spec, task, method, recipe)
        try:
            if path[0] in FullRecipe.model_fields:
                recipe = spoilt(recipe, path)
            else:
                task = self._plan(spoilt(self.spec, path))
            return _stage_keys(self.spec, task, method, recipe) != self._usual[method, number]
        except Exception:  # whatever was raised, the value was used
            return True


def _stage_keys(spec: Spec, task: Task, method: str, recipe: Recipe) -> list[str] | None:
    try:
        if method in spec.baselines:
            result = baseline(spec, task, method, recipe, {})
        else:
            trained = spec.method(method, task).trainings(task, recipe, 0)[-1]
            result = result_of(task, recipe, trained, 0, {})
    except Lacking:
        return None
    return [stage.key for stage in result.stages()]
