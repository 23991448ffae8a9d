from types import SimpleNamespace

import pytest

from helpers import nytt, results, run_here, sets, summary
from study.errors import BadInput
from study.report.search import pareto_front
from study.search import sweep
from study.search.proposer import is_weak

FAST = ["metrics=si_sdr", "seeds=1", "search.parallel=1"]


@pytest.fixture
def search(tmp_path, in_process):
    """Runs a search over a space, and gives what its record says of it."""

    def run(space, *overrides, out=tmp_path):
        in_process.clear()
        (study := tmp_path / "mine.yaml").write_text(f"search:\n  space: {space}")
        run_here(out, *FAST, *overrides, study=study)
        return summary(out, "mine")["search"]

    return run


def trained(stages, seed=0):
    return [s.key for s in stages if s.kind == "train" and s.config.seed == seed]


def test_a_small_space_is_tried_once_and_longer_trials_continue_shorter_ones(search, in_process):
    found = search("{iterations: {low: 1, high: 4}}", "search.trials=10", "search.prune=false")
    assert sorted(trial["params"]["iterations"] for trial in found["trials"]) == [1, 2, 3, 4]
    assert len(trained(in_process)) == 4
    assert found["trainings"] == {"proposed": 10, "pruned": 0, "merged": 6, "distinct": 4}


def test_only_the_winner_and_the_default_meet_the_test_set_with_fresh_seeds(search, tmp_path):
    found = search("{iterations: [1], snr_y: [-10, 0, 10]}", "search.trials=3", "seeds=2")
    rows = results(tmp_path, "mine").query("method != 'unprocessed'")
    on_test = rows.query("split == 'test'")
    assert set(zip(on_test["config"], on_test["seed"], strict=True)) == {
        (config, seed) for config in ("default", "winner") for seed in (1, 2)
    }
    best = rows.query("split == 'dev' and seed == 0").sort_values("value").iloc[-1]
    assert found["conditions"][0]["winner"] == str(int(best["trial"]))

    assert run_here(tmp_path, study=tmp_path / "mine/winner.yaml")
    assert summary(tmp_path, "winner")["stages"]["train"]["computed"] == 0
    assert results(tmp_path, "winner").query("split == 'dev'")["value"].iloc[-1] == best["value"]


def test_a_killed_search_resumes_and_extends(search, in_process, tmp_path, monkeypatch):
    space = "{iterations: [1], training.learning_rate: {low: 1e-3, high: 1e-1, log: true}}"
    unbroken = search(space, "search.trials=10", out=tmp_path / "unbroken")
    real = sweep.mean_scores

    def die_at_the_third(*arguments):
        if len(trained(in_process)) == 3:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(sweep, "mean_scores", die_at_the_third)
        with pytest.raises(KeyboardInterrupt):
            search(space, "search.trials=6")
    assert search(space, "search.trials=10")["trials"] == unbroken["trials"]
    assert len(trained(in_process)) == 7
    search(space, "search.trials=10")
    assert not in_process


def test_points_that_a_grid_has_run_are_free_and_known(search, in_process, tmp_path):
    run_here(tmp_path, "n_obs=traffic", "iterations=2", "metrics=si_sdr", "switch_added_noise=no")
    found = search("{n_add: all, iterations: [1, 2, 3]}", "search.trials=9", "search.prune=false")
    points = {t["name"].isdigit(): [] for t in found["trials"]}
    for trial in found["trials"]:
        points[trial["name"].isdigit()].append(trial["params"]["iterations"])
    assert (sorted(points[False]), points[True]) == (["1", "1", "2", "2"], ["3", "3"])
    assert len(trained(in_process)) == 2


def test_weak_trials_stop_between_iterations_and_never_after_the_first(search):
    found = search("{iterations: [3], snr_y_later: {low: -20, high: 20}}", "search.trials=9")
    pruned = [trial for trial in found["trials"] if trial["state"] == "pruned"]
    assert pruned
    assert {len(trial["scores"]) for trial in pruned} == {2}
    assert found["trainings"]["pruned"] == len(pruned)


def test_what_counts_as_weak():
    peers = [[[5.0, 5.0], [6.0, 6.0], [9.0, 9.0]]] * 4
    assert is_weak([[1, 1], [2, 2]], peers)
    assert not is_weak([[1, 1]], peers)
    assert not is_weak([[1, 1], [2, 2]], peers[:3])
    assert not is_weak([[1, 1], [2, 7]], peers)  # good on one objective
    assert not is_weak([[1, 1], [7, 7]], peers)  # the peers' third iteration does not count yet


def test_several_objectives_conditional_settings_and_a_diverging_point(search, tmp_path):
    space = """
    iterations: [1, 2]
    training.learning_rate: [0.01, 1e30]
    snr_y_later.low: {low: -5, high: 0, step: 5, when: {iterations: 2}}
    snr_y_later.high: {choices: [5], when: {iterations: 2}}"""
    trials = search(space, "search.trials=6", "search.objectives=[stoi, si_sdr]")["trials"]
    assert len(trials) == 6
    for trial in trials:
        assert ("snr_y_later.low" in trial["params"]) == (trial["params"]["iterations"] == "2")
        assert (trial["state"] == "failed") == (
            trial["params"]["training.learning_rate"] == "1e+30"
        )
    assert (tmp_path / "mine/figures/pareto.png").exists()
    scored = [SimpleNamespace(scores=[pair]) for pair in ([1, 3], [2, 2], [2, 1], [0, 0])]
    assert pareto_front(scored) == scored[:2]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("{model.hiden: {low: 4, high: 8}}", "Did you mean 'hidden'"),
        ("{model.hidden: {low: 4.5, high: 8}}", "valid integer"),
        ("{snr_x: {low: 0, high: 10}}", "needs a few levels"),
        ("{snr_y: {low: 5, high: 0}}", "snr_y"),
        ("{snr_y: {choices: [1], low: 0}}", "either choices, or low and high"),
        ("{snr_y: {choices: [1], when: {iterations: 2}}}", "come before it"),
        ("{iterations: [1], snr_y: {choices: [1], when: {iterations: 2}}}", "never met"),
    ],
)
def test_a_bad_space_is_refused(search, space, message):
    with pytest.raises(BadInput, match=message):
        search(space)


@pytest.mark.ray
def test_on_ray_new_snr_x_values_are_searched_with_every_cpu_busy(tmp_path):
    """Each SNR_x is a data condition with a winner of its own, and needs no synthesis."""
    from mlflow import MlflowClient

    overrides = ["search.trials=6", "search.space.snr_x=[-3.5, 12]", "search.parallel=6"]
    options = [*sets(*overrides, "metrics=si_sdr"), "--seeds", 1, "--out", tmp_path]
    nytt("run", "search", "--preset", "smoke", *options)
    record = summary(tmp_path, "search")
    assert record["stages"]["synthesise"]["planned"] == 4  # training, dev, test and test_seen
    for number, condition in enumerate(record["search"]["conditions"]):
        own = [
            t
            for t in record["search"]["trials"]
            if t["params"]["snr_x"] == condition["params"]["snr_x"]
        ]
        assert condition["winner"] == max(own, key=lambda t: t["scores"][-1])["name"]
        assert (tmp_path / f"search/winner-{number + 1}.yaml").exists()
    first = results(tmp_path, "search").query("split == 'targets' and iteration == 1")
    assert list(first["value"]) == pytest.approx(list(first["snr_x"]), abs=0.3)

    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    experiment = client.get_experiment_by_name("search").experiment_id
    trials = client.search_runs([experiment], "tags.`nytt.kind` = 'trial'")
    assert len(trials) == 6
    for run in trials:
        assert {"snr_x", "snr_y", "n_add", "iterations"} <= set(run.data.params)
        assert "dev_si_sdr" in run.data.metrics
