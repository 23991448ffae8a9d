import json

import pytest

from helpers import ROOT, nytt, results


def test_the_plain_baseline_runs_38_trainings_on_the_same_mixtures(smoke, tmp_path):
    output, one_thread = tmp_path / "rows.json", {"OMP_NUM_THREADS": "1"}
    nytt(output, "", "preset=smoke", module="benchmarks.plain_grid", env=one_thread, cwd=ROOT)
    *trainings, plain = json.loads(output.read_text())["rows"]
    assert len(trainings) == 38
    assert sum("si_sdr" in row for row in trainings) == 24
    ours = results(smoke[0]).query("method == 'unprocessed' and split == 'test'")
    assert [plain[metric] for metric in ours["metric"]] == pytest.approx(
        list(ours["value"]), abs=1e-4
    )
