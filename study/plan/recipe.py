"""The recipe that has the settings of every task and method, and how its keys are set."""

import copy
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from study.methods import METHODS
from study.tasks import TASKS
from study.tasks.recipe import OF_DATA, OF_TEST, Recipe

EITHER_OR = {"training.steps": "epochs", "training.epochs": "steps"}

if TYPE_CHECKING:
    FullRecipe = Recipe
else:
    _owners = dict.fromkeys(part.settings for part in (*TASKS.values(), *METHODS.values()))
    _bases = sorted(_owners, key=lambda owner: -len(owner.__mro__))
    FullRecipe = create_model("FullRecipe", __base__=tuple(_bases), __module__=__name__)

DATA_KEYS, TEST_KEYS = (
    [name for name, field in FullRecipe.model_fields.items() if mark in field.metadata]
    for mark in (OF_DATA, OF_TEST)
)


def settings_of(recipe: Recipe) -> dict[str, Any]:
    return recipe.model_dump(mode="json", include=set(FullRecipe.model_fields))


def assign(settings: dict[str, Any], path: list[str], value: Any) -> None:
    """Set a nested key. Mappings merge, and giving steps or epochs unsets the other."""
    whole = path[0] in ("grid", "cases") or path[:2] == ["search", "space"]
    if isinstance(value, dict) and value and not whole:
        for key, inner in value.items():
            assign(settings, [*path, key], inner)
        if path == ["training"] and value.get("steps") and value.get("epochs"):
            settings["training"] |= value  # both at once: the schema refuses that
        return
    for part in path[:-1]:
        if not isinstance(settings.get(part), dict):
            settings[part] = {}
        settings = settings[part]
    settings[path[-1]] = copy.deepcopy(value)
    if value is not None and (other := EITHER_OR.get(".".join(path))):
        settings[other] = None
