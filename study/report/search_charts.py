"""A search's figures: history, parameter importance, slices and the Pareto front."""

import warnings
from typing import Any

import numpy as np
import optuna

from study.metrics import LABELS
from study.plan.record import Trial
from study.report.charts import (
    COLOURS,
    MAX_PANELS,
    Chart,
    finish,
    panel_width,
    panels,
    set_categories,
    wrapped,
)
from study.report.runs import Run
from study.report.search import (
    condition_name,
    is_own,
    last_scores,
    pareto_front,
    trials_in,
    winners,
)
from study.tasks.recipe import label

MAX_CONDITIONS = 6


def search_charts(run: Run) -> list[Chart]:
    """One set for each data condition, since scores compare only within one."""
    charts, several = [], len(run.search.conditions) > 1
    for condition in list(winners(run))[:MAX_CONDITIONS]:
        trials = [trial for trial in trials_in(run, condition) if trial.state != "failed"]
        drawn = [_history(run, trials), _importance(run, trials), _slices(run, trials)]
        for chart in filter(None, [*drawn, _front(run, trials_in(run, condition, "complete"))]):
            if several:
                chart.name += f"-{condition + 1}"
                chart.title += f": {condition_name(run, condition)}"
            charts.append(chart)
    return charts


def _objective(run: Run, index: int = 0) -> str:
    return f"dev {LABELS[run.objectives[index]]}"


def _look(trial: Trial) -> dict[str, Any]:
    if not is_own(trial):
        return {"label": "from a grid", "marker": "s", "color": COLOURS[2]}
    if trial.state == "pruned":
        return {"label": "pruned", "marker": "x", "color": COLOURS[1]}
    return {"label": "complete", "marker": "o", "color": COLOURS[0]}


def _history(run: Run, trials: list[Trial]) -> Chart:
    figure, (axes,) = panels(1, height=2.2)
    places = [int(trial.name) if is_own(trial) else -1 for trial in trials]
    for place, trial in zip(places, trials, strict=True):
        axes.plot([place], last_scores(run, trial)[:1], ms=5, ls="", **_look(trial))
    done = [
        (p, t.scores[-1][0]) for p, t in zip(places, trials, strict=True) if t.state == "complete"
    ]
    at, scores = zip(*sorted(done), strict=True)
    best = np.maximum.accumulate(scores) * run.record.sign(run.objectives[0])
    axes.step(at, best, where="post", color="#444444", label="best so far")
    axes.set(xlabel="trial", ylabel=_objective(run))
    axes.locator_params(axis="x", integer=True)
    return finish(figure, "history", "History", "Each trial's score at its last iteration.")


def _importance(run: Run, trials: list[Trial]) -> Chart | None:
    texts = run.search.distributions
    space = {key: optuna.distributions.json_to_distribution(text) for key, text in texts.items()}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize")
    for trial in trials:
        params = {key: value for key, value in trial.params.items() if key in space}
        if "iterations" in params and trial.state == "pruned":
            low = getattr(space["iterations"], "low", None)
            if (
                low is None
                or len(trial.scores) < low
                or getattr(space["iterations"], "step", 1) != 1
            ):
                continue
            params["iterations"] = len(trial.scores)  # what its score is really for
        used, value = {key: space[key] for key in params}, trial.scores[-1][0]
        study.add_trial(optuna.trial.create_trial(params=params, distributions=used, value=value))
    if len(study.trials) < 4 or not space:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the evaluator is experimental
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    figure, (axes,) = panels(1, height=0.6 + 0.3 * len(shares))
    axes.barh([*map(run.label, shares)][::-1], list(shares.values())[::-1], color=COLOURS[0])
    axes.set(xlabel="share of importance")
    caption = "How much each setting matters for reaching the best quarter of trials (PED-ANOVA)."
    return finish(figure, "importance", "Parameter importance", caption)


def _slices(run: Run, trials: list[Trial]) -> Chart | None:
    if not (keys := list(run.search.distributions)[:MAX_PANELS]):
        return None
    figure, grid = panels(len(keys))
    for axes, key in zip(grid, keys, strict=True):
        having = [trial for trial in trials if key in trial.params]
        for trial in sorted(having, key=lambda trial: trial.params[key]):
            axes.plot([trial.params[key]], last_scores(run, trial)[:1], ms=5, ls="", **_look(trial))
        if run.search_settings.space[key].log:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(lambda value, _: label(float(value)))
            axes.tick_params(axis="x", which="minor", labelbottom=False)
        elif having and isinstance(having[0].params[key], int):
            axes.locator_params(axis="x", integer=True)
        if having and isinstance(having[0].params[key], str):
            set_categories(
                [axes], [sorted({str(t.params[key]) for t in having})], panel_width(grid)
            )
        axes.set(xlabel=wrapped(run.label(key), panel_width(grid)))
    figure.supylabel(_objective(run))
    return finish(figure, "slices", "Slices", "The score against each setting in turn.")


def _front(run: Run, trials: list[Trial]) -> Chart | None:
    if len(run.search_settings.objectives) < 2:
        return None
    figure, (axes,) = panels(1, height=2.4)
    for some, name, colour in [
        (trials, "complete", "#bbbbbb"),
        (pareto_front(trials), "front", COLOURS[0]),
    ]:
        first, second, *_ = zip(*(last_scores(run, trial) for trial in some), strict=True)
        axes.scatter(first, second, color=colour, label=name)
    axes.set(xlabel=_objective(run), ylabel=_objective(run, 1))
    return finish(
        figure, "pareto", "Pareto front", "No trial beats one on the front at everything."
    )
