import re

import pandas as pd
import pytest

from helpers import ONE_CELL, make_corpus, report_table, results, run_here, summary
from study.models import inference
from study.report.tables import Table

NAMES = ["café & <bar>_50%$", "=1+1"]


def test_the_table_and_the_claims_follow_from_the_utterances(smoke):
    out = smoke[0]
    rows = pd.read_csv(out / "mismatch_grid/utterances.csv")
    rows = rows.query("split == 'test' and metric == 'si_sdr' and iteration in (1, 3)")
    mean = rows.groupby(["method", "n_obs", "n_add"])["value"].mean()
    nytt, iterated = mean["nytt"].unstack(), mean["iter_nytt"]
    t, m = "traffic", "machines"

    scores = report_table(out, "scores").set_index(["n_obs", "n_add"])
    assert len(scores) == 1 + 10
    for cell, value in iterated.items():
        assert scores.loc[cell, "SI-SDR IterNyTT"].startswith(f"{value:.2f} ±")

    c = iterated[t, t] - iterated[t, f"{m}>{t}"] + iterated[t, f"{t}>{m}"] - iterated[t, m]
    c += iterated[m, m] - iterated[m, f"{t}>{m}"] + iterated[m, f"{m}>{t}"] - iterated[m, t]
    expected = [(nytt[t] - nytt[m]).mean(), (nytt.drop(t).mean() - nytt.loc[t]).mean(), c / 4]
    claims = report_table(out, "claims").query("Metric == 'SI-SDR'").set_index("Set")
    assert list(claims["Effect"]["test"].astype(float)) == pytest.approx(expected, abs=0.006)
    # (15.87 - 10.27 + 16.59 - 13.56 + 16.75 - 14.20) / 3, and so on, from the paper's Table 4.
    assert list(claims["Published"]["test_seen"]) == ["+3.73", "+2.21", "+0.93"]
    assert report_table(out, "scores_and_published")["SI-SDR NyTT"][1].endswith("(15.87)")


def test_controls_split_the_gain_of_iterating_in_two(tmp_path, in_process):
    run_here(tmp_path, *ONE_CELL, "controls=true", seeds=2)
    means = results(tmp_path).query("split == 'test' and metric == 'si_sdr'")
    means = means.groupby("method")["value"].mean()
    claims = report_table(tmp_path, "claims").query("Metric == 'SI-SDR' and Set == 'test'")
    claims = claims.set_index("Claim")
    parts = claims["Effect"][["SNR_y", "iterating"]].astype(float)
    assert parts.sum() == pytest.approx(means["iter_nytt"] - means["nytt"], abs=0.011)
    assert claims["Verdict"]["a"] == "no result"
    assert "one seed" not in (tmp_path / "mismatch_grid/tables/claims.md").read_text()


def test_any_setting_can_be_an_axis(tmp_path, in_process):
    assert run_here(tmp_path, "n_add=traffic", "iterations=1", "grid.snr_x=[-5, 10]")
    scores = report_table(tmp_path, "scores")[1:]
    assert list(scores["SNR_x"]) == ["-5", "10"] * 3
    assert scores["SI-SDR CTT"].nunique() == 1
    targets = results(tmp_path).query("split == 'targets'")
    assert list(targets["value"]) == pytest.approx(list(targets["snr_x"]), abs=0.3)


def test_a_model_that_outputs_silence_is_shown_as_failed(tmp_path, in_process, monkeypatch):
    calls = iter(range(999))
    monkeypatch.setattr(inference, "enhance", lambda model, x, rate: x * (next(calls) % 4 > 0))
    assert not run_here(tmp_path, *ONE_CELL[:2], "methods=nytt")
    assert report_table(tmp_path, "scores").set_index("Method")["SI-SDR"]["NyTT"] == "failed"
    failed = results(tmp_path).query("method == 'nytt' and split == 'test'")
    assert failed["value"].isna().all()
    assert set(failed["status"]) == {"failed"}


def test_names_stay_text(tmp_path, in_process):
    data = make_corpus(tmp_path / "corpus", NAMES)
    assert run_here(tmp_path, "iterations=2", "metrics=si_sdr", data=str(data))
    folder = tmp_path / "mismatch_grid"
    page = (folder / "report.html").read_text()
    assert "café &amp; &lt;bar&gt;_50%$" in page
    assert "<bar" not in page
    assert (
        r"café \& \textless{}bar\textgreater{}\_50\%\$"
        in (folder / "tables/scores.tex").read_text()
    )
    assert set(report_table(tmp_path, "scores")["n_obs"]) == {"Unprocessed", *NAMES}
    assert set(results(tmp_path)["n_obs"].dropna()) == {NAMES[0], "'=1+1"}
    assert ">".join(NAMES) in set(report_table(tmp_path, "scores")["n_add"])
    assert list(pd.read_csv(folder / "claims.csv")["contrasts"]) == [2, 2, 4]


def test_a_new_report_replaces_the_last_and_keeps_the_users_files(tmp_path, in_process):
    run_here(tmp_path, *ONE_CELL)
    (mine := tmp_path / "mismatch_grid/tables/mine.md").write_text("notes")
    run_here(tmp_path, *ONE_CELL, "claims=[]")
    assert sorted(path.name for path in mine.parent.glob("*.md")) == [
        "mine.md",
        "noise_distances.md",
        "scores.md",
        "scores_and_published.md",
        "seen_less_test.md",
        "test_seen_scores.md",
    ]
    assert summary(tmp_path)["stages"]["train"]["computed"] == 0


def test_a_cell_cannot_add_columns_or_rows():
    awkward = Table("t", "Title", ["a|b", "c"], [["x & y\\\\", "1\n2"]])
    assert [
        len(re.findall(r"(?<!\\)\|", line)) for line in awkward.markdown().splitlines()[2:]
    ] == [3] * 3
    assert r"x \& y\textbackslash{}\textbackslash{} & 1 2 \\" in awkward.latex()
