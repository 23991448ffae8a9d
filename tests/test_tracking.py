"""What MLflow is told of each kind of run."""

import sqlite3

import pytest
from mlflow import MlflowClient

from helpers import make_corpus, released, results, run_here
from study.runner.record import find_run
from study.store import Store
from study.tracking import follower, tracking_uri
from study.tracking.runs import RunLog


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("tracked")


def trainings(out, study, files=None):
    client, store = MlflowClient(tracking_uri(out)), Store(str(out / "store"))
    RunLog(client, find_run(store, study), store, out, lambda: None).write(files)
    experiment = client.get_experiment_by_name(study).experiment_id
    return {
        run.info.run_name: run
        for run in client.search_runs([experiment], "tags.`nytt.kind` = 'training'")
    }


def test_a_separator_has_a_score_for_each_test_set(out, in_process):
    cells = ["pairing=FM", "sentences=same", "metrics=sdr", "figures=[]"]
    run_here(out, *cells, study="separation")
    run = trainings(out, "separation", files=[])["snmf_speaker: FM, seed 0"]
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
    monkeypatch.setattr(follower, "PATIENCE_S", 5)
    (holder := sqlite3.connect(out / "mlflow.db")).execute("BEGIN EXCLUSIVE")
    with follower.Follower(store, out) as writer:
        writer.send(find_run(store, "mismatch_grid"))
        writer.wait()
    holder.close()
    assert "No result is lost" in capsys.readouterr().err
    assert len(trainings(out, "mismatch_grid")) == 3
