"""Methods, systems, starting models and training sizes of a user's own."""

import re
import shutil

import pandas as pd
import pytest
import torch

from helpers import ROOT, report_table, results, run_here, sound
from study.errors import BadInput
from study.methods import remixed2remixed
from study.models.file import load_model

PLAIN = ["metrics=si_sdr", "figures=[]", "claims=[]"]


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "docs/examples", tmp_path / "my code")


def kinds(stages):
    return {stage.kind for stage in stages}


def on_test(out, study, metric="si_sdr"):
    rows = results(out, study).query("split == 'test' and metric == @metric")
    return rows.set_index("method")["value"]


def model_of(out, study="methods"):
    return pd.read_csv(out / study / "models.csv")["path"].iloc[-1]


def test_the_page_prints_every_example_as_it_is():
    page = (ROOT / "docs/extending.md").read_text()
    printed = dict(re.findall(r"\(examples/(\S+)\):\n\n```\w+\n(.*?)```", page, re.DOTALL))
    files = filter(lambda path: path.is_file(), (ROOT / "docs/examples").iterdir())
    assert printed == {path.name: path.read_text() for path in files}


def test_the_documented_method_system_and_metric_answer_their_claims(
    tmp_path, examples, in_process
):
    assert run_here(tmp_path, "seeds=2", study=examples / "warm.yaml")
    table = report_table(tmp_path, "scores", "warm").set_index("Method")
    assert list(table["segsnr"].index) == ["Unprocessed", "gate", "NyTT", "warm"]
    claims = pd.read_csv(tmp_path / "warm/claims.csv").set_index(["claim", "split", "metric"])
    for metric in ("si_sdr", "estoi", "segsnr"):
        means = on_test(tmp_path, "warm", metric).groupby(level=0).mean()
        for claim, rival in [("warm", "nytt"), ("gate", "gate")]:
            effect = claims["effect"][claim, "test", metric]
            assert effect == pytest.approx(means["warm"] - means[rival])
    assert on_test(tmp_path, "warm")["gate"] > on_test(tmp_path, "warm")["unprocessed"] + 1

    in_process.clear()
    code = examples / "gate.py"
    code.write_text(code.read_text().replace("0.2, 1)", "0.5, 1)"))
    run_here(tmp_path, "seeds=2", study=examples / "warm.yaml")
    assert kinds(in_process) == {"system", "score"}


def test_a_methods_options_are_axes_and_its_objective_is_its_own(tmp_path, in_process):
    (tmp_path / "mine.py").write_text(
        "def silent(model, target, more_noisy):\n"
        "    return model(more_noisy).square()\n"
        "def mine(task, recipe, seed):\n"
        "    how = {'objective': silent} if recipe.options['quiet'] else {}\n"
        "    return task.fit(recipe, task.noisy_targets(recipe), recipe.snr_y, seed, **how)\n"
    )
    (study := tmp_path / "s.yaml").write_text(
        "methods: [nytt, mine.py:mine]\ngrid: {options.quiet: [false, true]}\nmetrics: snr"
    )
    assert run_here(tmp_path, "figures=[]", study=study)
    scores = on_test(tmp_path, "s", "snr")
    assert scores["mine"].iloc[0] == scores["nytt"] > scores["mine"].iloc[1] + 1
    assert sum(stage.kind == "train" for stage in in_process) == 2


@pytest.mark.parametrize(
    ("code", "setting", "message"),
    [
        ("def f(task, recipe, seed): pass", "methods={}", "must return the model"),
        ("def f(task, recipe, seed): task.nothing", "methods={}", "AttributeError"),
        ("def f(audio, rate): return audio[::2]", "systems.half={}", "audio shaped"),
        ("def f(audio, rate): return audio", "systems.nytt={}", "'nytt' is taken"),
        ("", "systems.old=nowhere.safetensors", "nowhere.safetensors"),
        ("", "training.start=nowhere.safetensors", "nowhere.safetensors"),
        ("", "methods=pretrained", "needs `pretraining` or `training.start`"),
        ("", "train_size=13", "more than the 12 utterances"),
        ("", "grid.corpus.train=[4, 8]", "`train_size` is the axis"),
        ("", "test_noise=machines", "belongs in the data file"),
        ("", "name=store", "'store' is taken"),
    ],
)
def test_a_faulty_part_is_refused_before_any_work(tmp_path, in_process, code, setting, message):
    (tmp_path / "bad.py").write_text(code)
    with pytest.raises(BadInput, match=message):
        run_here(tmp_path, *PLAIN, setting.format(f"{tmp_path}/bad.py:f"), study="methods")
    assert not in_process


def test_a_model_file_is_a_system_and_a_start_and_counts_by_content(tmp_path, in_process):
    run_here(tmp_path, *PLAIN, "methods=ctt", "model.hidden=5", study="methods")
    own = on_test(tmp_path, "methods")["ctt"]
    file = shutil.copy(model_of(tmp_path), tmp_path / "pre trained.safetensors")

    def adapt(file):
        in_process.clear()
        settings = [f"systems.old={file}", f"training.start={file}", "training.learning_rate=1e-7"]
        methods = "methods=[pretrained, nytt]"
        assert run_here(
            tmp_path, "metrics=si_sdr", "claims=[]", methods, *settings, study="methods"
        )
        return on_test(tmp_path, "methods")

    scores = adapt(file)
    assert scores["old"] == scores["pretrained"] == own
    assert scores["nytt"] == pytest.approx(own, abs=0.01)
    assert load_model(model_of(tmp_path)).settings.hidden == 5

    adapt(moved := file.rename(tmp_path / "moved"))
    assert not in_process
    shutil.copy(model_of(tmp_path), moved)
    adapt(moved)
    assert "train" in kinds(in_process)


def test_every_method_of_adaptation_goes_on_from_one_model_of_other_noise(tmp_path, in_process):
    assert run_here(tmp_path, "metrics=si_sdr", "figures=[]", study="adaptation")
    trainings = [stage for stage in in_process if stage.kind == "train"]
    (first,) = (stage for stage in trainings if "start" not in stage.inputs)
    assert first.label.startswith("clean + machines")
    assert [stage.inputs.get("start", first).key for stage in trainings].count(first.key) == 1 + 4


def test_each_training_size_holds_the_smaller_ones(tmp_path, in_process):
    assert run_here(tmp_path, *PLAIN, "methods=nytt", "grid.train_size=[3, 6, 12]", study="methods")
    rows = pd.read_csv(tmp_path / "methods/utterances.csv").query("split == 'targets'")
    small, middle, large = (set(some) for _, some in rows.groupby("train_size")["utterance"])
    assert small < middle < large
    assert [len(small), len(middle), len(large)] == [3, 6, 12]


def test_remixed2remixed_is_noise2noise_between_two_remixes():
    """With a perfect teacher, the best student gives the speech, and errs by the other noise."""
    speech = torch.stack([torch.tensor(sound(take=take)) for take in range(4)])
    noise = 0.05 * torch.randn(speech.shape, generator=torch.manual_seed(0))

    def loss(student):
        value = remixed2remixed.loss(student, speech + noise, None, lambda _: speech)
        return float(value * (speech + noise).square().mean() / noise.square().mean())

    assert loss(lambda _: speech) == pytest.approx(1, rel=1e-4)
    assert loss(lambda remix: remix) == pytest.approx(2, rel=0.02)
