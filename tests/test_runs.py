"""Test sets, draws and verdicts in a run, and what reads one: the API, `compare` and `audio`."""

import doctest
import json
import re

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from helpers import make_corpus, nytt, report_table, run_here, sound
from study import api
from study.commands import results as results_module
from study.errors import BadInput
from study.report.findings import Finding, give_verdicts
from study.report.statistics import paired_effect

NYTT_ONLY = {"methods": "nytt", "metrics": ["si_sdr", "snr"], "figures": []}


@pytest.fixture(scope="module")
def grid(tmp_path_factory, in_process_for_module):
    out = tmp_path_factory.mktemp("grid")
    settings = {"metrics": ["si_sdr", "stoi"], "iterations": 2, "test_noises": 2}
    return api.run("mismatch_grid", preset="smoke", out=out, draws=2, settings=settings)


def test_the_apis_tables_equal_the_files_however_the_run_is_named(grid):
    out = grid.folder.parent
    loaded = [api.load(grid.name, out=out), api.load("mismatch_grid", out=out)]
    for run in [grid, *loaded, api.load(grid.folder), api.load(grid)]:
        for name in ("results", "utterances", "claims"):
            assert getattr(run, name).equals(pd.read_csv(grid.folder / f"{name}.csv"))
    with pytest.raises(api.BadInput, match="Did you mean 'mismatch_grid'"):
        api.load("mismatch_grd", out=out)


def test_the_apis_examples_run(in_process):
    outcome = doctest.testmod(results_module)
    assert outcome.attempted > 3
    assert not outcome.failed


def test_draws_have_their_own_test_recordings_and_seeds(grid):
    rows = grid.utterances.query("metric == 'si_sdr' and method == 'ctt'")
    heard = rows.groupby(["split", "draw"])["recording"].agg(set)
    assert not heard["test", 0] & heard["test", 1]
    assert not any(heard["test", draw] & heard["test_seen", draw] for draw in (0, 1))
    assert rows.groupby("draw")["seed"].unique().explode().is_unique
    noises = rows.query("split == 'test'").groupby(["draw", "n_add", "utterance"])["recording"]
    assert set(noises.nunique()) == {2}


@pytest.mark.parametrize("split", ["test", "test_seen"])
def test_claims_are_the_contrasts_of_the_means_on_each_test_set(grid, split):
    rows = grid.results.query("method == 'nytt' and split == @split and metric == 'si_sdr'")
    by_added = rows.groupby("n_add")["value"].mean()
    tested = rows.groupby(rows["n_obs"] == "traffic")["value"].mean()
    claims = grid.claims.query("split == @split and metric == 'si_sdr'").set_index("claim")
    assert claims["effect"]["a"] == pytest.approx(by_added["traffic"] - by_added["machines"])
    assert claims["effect"]["b"] == pytest.approx(tested[False] - tested[True])
    assert claims.filter(like="share_").sum(axis=1).to_numpy() == pytest.approx(1)
    assert claims["level"].max() == pytest.approx(1 - 0.05 / 3)
    assert set(grid.claims.query("metric == 'stoi'")["level"]) == {0.95}


def test_desirable_conditions_has_both_sets_their_difference_and_the_paper(grid):
    table = report_table(grid.folder.parent, "desirable_conditions").set_index(["Claim", "Set"])
    effects = table["Effect"].astype(float).unstack()
    assert list(effects.index) == ["a", "b", "c"]
    assert np.allclose(effects["difference"], effects["test_seen"] - effects["test"], atol=0.011)
    assert list(table["Published"][:, "test_seen"]) == ["+3.73", "+2.21", "+0.93"]
    text = (grid.folder / "tables/desirable_conditions.md").read_text()
    assert len(re.findall(r"By SI-SDR on test(\\_seen)?: \w", text)) == 6
    assert (grid.folder / "figures/desirable_conditions.pdf").exists()


def test_the_rank_correlation_is_spearmans_over_the_published_cells(grid):
    table = report_table(grid.folder.parent, "scores_and_published")
    assert "test\\_seen" in (grid.folder / "tables/scores_and_published.md").read_text()
    means = grid.results.query("split == 'test_seen' and metric == 'si_sdr'").fillna({"n_obs": ""})
    pairs = set()
    for _, row in table[1:].iterrows():
        for method, label in [("ctt", "CTT"), ("nytt", "NyTT"), ("iter_nytt", "IterNyTT")]:
            if published := re.search(r"\((.*)\)", row[f"SI-SDR {label}"]):
                mine = means[(means["method"] == method) & (means["n_add"] == row["n_add"])]
                ours = mine[mine["n_obs"].isin(["", row["n_obs"]])]["value"].mean()
                pairs.add((ours, float(published[1])))
    rho = stats.spearmanr(*zip(*pairs, strict=True))[0]
    note = f"SI-SDR {rho:.2f} over 18 cells"
    assert note in (grid.folder / "tables/test_seen_scores.md").read_text()


@given(st.floats(-1, 1), st.floats(0.01, 3), st.sampled_from([None, 0.1, 0.5]), st.integers(0, 3))
def test_a_printed_interval_never_seems_to_disagree_with_its_verdict(mean, spread, margin, others):
    noise = np.random.default_rng(0).normal(size=(8, 1))
    noise = (noise - noise.mean()) / noise.std(ddof=1)
    edge = stats.t.ppf(0.975, 7) * spread / 8**0.5
    means = [edge + mean / 500, mean, (margin or 0) - edge + mean / 500, -edge + mean / 500]
    effects = [paired_effect(m + spread * noise, range(8), [""] * 8) for m in means]
    findings = [
        Finding("test", "si_sdr", effect, "" if place <= others else None, margin)
        for place, effect in enumerate(effects)
    ]
    give_verdicts(findings)
    for finding in (finding for finding in findings if abs(mean) > 1e-4):
        _, interval, p, verdict = finding.columns()
        low, high = map(float, interval.split(" to "))
        small = margin and -margin < low and high < margin
        unsure = "negligible" if small else "inconclusive"
        assert verdict == ("supported" if low > 0 else "contradicted" if high < 0 else unsure)
        assert (float(p.lstrip("<")) < 0.05) == (verdict != unsure)


def test_where_lower_is_better_a_claim_and_a_search_follow_it(tmp_path, in_process):
    (tmp_path / "m.py").write_text(
        "def error(reference, estimate, sample_rate):\n"
        "    return float(((reference - estimate) ** 2).sum() / (reference**2).sum())\n"
        "error.higher_is_better = False\n"
    )
    claim = {"text": "x", "methods": ["ctt", "unprocessed"], "axis": "method", "equals": "ctt"}
    study = {"methods": "ctt", "metrics": "m.py:error"}
    study["claims"] = [{"name": way, "expect": way, **claim} for way in ("better", "higher")]
    (tmp_path / "s.yaml").write_text(json.dumps(study))
    run = api.run(tmp_path / "s.yaml", preset="smoke", out=tmp_path)
    means = run.results.query("split == 'test'").set_index("method")["value"]
    gain = means["unprocessed"] - means["ctt"]
    assert gain > 0
    assert list(run.claims.query("split == 'test'")["effect"]) == pytest.approx([gain, -gain])

    space = {"training.learning_rate": [1e-6, 1e-2]}
    search = {"space": space, "trials": 2, "objectives": "m.py:error"}
    (tmp_path / "t.yaml").write_text(json.dumps({"iterations": 1, "search": search}))
    api.run(tmp_path / "t.yaml", preset="smoke", out=tmp_path)
    trials = report_table(tmp_path, "trials", "t")["dev error"].astype(float)
    assert (
        0 < float(report_table(tmp_path, "best", "t")["dev error"][0]) == min(trials) < max(trials)
    )
    assert set(report_table(tmp_path, "confirmation", "t")["Set"]) == {"test", "test_seen"}


def test_further_test_sets_train_nothing_and_real_pairs_are_scored_as_they_are(
    tmp_path, in_process
):
    data = make_corpus(tmp_path / "corpus")
    settings = {"methods": "nytt", "metrics": ["snr", "srmr"], "figures": []}
    api.run("methods", preset="smoke", data=data, out=tmp_path, settings=settings)
    for folder in ("clean", "noisy", "field", "home"):
        (data.parent / folder).mkdir()
    for take in range(3):
        clean = np.r_[np.zeros(20000), sound(take=70 + take) / 4]
        noise = np.random.default_rng(take).normal(size=len(clean)) * clean.std() / 10
        files = {"clean": clean, "noisy": clean + noise, "field": sound(take=80 + take)}
        for folder, samples in (files | {"home": sound("machines", take)}).items():
            soundfile.write(data.parent / folder / f"p{take}_0.wav", samples, 16000, "FLOAT")
    tests = {"home": {"noise": "home", "snr": 3}, "field": {"noisy": "field"}}
    tests["pairs"] = {"noisy": "noisy", "clean": "clean"}
    data.write_text(json.dumps(json.loads(data.read_text()) | {"tests": tests}))

    in_process.clear()
    claim = {"name": "helps", "text": "x", "methods": ["nytt", "unprocessed"]}
    settings["claims"] = [claim | {"axis": "method", "equals": "nytt"}]
    run = api.run("methods", preset="smoke", data=data, out=tmp_path, settings=settings)
    assert "train" not in {stage.kind for stage in in_process}
    plain = run.results.query("method == 'unprocessed'").set_index(["split", "metric"])["value"]
    assert plain["test_home", "snr"] == pytest.approx(3, abs=0.01)
    assert plain["test_pairs", "snr"] == pytest.approx(20, abs=0.1)
    assert list(plain["test_field"].index) == ["srmr"]
    primary = run.claims.query("primary").set_index("split")["metric"].to_dict()
    assert primary == {"test": "snr", "test_home": "snr", "test_pairs": "snr", "test_field": "srmr"}
    assert list(report_table(tmp_path, "test_field_scores", "methods")) == ["Method", "SRMR"]


def test_compare_gives_the_settings_and_the_paired_difference(tmp_path, in_process):
    def run(name, **changes):
        settings = NYTT_ONLY | changes
        return api.run("methods", preset="smoke", out=tmp_path, name=name, settings=settings)

    first, second = run("slow", **{"training.learning_rate": 1e-4}), run("usual", seeds=2)
    assert api.load("methods", out=tmp_path).name == second.name
    unnamed = run(None)
    run("other noise", data_seed=1)
    assert api.load("methods", out=tmp_path).name == unnamed.name
    assert (first.folder, first.folder.joinpath("report.html").exists()) == (
        tmp_path / "slow",
        True,
    )
    printed = nytt("compare", "slow", second.name, "--out", tmp_path).stdout
    assert re.search(r"training.learning_rate +0.0001 +0.01", printed)
    wanted = "method == 'nytt' and split == 'test' and metric == 'si_sdr' and seed == 0"
    a, b = (each.results.query(wanted)["value"].item() for each in (first, second))
    assert re.search(rf"test +NyTT .* SI-SDR +{a:.2f} +\S+ +{re.escape(f'{b - a:+.2f}')} ", printed)
    assert "not paired" not in printed
    assert "not paired" in nytt("compare", "usual", "other noise", "--out", tmp_path).stdout


def test_audio_writes_files_that_give_the_runs_own_scores(grid, tmp_path):
    out = grid.folder.parent
    options = ["--out", out, "--method", "ctt", "--split", "test_seen", "--seed", "1000"]
    nytt("store", "clean", "--out", out)
    for _ in range(2):
        assert "Wrote 32 files" in nytt("audio", grid.name, tmp_path, *options).stdout
    rows = grid.results.query("split == 'test_seen' and metric == 'si_sdr' and draw == 1")
    folder = tmp_path / "test_seen"
    for name, wanted in [
        ("mixture", "method == 'unprocessed'"),
        ("ctt_n_add=traffic", "method == 'ctt' and n_add == 'traffic'"),
    ]:
        scores = api.score(folder / "reference", folder / name, ["si_sdr"])
        mean = np.mean([each["si_sdr"].value for each in scores.values()])
        assert mean == pytest.approx(rows.query(wanted)["value"].item(), abs=1e-3)

    (mine := next(folder.glob("mixture/*.wav"))).write_text("mine")
    assert (
        "not made by this command" in nytt("audio", grid.name, tmp_path, *options, status=2).stderr
    )
    assert mine.read_text() == "mine"


def test_a_search_has_one_draw(tmp_path):
    with pytest.raises(BadInput, match="a search has one"):
        run_here(tmp_path, study="search", draws=2)
