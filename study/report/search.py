"""A search's tables, and its winners as study files."""

from typing import Any

import numpy as np
import yaml

from study.metrics import LABELS
from study.plan.recipe import Recipe, label
from study.plan.spec import Spec
from study.report.claims import Contrast, effect_columns, measure
from study.report.grid import scoring_notes, shown
from study.report.runs import Cell, Run
from study.report.tables import Table, number

Trial = dict[str, Any]


def is_own(trial: Trial) -> bool:
    """Whether the search proposed it. The rest are points that grids had run."""
    return bool(trial["name"].isdigit())


def trials_in(run: Run, condition: int, state: str | None = None) -> list[Trial]:
    trials = [t for t in run.record["search"]["trials"] if t["condition"] == condition]
    return [trial for trial in trials if state in (None, trial["state"])]


def pareto_front(trials: list[Trial]) -> list[Trial]:
    """The completed trials that no other matches on every objective and beats on one."""
    scores = np.array([trial["scores"][-1] for trial in trials])
    beaten = [((scores >= own).all(1) & (scores > own).any(1)).any() for own in scores]
    return [trial for trial, lost in zip(trials, beaten, strict=True) if not lost]


def winners(run: Run) -> dict[int, Trial]:
    """By the number of the data condition."""
    conditions = run.record["search"]["conditions"]
    trials = run.record["search"]["trials"]
    return {t["condition"]: t for t in trials if conditions[t["condition"]]["winner"] == t["name"]}


def condition_name(run: Run, condition: int) -> str:
    params = run.record["search"]["conditions"][condition]["params"]
    return ", ".join(f"{key} {value}" for key, value in params.items()) or "as given"


def finalist(run: Run, condition: int, config: str) -> Cell:
    wanted = {"config": config, **run.record["search"]["conditions"][condition]["params"]}
    cells = (cell for cell in run.cells if wanted.items() <= cell.axes.items())
    return next(cell for cell in cells if "test" in cell.results[0]["scores"])


def search_tables(run: Run) -> list[Table]:
    return [_best_settings(run), _confirmation(run), _all_trials(run)]


def _scores(run: Run, trial: Trial) -> list[str]:
    objectives = run.config["search"]["objectives"]
    values = trial["scores"][-1] if trial["scores"] else [None] * len(objectives)
    return [number(value, metric) for value, metric in zip(values, objectives, strict=True)]


def _trial_table(run: Run, name: str, title: str, trials: list[tuple[Trial, str]]) -> Table:
    keys, objectives = list(run.config["search"]["space"]), run.config["search"]["objectives"]
    rows = [
        [t["name"], mark, *(label(t["params"].get(key, "-")) for key in keys), *_scores(run, t)]
        for t, mark in trials
    ]
    columns = ["Trial", "Outcome", *keys, *(f"dev {LABELS[metric]}" for metric in objectives)]
    return Table(name, title, columns, rows, labels=len(keys) + 2)


def _best_settings(run: Run) -> Table:
    best = [
        (trial, "winner" if trial is winner else "Pareto front")
        for condition, winner in winners(run).items()
        for trial in pareto_front(trials_in(run, condition, "complete"))
    ]
    table = _trial_table(run, "best", "Best settings on dev, for each data condition", best)
    trials = run.record["search"]["trials"]
    own = sum(map(is_own, trials))
    table.notes = [
        f"Trials: {own}, and {len(trials) - own} more points that grids had run. "
        "They asked for {proposed} trainings: pruning saved {pruned}, merging saved {merged}, "
        "and {distinct} were needed.".format(**run.record["search"]["trainings"])
    ]
    if own < run.config["search"]["trials"]:
        table.notes.append("The search stopped short of its budget: it found no untried point.")
    return table


def _confirmation(run: Run) -> Table:
    labels, measured = [], []
    for condition in winners(run):
        winner, default = (finalist(run, condition, config) for config in ("winner", "default"))
        for metric in run.metrics:
            scores = [shown(run, cell, metric) for cell in (run.unprocessed, default, winner)]
            labels.append([condition_name(run, condition), LABELS[metric], *scores])
            measured.append((measure(run, [Contrast([winner], [default], {})], metric)[0], metric))
    statistics, how = effect_columns(run, measured)
    columns = ["Data", "Metric", "Unprocessed", "Default", "Winner", "Difference", "95% interval"]
    base = Recipe(**{key: run.config[key] for key in Recipe.model_fields})
    default_is = ", ".join(f"{k} {base.label(k)}" for k in run.record["search"]["distributions"])
    return Table(
        "confirmation",
        "The winner against the default, on test, with fresh seeds",
        [*columns, "Adjusted p", "Winner is better"],
        [[*a, *b] for a, b in zip(labels, statistics, strict=True)],
        labels=2,
        notes=[f"The default has {default_is}.", *scoring_notes(run), *how],
    )


def _all_trials(run: Run) -> Table:
    trials = [
        (t, f"pruned after {len(t['scores'])}" if t["state"] == "pruned" else t["state"])
        for t in run.record["search"]["trials"]
    ]
    table = _trial_table(run, "trials", "Every trial", trials)
    table.in_terminal = False
    return table


def _used(run: Run, settings: dict[str, Any]) -> dict[str, Any]:
    """Without those that the winner has no use for, such as SNR_y in iterations that it lacks."""
    idle = {"snr_y_later"} if settings["iterations"] == 1 else set()
    return {key: value for key, value in settings.items() if key not in idle}


def winner_files(run: Run) -> dict[str, bytes]:
    """`winner.yaml`, or with several data conditions `winner-1.yaml` and so on."""
    keys = ("preset", "task", "degradation", "data", "corpus", "data_seed", "test_snr", "metrics")
    kept = {key: run.config[key] for key in keys}
    kept |= {"rooms": run.config["rooms"]} if kept["task"] == "dereverberation" else {}
    methods = [Spec(**run.config).searched_method]
    files = {}
    for condition, trial in winners(run).items():
        several = len(run.record["search"]["conditions"]) > 1
        title = f"Trial {trial['name']} of {run.record['study']}, run {run.record['run']}"
        study = {"title": title, **kept, "methods": methods, **_used(run, trial["recipe"])}
        text = yaml.safe_dump(study, sort_keys=False, allow_unicode=True, default_flow_style=None)
        files[f"winner-{condition + 1}.yaml" if several else "winner.yaml"] = text.encode()
    return files
