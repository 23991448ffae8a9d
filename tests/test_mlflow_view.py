"""The links to MLflow's UI, and what a browser finds there."""

import re
import subprocess

import psutil
import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect

from helpers import browser_page, command, free_port, listening, nytt, results, run_here, wait_until
from study.errors import BadInput
from study.plan.record import find_run
from study.store import Store
from study.tracking import directions, tracking_uri
from study.tracking.runs import RunLog
from study.tracking.views import find_page

STUDY = "it's 50%"
GRID = """
methods: nytt
metrics: si_sdr
figures: []
grid: {snr_x: [0, 10], training.loss: [mse, snr]}
"""


@pytest.fixture(scope="module")
def logged(tmp_path_factory, in_process_for_module):
    """A grid, then a part of it under another name: their folder, and the page of each."""
    out = tmp_path_factory.mktemp("viewed")
    (study := out / f"{STUDY}.yaml").write_text(GRID)
    client, store, pages = MlflowClient(tracking_uri(out)), Store(str(out / "store")), {}
    for name, overrides in [
        ("whole", ["grid.snr_x=[0, 5, 10]"]),
        ("whole", []),
        ("a=b", ["grid.snr_x=[5]"]),
    ]:
        run_here(out, *overrides, study=study, name=name)
        pages[name] = RunLog(client, find_run(store, name), store, out, lambda: None).write(None)
    return out, pages


@pytest.fixture(scope="module")
def link(logged):
    """As printed by `nytt ui`, which is serving it."""
    port = free_port()
    ui = command("ui", "whole", "--out", logged[0], "--port", port)
    server = psutil.Popen(ui, stderr=subprocess.PIPE, text=True)
    try:
        printed = next(found for line in server.stderr if (found := re.search(r"http://\S+", line)))
        wait_until(lambda: listening(port))
        yield printed[0]
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.stderr.close()


def test_the_printed_link_shows_a_grids_axes_and_scores_with_no_click(logged, link):
    rows = results(logged[0], "whole").query("method == 'nytt' and split == 'test'")
    with browser_page() as page:
        page.set_viewport_size({"width": 1920, "height": 1080})
        page.goto(link)
        expect(page.get_by_text("4 matching runs")).to_be_visible(timeout=120_000)
        for index, (_, row) in enumerate(rows.sort_values(["snr_x", "training.loss"]).iterrows()):
            snr_x, loss = f"{row['snr_x']:g}", row["training.loss"]
            name, *axes, score = (
                page.locator(f'[row-index="{index}"] [col-id*="`{column}`"]')
                for column in ("Run Name", "snr_x", "training.loss", "test_si_sdr")
            )
            expect(name).to_contain_text(f"snr_x={snr_x} loss={loss}, nytt")
            for cell in (*axes, score):
                expect(cell).to_be_in_viewport()
            assert [cell.inner_text() for cell in axes] == [snr_x, loss]
            assert float(score.inner_text()) == pytest.approx(row["value"], abs=0.01)


def test_a_name_means_its_run_and_a_study_its_latest(logged):
    out, pages = logged
    client = MlflowClient(tracking_uri(out))
    assert find_page(client, "whole") == pages["whole"] != pages["a=b"]
    assert {find_page(client, name) for name in ("a=b", STUDY, None)} == {pages["a=b"]}
    with pytest.raises(BadInput, match=r"no study or run 'whol'.*whole"):
        find_page(client, "whol")


def test_links_to_a_tracking_server_hold_no_credentials(logged, link, monkeypatch):
    out, pages = logged
    server = link.partition("/#")[0]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.replace("://", "://user:hunter2@"))
    assert nytt("ui", "whole").stderr == f"The runs are on the tracking server: {link}\n"
    assert directions(out, pages["whole"]) == f"MLflow: {link}"


def test_a_server_that_is_down_is_still_named():
    place = f"127.0.0.1:{free_port()}"
    said = nytt("ui", env={"MLFLOW_TRACKING_URI": f"http://user:hunter2@{place}"}).stderr
    assert "could not be looked up" in said
    assert f"http://{place}/" in said
    assert "hunter2" not in said
