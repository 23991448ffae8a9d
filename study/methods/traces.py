"""Table 2: the signals of NyTT's training pairs, scored as if each were a method's output."""

from dataclasses import replace

from study.methods.method import Method, Trained
from study.methods.nytt import nytt
from study.stages.gather import Some, gather
from study.tasks.enhancement import Enhancement
from study.tasks.recipe import Recipe


def noisy_target(task: Enhancement, recipe: Recipe, seed: int) -> Trained:
    """For the test speech, and for as many training utterances."""
    speech = task.clean_targets(recipe)
    count = min(speech.count, task.speech("test").count)
    some = gather("some noisy targets", Some(task.noisy_targets(recipe), count))
    reference = gather("some speech", Some(speech, count)).bank
    tests = [split for split in task.evaluation_sets(recipe) if split in ("test", "test_seen")]
    scored = {split: task.unprocessed(recipe, split) for split in tests}
    scored["train"] = replace(some, reference=reference)
    return Trained(nytt(task, recipe, seed).model, scored=scored)


def more_noisy(task: Enhancement, recipe: Recipe, seed: int) -> Trained:
    before = noisy_target(task, recipe, seed)
    scored = {}
    for split, signals in before.scored.items():
        added = task.degradation(recipe, "added" if split == "train" else split, recipe.snr_y)
        scored[split] = task.degrade(signals, added, f"{split} again")
    return replace(before, scored=scored)


def output(task: Enhancement, recipe: Recipe, seed: int) -> Trained:
    before = more_noisy(task, recipe, seed)
    scored = {split: task.enhance(before.model, y) for split, y in before.scored.items()}
    return replace(before, scored=scored)


METHODS = [
    Method(noisy_target, "x", note="is the noisy target"),
    Method(more_noisy, "y", note="is x degraded once more"),
    Method(output, "f(y)", note="is the NyTT model's output for y"),
]
