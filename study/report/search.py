"""A search's tables, and its winners as study files."""

from itertools import product

import numpy as np
import yaml

from study.metrics import LABELS
from study.plan.record import Trial
from study.report.contrasts import Contrast, differences
from study.report.findings import COLUMNS, Finding, give_verdicts, method_notes
from study.report.runs import Cell, Run
from study.report.score_tables import scoring_notes, shown
from study.report.tables import Table, number
from study.tasks.conditions import Conditions
from study.tasks.recipe import label


def is_own(trial: Trial) -> bool:
    """Whether the search proposed it. The rest are points that grids had run."""
    return bool(trial.name.isdigit())


def trials_in(run: Run, condition: int, state: str | None = None) -> list[Trial]:
    trials = [t for t in run.search.trials if t.condition == condition]
    return [trial for trial in trials if state in (None, trial.state)]


def pareto_front(trials: list[Trial]) -> list[Trial]:
    """The completed trials that no other matches on every objective and beats on one."""
    scores = np.array([trial.scores[-1] for trial in trials])
    beaten = [((scores >= own).all(1) & (scores > own).any(1)).any() for own in scores]
    return [trial for trial, lost in zip(trials, beaten, strict=True) if not lost]


def winners(run: Run) -> dict[int, Trial]:
    """By the number of the data condition."""
    conditions = run.search.conditions
    trials = run.search.trials
    return {t.condition: t for t in trials if conditions[t.condition].winner == t.name}


def condition_name(run: Run, condition: int) -> str:
    params = run.search.conditions[condition].params
    return ", ".join(f"{key} {value}" for key, value in params.items()) or "as given"


def finalist(run: Run, condition: int, config: str) -> Cell:
    wanted = {"config": config, **run.search.conditions[condition].params}
    cells = (cell for cell in run.cells if wanted.items() <= cell.axes.items())
    return next(cell for cell in cells if cell.has("test"))


def search_tables(run: Run) -> list[Table]:
    return [_best_settings(run), _confirmation(run), _all_trials(run)]


def last_scores(run: Run, trial: Trial) -> list[float]:
    """In each objective's own direction."""
    pairs = zip(trial.scores[-1], run.objectives, strict=True)
    return [value * run.record.sign(metric) for value, metric in pairs]


def _scores(run: Run, trial: Trial) -> list[str]:
    values = last_scores(run, trial) if trial.scores else [None] * len(run.objectives)
    return [number(value, metric) for value, metric in zip(values, run.objectives, strict=True)]


def _brief(value: object) -> str:
    """The CSV files and winner.yaml have every digit."""
    return label(float(f"{value:.3g}") if isinstance(value, float) else value)


def _trial_table(run: Run, name: str, title: str, trials: list[tuple[Trial, str]]) -> Table:
    keys, objectives = list(run.search_settings.space), run.objectives
    rows = [
        [t.name, mark, *(_brief(t.params.get(key, "-")) for key in keys), *_scores(run, t)]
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
    trials = run.search.trials
    own = sum(map(is_own, trials))
    table.notes = [
        f"Trials: {own}, and {len(trials) - own} more points that grids had run. "
        "They asked for {proposed} trainings: pruning saved {pruned}, merging saved {merged}, "
        "and {distinct} were needed.".format(**run.search.trainings)
    ]
    if own < run.search_settings.trials:
        table.notes.append("The search stopped short of its budget: it found no untried point.")
    return table


def _confirmation(run: Run) -> Table:
    systems = [cell for cell in run.cells if cell.method in run.config.systems]
    labels, findings = [], []
    for condition, split in product(winners(run), run.splits):
        winner, default = (finalist(run, condition, config) for config in ("winner", "default"))
        for place, metric in enumerate(run.metrics_in(split)):
            cells = [run.unprocessed, *systems, default, winner]
            scores = [shown(run, cell, metric, split) for cell in cells]
            name = LABELS[metric] + "*" * (place > 0)
            labels.append([condition_name(run, condition), split, name, *scores])
            paired = differences(run, [Contrast([winner], [default], {})], metric, split)[0]
            effect = run.effect(run.record.sign(metric) * paired)
            findings.append(Finding(split, metric, effect, None if place else ""))
    give_verdicts(findings)
    columns = ["Data", "Set", "Metric", "Unprocessed", *run.config.systems, "Default", "Winner"]
    default_is = ", ".join(f"{k} {run.config.label(k)}" for k in run.search.distributions)
    return Table(
        "confirmation",
        "The winner against the default, on test, with fresh seeds",
        [*columns, "Improvement", *COLUMNS[:-1], "Winner is better"],
        [[*row, *finding.columns()] for row, finding in zip(labels, findings, strict=True)],
        labels=3,
        notes=[f"The default has {default_is}.", *scoring_notes(run), *method_notes(run, findings)],
    )


def _all_trials(run: Run) -> Table:
    trials = [
        (t, f"pruned after {len(t.scores)}" if t.state == "pruned" else t.state)
        for t in run.search.trials
    ]
    table = _trial_table(run, "trials", "Every trial", trials)
    table.in_terminal = False
    return table


def winner_files(run: Run) -> dict[str, bytes]:
    """`winner.yaml`, or with several data conditions `winner-1.yaml` and so on."""
    whole_study = {"preset", "data", *Conditions.model_fields}
    kept = run.config.model_dump(mode="json", include=whole_study)
    files = {}
    for condition, trial in winners(run).items():
        several = len(run.search.conditions) > 1
        title = f"Trial {trial.name} of {run.record.study}, run {run.record.run}"
        idle = {*run.search.conditions[condition].idle} - {"iterations"}
        recipe = trial.recipe.model_dump(mode="json", exclude=idle)
        study = {"title": title, **kept, "methods": [run.config.searched_method], **recipe}
        text = yaml.safe_dump(study, sort_keys=False, allow_unicode=True, default_flow_style=None)
        files[f"winner-{condition + 1}.yaml" if several else "winner.yaml"] = text.encode()
    return files
