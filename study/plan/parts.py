"""Find a study's task and methods, by name or by import path."""

from dataclasses import replace

from study import plugins
from study.errors import BadInput, suggest
from study.methods import METHODS
from study.methods.method import Method, Trained
from study.stages.stage import Stage
from study.tasks import TASKS
from study.tasks.conditions import Conditions
from study.tasks.custom import Custom
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe
from study.tasks.task import Lacking, Task


def task_named(name: str) -> type[Task]:
    if plugins.is_plugin(name):
        task = plugins.load(name)
        if not (isinstance(task, type) and issubclass(task, Task)):
            raise BadInput(f"task: {name} must be a subclass of a task in study.tasks")
        return task
    if name not in TASKS:
        raise BadInput(f"task: there is no '{name}'. {suggest(name, TASKS)}")
    return TASKS[name]


def task_of(conditions: Conditions) -> type[Task]:
    task = task_named(conditions.task)
    if not conditions.degradation:
        return task
    if not (issubclass(task, Enhancement) and plugins.is_plugin(conditions.degradation)):
        raise BadInput("degradation: give FILE.py:NAME or MODULE:NAME, and a task that enhances")
    return Custom


def method_named(name: str) -> Method:
    if not plugins.is_plugin(name):
        return METHODS[name]
    found, short = plugins.load(name), plugins.short_name(name)
    method = found if isinstance(found, Method) else Method(found, short, Task)

    def plan(task: Task, recipe: Recipe, seed: int) -> Stage | Trained | list[Trained]:
        try:
            planned = method.plan(task, recipe, seed)
        except (BadInput, Lacking):
            raise
        except Exception as error:  # a user's code may raise anything
            raise BadInput(f"plug-in {name}: {type(error).__name__}: {error}") from None
        if not isinstance(planned, Stage | Trained | list):
            raise BadInput(f"plug-in {name}: must return the model that `task.fit` gave")
        return planned

    return replace(method, plan=plan, given_name=short)
