"""Every shipped study, and what users can plug into one."""

import shutil

import pandas as pd
import pytest

from helpers import (
    ROOT,
    compile_latex,
    make_corpus,
    nytt,
    released,
    report_table,
    results,
    run_here,
    sets,
    smoke_spec,
    sound,
    summary,
)
from study.audio.bank import Bank
from study.commands import execute
from study.commands.run import run_study
from study.errors import BadInput
from study.metrics.si_sdr import si_sdr
from study.models.file import load_model
from study.models.inference import enhance
from study.plan.presets import shipped
from study.plan.record import find_run
from study.report.publish import publish
from study.runner.shards import memory_limits
from study.stages.context import Context
from study.stages.run import run_stage
from study.store import Store

ON_RAY = ("mismatch_grid", "search", "dereverberation")  # each has a test of its own
SMALLER = {
    "search": ["search.trials=3", "seeds=1"],
    "dereverberation": ["iterations=2", "training.steps=2"],
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


@pytest.mark.parametrize("study", [name for name in shipped() if name not in ON_RAY])
def test_each_study_runs_and_answers_its_claims(out, in_process, study):
    assert run_here(out, study=study)
    spec, rows = smoke_spec(study=study), results(out, study)
    assert set(rows["method"]) >= {"unprocessed", *spec.methods}
    assert set(rows) >= {
        *spec.grid,
        "method",
        "iteration",
        "seed",
        "split",
        "metric",
        "value",
        "count",
    }
    assert (
        rows.query("metric != 'sar' and sentences != 'x'" if "sentences" in rows else "count > 0")[
            "value"
        ]
        .notna()
        .all()
    )
    for figure in [] if spec.search else spec.figures:
        assert (out / study / "figures" / f"{figure}.pdf").exists()
    if spec.claims:
        claims = report_table(out, "claims", study)
        pinned = {"window", "level", "wide NyTT", "wide CTT"}  # smoke has no cells for these
        answered = set(claims.query("Verdict != 'no result'")["Claim"])
        assert answered >= {claim.name for claim in spec.claims} - pinned


def test_the_latex_of_every_study_compiles(out, in_process, tmp_path):
    for study in shipped():
        if not (out / study).exists():
            run_here(out, *SMALLER.get(study, []), study=study)
    compile_latex(sorted(out.glob("*/tables/*.tex")), tmp_path)


@pytest.mark.parametrize(
    ("study", "claim", "published"),
    [
        ("interpretation", "train", 7.33 - 6.16),
        ("interpretation", "Spec", 14.94 - 9.67),
        ("few_clean", "enhanced", 16.45 - 14.35),
        ("declipping", "works", (15.27 + 12.44 + 10.09) / 3 - 6.41),
    ],
)
def test_a_claim_is_worked_out_on_the_papers_table_too(out, in_process, study, claim, published):
    run_here(out, study=study)
    column = report_table(out, "claims", study).query("Claim == @claim")["Published"]
    assert next(filter(None, column)) == f"{published:+.2f}"


def test_a_claim_that_an_effect_is_larger_somewhere_is_a_difference_of_differences(out, in_process):
    run_here(out, study="snr_x")
    rows = results(out, "snr_x").query(
        "method == 'nytt' and split == 'test' and metric == 'si_sdr'"
    )
    scores = rows.pivot(index="n_obs", columns="snr_x", values="value")
    gains = scores[20] - scores[-5]
    found = report_table(out, "claims", "snr_x").query("Metric == 'SI-SDR' and Set == 'test'")
    assert list(found["Effect"].astype(float)) == pytest.approx(
        [gains.mean(), gains["traffic"] - gains.drop("traffic").mean()], abs=0.006
    )


def test_the_more_noisy_signal_is_at_snr_y_from_the_noisy_target(tmp_path, in_process):
    run_here(tmp_path, "snr_x=100", "snr_y=3", "metrics=snr", "cases={}", study="interpretation")
    rows = pd.read_csv(tmp_path / "interpretation/utterances.csv").query("method == 'more_noisy'")
    assert list(rows.query("split == 'train'")["value"]) == pytest.approx([3] * 4, abs=0.01)


def test_few_clean_mixes_hold_the_same_few_and_all_the_rest(tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(Store, "discard", lambda *_: None)
    run_here(tmp_path, "clean_share=0.25", "metrics=si_sdr", study="few_clean")
    store, banks = Store(str(tmp_path / "store")), {}
    for stage in (stage for stage in in_process if stage.kind == "gather"):
        bank = Bank(tmp_path / "store" / store.manifest(stage.key)["folder"])
        banks[stage.label] = {row["name"]: bank[i].tobytes() for i, row in enumerate(bank.rows)}
    clean = banks["clean+clean"].items()
    assert {mix: (len(bank), len(bank.items() & clean)) for mix, bank in banks.items()} == {
        "clean": (3, 3),
        "noisy": (9, 0),
        "clean+noisy": (12, 3),
        "clean+enhanced": (12, 3),
        "clean+clean": (12, 12),
    }
    assert banks["clean+noisy"] == banks["clean"] | banks["noisy"]


def test_iterations_after_the_mismatch_grid_reuses_three_iterations(smoke, tmp_path, in_process):
    shutil.copytree(smoke[0] / "store", tmp_path / "store")
    run_here(tmp_path, study="iterations")
    trained = sorted(stage.config.iteration for stage in in_process if stage.kind == "train")
    assert trained == [1, 4, 5]  # the first is the control


@pytest.mark.ray
def test_dereverberation_on_ray_needs_no_noise_and_keeps_to_a_memory_budget(tmp_path):
    data = make_corpus(tmp_path / "corpus")
    data.write_text("speech: {train: train, test: test}")
    options = ["run", "dereverberation", "--preset", "smoke", "--data", data, "--out", tmp_path]
    assert "one room needs" in nytt(*options, *sets("resources.memory_gb=0.01"), status=2).stderr
    nytt(*options, *sets("resources.memory_gb=2", "iterations=2"))
    assert summary(tmp_path, "dereverberation")["stages"]["rooms"]["computed"] == 4
    targets = results(tmp_path, "dereverberation").query("split == 'targets' and iteration == 1")
    assert targets["value"].iloc[0] > targets["value"].iloc[-1]
    assert "no result" not in set(report_table(tmp_path, "claims", "dereverberation")["Verdict"])
    assert memory_limits(3e8, 1)["compute"].size == 3


@pytest.mark.parametrize("task", ["denoising", "dereverberation", "declipping"])
def test_any_model_works_with_any_task(tmp_path, in_process, task):
    (study := tmp_path / "all.yaml").write_text(
        f"task: {task}\nmethods: nytt\nmetrics: si_sdr\nfigures: []\n"
        "grid: {model.name: [cnn_blstm, conv_tasnet, demucs, mask_dnn]}"
    )
    assert run_here(tmp_path, study=study)
    models = pd.read_csv(tmp_path / "all/models.csv")
    assert [load_model(path).settings.name for path in models["path"]] == list(models["model.name"])


@pytest.mark.parametrize("task", ["dereverberation", "declipping"])
def test_the_shipped_search_works_for_the_other_tasks(tmp_path, in_process, task):
    assert run_here(
        tmp_path,
        f"task={task}",
        "search.space.model.hidden=[4, 6]",
        "search.trials=2",
        "seeds=1",
        "metrics=si_sdr",
        study="search",
    )
    assert run_here(tmp_path, "figures=[]", study=tmp_path / "search/winner.yaml")
    assert summary(tmp_path, "winner")["stages"]["train"]["computed"] == 0


@pytest.mark.parametrize(
    ("study", "override", "message"),
    [
        ("declipping", "snr_y={low: -5, high: 5}", "snr_y: clipping cannot"),
        ("declipping", "grid.n_add=[a]", "n_add plays no part in declipping"),
        ("declipping", "methods=mixit", "mixit does not apply"),
        ("declipping", "model.bands=8", "model.bands: unknown key"),
        ("declipping", "model.name=demux", "Did you mean 'demucs'"),
        ("declipping", "training.loss=gone.py:f", "no such file or module"),
        ("dereverberation", "rt60_obs={low: 1, high: 2}", "rt60_obs: must span"),
    ],
)
def test_a_setting_that_does_not_suit_the_task_is_named(tmp_path, study, override, message):
    with pytest.raises(BadInput, match=message):
        run_here(tmp_path, override, study=study)


@pytest.fixture(scope="module")
def stepped():
    """The kinds of step already taken, since most studies share one."""
    return set()


@pytest.mark.parametrize("study", shipped())
def test_each_paper_preset_plans_and_takes_a_real_step(
    tmp_path, monkeypatch, capsys, stepped, study
):
    plans = []
    monkeypatch.setattr(execute, "estimate_time", lambda schedule, *_: plans.append(schedule) or "")
    store = Store(str(tmp_path / "store"))
    run_study(study, smoke_spec("preset=paper", study=study), tmp_path, store, True)
    assert " to run " in capsys.readouterr().out

    task = smoke_spec(study=study).task
    few = ["corpus={train: 2, dev: 1, test: 2}"]
    few += ["corpus.validation=1"] if task != "separation" else []
    few += ["rooms={bin_s: 0.3, observed: 1, added: 1}"] if task == "dereverberation" else []
    if not study.startswith("separation_"):  # those train no network
        batch = 3 if study == "adaptation" else 2
        few += [f"training={{batch_size: {batch}, steps: 1, validation_pairs: 1}}"]
    run_study(study, smoke_spec("preset=paper", *few, study=study), tmp_path, store, True)

    def make(stage):
        for parent in stage.inputs.values():
            make(parent)
        if not store.has(stage.key):
            run_stage(Context(stage.job(), store))

    for stage in plans[1].stages.values():
        config = stage.job().config
        kind = repr(
            [config.get("model"), config.get("objective"), config.get("training", {}).get("loss")]
        )
        if (
            stage.kind == "train"
            and config["iteration"] == 1
            and kind not in stepped
            and not config["total_steps"]
        ):
            stepped.add(kind)
            make(stage)
            with store.open(stage.key) as folder:
                model = load_model(folder / "model.safetensors")
            sizes = smoke_spec("preset=paper", study=study).model
            assert model.settings.weights(16000) == sizes.weights(16000)


@pytest.fixture
def mine(tmp_path):
    return shutil.copytree(ROOT / "docs/examples", tmp_path / "my code") / "quantise.yaml"


def test_the_documented_plugins_run_and_an_edit_is_never_stale(tmp_path, mine, in_process):
    assert run_here(tmp_path, study=mine)
    scores = results(tmp_path, "quantise").query("split == 'test' and metric == 'si_sdr'")["value"]
    assert scores.iloc[1:].min() > scores.iloc[0] + 1

    in_process.clear()
    moved = mine.parent.rename(tmp_path / "elsewhere") / "quantise.yaml"
    run_here(tmp_path, study=moved)
    assert not in_process

    code = moved.with_suffix(".py")
    code.write_text(
        code.read_text()
        .replace("import torch\n", "import torch\nfrom knob import ONE\n")
        .replace("(1 - ", "(ONE - ")
    )
    unprocessed = []
    for value in (1, 2):
        code.with_name("knob.py").write_text(f"ONE = {value}")
        run_here(tmp_path, study=moved)
        unprocessed.append(results(tmp_path, "quantise")["value"].iloc[0])
    assert unprocessed[0] != unprocessed[1]

    path = pd.read_csv(tmp_path / "quantise/models.csv")["path"][0]
    with pytest.raises(BadInput, match=r"give --plugin FILE\.py:Fir"):
        load_model(path)
    assert load_model(path, f"{code.parent}/fir.py:Fir").network.filter.kernel_size == (15,)


def test_fast_iter_nytts_best_epoch_counts_all_its_rounds(out, in_process):
    run_here(out, "methods=[nytt, fast_iter_nytt]", "training.validate_every=99", study="methods")
    costs = report_table(out, "costs", "methods")
    assert list(costs["Method"]) == ["NyTT", "Fast IterNyTT"]
    assert costs["Best epoch"].nunique() == costs["Steps"].nunique() == 1


def test_costs_are_over_those_of_nytt_in_the_same_case(out, in_process):
    cases = "cases={short: {training.steps: 4}, long: {training.steps: 40}}"
    run_here(out, "methods=nytt", cases, "metrics=si_sdr", "figures=[]", study="methods")
    assert list(report_table(out, "costs", "methods")["Over NyTT"]) == ["1.00", "1.00"]


@pytest.mark.parametrize(
    ("version", "study"), [("0.1.0", "mismatch_grid"), ("0.2.0", "separation"), ("0.2.1", "models")]
)
def test_what_a_release_stored_opens_whole(tmp_path, version, study):
    store, before = released(version, tmp_path), results(tmp_path, study)
    if version != "0.2.1":  # only that one has its whole report beside it
        shutil.rmtree(tmp_path / study)
    assert publish(find_run(store, study), store, tmp_path)[0]
    assert results(tmp_path, study)[list(before)].equals(before)
    paths = pd.read_csv(tmp_path / study / "models.csv")["path"]
    for path in paths[paths.str.endswith(".safetensors")]:
        model, voice = load_model(path), sound(rate=8000)
        assert si_sdr(voice, enhance(model, voice, 8000)) > 5
        assert model.per_channel == (model.settings.name == "demucs")
