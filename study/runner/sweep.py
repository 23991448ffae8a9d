"""A sweep decides what a study wants: all at once for a grid, bit by bit for a search."""

from study.plan.record import SearchRecord
from study.plan.results import PlannedResult
from study.runner.schedule import Schedule
from study.stages.stage import Stage


class Sweep:
    """A grid. `extras` are further stages that the report reads, by name."""

    def __init__(
        self, results: list[PlannedResult], extras: dict[str, Stage] | None = None
    ) -> None:
        self._results = results
        self.extras = extras or {}

    def advance(self, schedule: Schedule) -> None:
        """Want whatever can be decided now. Called at the start, and after each stage."""
        if not schedule.stages:
            schedule.want(stage for result in self._results for stage in result.stages())
            schedule.want(self.extras.values())

    def outlook(self) -> tuple[str, float]:
        """Words on how far it is, if any, and the likely cost of trainings not yet wanted."""
        return "", 0

    def results(self) -> list[PlannedResult]:
        return self._results

    def search(self) -> SearchRecord | None:
        return None
