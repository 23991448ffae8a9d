"""Results: which stages answer for a method under a condition."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from study.plan.protocol import Protocol, Trained
from study.plan.recipe import Recipe
from study.plan.stage import Stage

# The settings that play no part in a method. Its results leave those axes empty.
IGNORED = {
    "ctt": {"n_obs", "snr_x", "snr_y", "iterations"},
    "nytt": {"snr_y_later", "iterations"},
    "nytt_control": {"snr_y", "iterations"},
    "iter_nytt": set(),
}


@dataclass(frozen=True)
class Result:
    method: str
    axes: dict[str, str]
    scores: dict[str, Stage]  # by split
    model: Stage | None = None
    recipe: Recipe | None = None
    iteration: int | None = None
    seed: int | None = None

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
        }


def unprocessed_result(protocol: Protocol, splits: Iterable[str]) -> Result:
    scores = {split: protocol.score(protocol.unprocessed(split), split) for split in splits}
    return Result("unprocessed", {}, scores)


def trained_result(
    protocol: Protocol,
    recipe: Recipe,
    trained: Trained,
    seed: int,
    axes: dict[str, str],
    splits: Iterable[str],
    method: str | None = None,
) -> Result:
    """A training with its scores on some splits, and unless they are clean, its targets' score."""
    method = method or ("nytt" if trained.iteration == 1 else "iter_nytt")
    scores = {split: protocol.evaluate(recipe, trained.model, split) for split in splits}
    if method == "ctt":
        return Result(method, axes, scores, trained.model, recipe, None, seed)
    scores["targets"] = protocol.score(trained.targets, "targets")
    return Result(method, axes, scores, trained.model, recipe, trained.iteration, seed)
