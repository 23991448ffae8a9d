"""What MLflow is told of each kind of run."""

import sqlite3

import pytest
from mlflow import MlflowClient

from helpers import ROOT, make_corpus, released, results, run_here
from study.plan.record import find_run
from study.store import Store
from study.tracking import logger, tracking_uri
from study.tracking.runs import RunLog


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("tracked")


def trainings(out, study, report=None):
    client, store = MlflowClient(tracking_uri(out)), Store(str(out / "store"))
    RunLog(client, find_run(store, study), store, out, lambda: None).write(report)
    experiment = client.get_experiment_by_name(study).experiment_id
    return {
        run.info.run_name: run
        for run in client.search_runs([experiment], "tags.`nytt.kind` = 'training'")
    }


def test_a_separator_has_a_score_for_each_test_set(out, in_process):
    cells = ["pairing=FM", "sentences=same", "metrics=sdr", "figures=[]"]
    run_here(out, *cells, study="separation")
    run = trainings(out, "separation", report=out / "separation")["snmf_speaker: FM, seed 0"]
    rows = results(out, "separation").query("method == 'snmf_speaker' and split == 'test'")
    assert len(rows) == 4
    for row in rows.itertuples():
        assert run.data.metrics[f"FM_same_{row.level_db}_{row.speaker}/test_sdr"] == pytest.approx(
            row.value
        )
    assert run.data.params["nmf.atoms"] == "8"

    client = MlflowClient(tracking_uri(out))
    logged = client.get_run(run.data.tags["mlflow.parentRunId"]).data.metrics
    rows = results(out, "separation").query("method == 'unprocessed' and split == 'test'")
    assert [
        logged[f"unprocessed_FM_same_{row.level_db}_{row.speaker}/test_sdr"]
        for row in rows.itertuples()
    ] == pytest.approx(list(rows["value"]))


@pytest.mark.parametrize("logged_by", ["this release", "0.2.1"])
def test_another_test_set_overwrites_no_score(out, in_process, logged_by):
    (study := out / f"{logged_by}.yaml").write_text("methods: nytt\nmetrics: si_sdr\nfigures: []")
    client, expected = MlflowClient(tracking_uri(out)), {}
    for snr in ("0", "15", "0"):
        run_here(out, f"test_snr={snr}", study=study)
        (run,) = list(trainings(out, study.stem, out / study.stem).values())
        scores = results(out, study.stem).query("split == 'test'")["value"]
        expected[snr] = pytest.approx(list(scores))
        runs = client.search_runs([run.info.experiment_id])
        for run in runs if logged_by == "0.2.1" else []:
            if "nytt.scored_on" in run.data.tags:
                client.delete_tag(run.info.run_id, "nytt.scored_on")
    assert len(runs) == 4
    assert expected == {
        run.data.params["test_snr"]: [
            client.get_run(parent).data.metrics["unprocessed_test_si_sdr"],
            run.data.metrics["test_si_sdr"],
        ]
        for run in runs
        if (parent := run.data.tags.get("mlflow.parentRunId"))
    }


def test_names_stay_text_in_mlflow_and_in_paths(out, in_process):
    names = ["café & <bar>_50%", "=1+1' or '1"]
    (study := out / "it's 50%.yaml").write_text(
        "methods: nytt\nmetrics: si_sdr\nfigures: []\ngrid: {n_obs: all}"
    )
    run_here(out, study=study, data=str(make_corpus(out / "corpus", names)))
    assert {run.data.params["n_obs"] for run in trainings(out, study.stem).values()} == set(names)


def test_a_first_release_run_is_logged_once_a_locked_database_is_free(out, monkeypatch, capsys):
    store = released("0.1.0", out)
    MlflowClient(tracking_uri(out))
    monkeypatch.setattr(logger, "PATIENCE_S", 5)
    (holder := sqlite3.connect(out / "mlflow.db")).execute("BEGIN EXCLUSIVE")
    with logger.Logger(store, out) as writer:
        writer.send(find_run(store, "mismatch_grid"))
        writer.wait()
    holder.close()
    assert "No result is lost" in capsys.readouterr().err
    assert len(trainings(out, "mismatch_grid")) == 3


def test_systems_test_sets_and_draws_are_all_logged(out, in_process):
    gate = f"systems.gate={ROOT}/docs/examples/gate.py:gate"
    run_here(out, "methods=nytt", "metrics=si_sdr", "figures=[]", gate, study="methods", draws=2)
    for _ in range(2):
        trainings(out, "methods", report=out / "methods")
    client = MlflowClient(tracking_uri(out))
    runs = client.search_runs([client.get_experiment_by_name("methods").experiment_id])
    logged = {
        (r.data.params.get("method"), r.data.params.get("draw")): r.data.metrics for r in runs
    }
    assert len(runs) == len(logged) == 5
    for row in results(out, "methods").query("split != 'targets'").itertuples():
        name = f"{row.split}_si_sdr"
        if row.method == "unprocessed":
            value = logged[None, None]["unprocessed_" + "draw_1/" * row.draw + name]
        else:
            value = logged[row.method, str(row.draw)][name]
        assert value == pytest.approx(row.value)
