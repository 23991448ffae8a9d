"""Results: which stages answer for a method under a condition."""

from dataclasses import dataclass
from typing import Any

from study.plan.recipe import Recipe
from study.plan.stage import Stage


@dataclass(frozen=True)
class Result:
    method: str
    axes: dict[str, str]
    scores: dict[str, Stage]  # by split
    model: Stage | None = None
    recipe: Recipe | None = None
    iteration: int | None = None
    seed: int | None = None
    missing: str = ""  # why the corpus cannot supply it

    def stages(self) -> list[Stage]:
        return [*filter(None, [self.model]), *self.scores.values()]

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "iteration": self.iteration,
            "seed": self.seed,
            "axes": self.axes,
            "final": self.recipe is None or self.iteration in (None, self.recipe.iterations),
            "model": self.model and self.model.key,
            "scores": {split: stage.key for split, stage in self.scores.items()},
            "recipe": self.recipe and self.recipe.settings(),
            "missing": self.missing,
        }
