"""Find a study's task and methods, by name or by import path."""

from study import plugins
from study.errors import BadInput, suggest
from study.methods import METHODS
from study.methods.method import Method
from study.tasks import TASKS
from study.tasks.conditions import Conditions
from study.tasks.custom import Custom
from study.tasks.enhancement import Enhancement
from study.tasks.task import Task


def task_named(name: str) -> type[Task]:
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
    return METHODS[name]
