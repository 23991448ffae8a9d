"""A campaign decides what a study wants: all at once for a grid, bit by bit for a search."""

from typing import Any, Protocol

from study.plan.results import Result
from study.plan.stage import Stage
from study.runner.schedule import Schedule


class Campaign(Protocol):
    def advance(self, schedule: Schedule) -> None:
        """Want whatever can be decided now. Called at the start, and after each stage."""

    def outlook(self) -> tuple[str, float]:
        """Words on how far it is, if any, and the likely cost of trainings not yet wanted."""

    def results(self) -> list[Result]: ...

    def details(self) -> dict[str, Any]:
        """Anything else for the run's record."""


class Grid:
    def __init__(self, results: list[Result], extras: dict[str, Stage] | None = None) -> None:
        """`extras` are further stages that the report reads, by name."""
        self._results, self._extras, self._planned = results, extras or {}, False

    def advance(self, schedule: Schedule) -> None:
        if not self._planned:
            schedule.want(stage for result in self._results for stage in result.stages())
            schedule.want(self._extras.values())
            self._planned = True

    def outlook(self) -> tuple[str, float]:
        return "", 0

    def results(self) -> list[Result]:
        return self._results

    def details(self) -> dict[str, Any]:
        return {"extras": {name: stage.key for name, stage in self._extras.items()}}
