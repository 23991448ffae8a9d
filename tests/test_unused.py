"""A setting that can have no effect is refused, as is a claim about a value that no cell has."""

import pytest
import soundfile

from helpers import report_table, results, run_here, sound
from study import api
from study.errors import BadInput

LOSSES = """
methods: nytt
metrics: si_sdr
figures: []
grid: {training.loss: [mse, snr], snr_y: [{low: -5, high: 5}, 10]}
claims:
  - {name: a, text: t, methods: nytt, %s}
"""


def run_file(folder, text, *overrides):
    (study := folder / "mine.yaml").write_text(text)
    return run_here(folder, *overrides, study=study)


@pytest.mark.parametrize(
    ("study", "overrides", "key"),
    [
        ("dereverberation", ["n_obs=nonsense"], "n_obs"),
        ("dereverberation", ["test_snr=3"], "test_snr"),
        ("dereverberation", ["same_snr_y=true"], "same_snr_y"),
        ("declipping", ["rooms.added=2"], "rooms.added"),
        ("methods", ["methods=nytt", "iterations=5"], "iterations"),
        ("methods", ["methods=mixit", "training.loss=mse"], "training.loss"),
        ("methods", ["methods=ctt", "snr_y={low: 0, high: 3}"], "snr_y.low"),
        ("methods", ["methods=ctt", "grid.snr_x=[0, 5]"], "snr_x"),
        ("methods", ["corpus.speakers=3"], "corpus.speakers"),
        ("snr_y", ["snr_y_later=3"], "snr_y_later"),
        ("separation_ablations", ["model.hidden=9"], "model.hidden"),
        ("separation_ablations", ["nmf.phoneme_atoms=9"], "nmf.phoneme_atoms"),
        ("search", ["search.space.fast.rounds=[2, 3]"], "fast.rounds"),
        ("search", ["controls=true"], "controls"),
    ],
)
def test_on_the_command_line(tmp_path, in_process, study, overrides, key):
    with pytest.raises(BadInput, match=f"^{key} plays no part in"):
        run_here(tmp_path, *overrides, study=study)
    assert not in_process


def test_in_a_file_unless_the_command_line_leaves_it_idle(tmp_path, in_process):
    text = "methods: [ctt, nytt]\nmetrics: si_sdr\nfigures: []\nsnr_x: 3\n"
    assert run_file(tmp_path, text, "methods=ctt")
    with pytest.raises(BadInput, match=r"clean_share plays no part in denoising by ctt, nytt"):
        run_file(tmp_path, text + "clean_share: 0.3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": ["training.loss=mse"]}, "training.loss plays no .* Did you mean 'fast.loss'"),
        ({"settings": ["iterations=5"]}, "iterations plays no .* Give --iterations"),
        ({"clean": "noisy", "iterations": 5}, "--iterations plays no part with --clean"),
        ({"settings": ["snr_x=5"]}, "snr_x plays no part"),
        ({"settings": ["metrics=pesq"]}, "metrics plays no part"),
        ({"settings": ["figures=[sweep]"]}, "figures plays no part"),
        ({"iterations": 1, "settings": ["fast.rounds=4"]}, "fast.rounds plays no part"),
    ],
)
def test_in_train(tmp_path, in_process, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "noisy").mkdir()
    for take in range(3):
        soundfile.write(f"noisy/{take}.wav", sound(take=take) + sound("traffic", take) / 3, 16000)
    with pytest.raises(BadInput, match=message):
        api.train("noisy", "m", preset="smoke", **options)
    assert not in_process


def test_in_separate(tmp_path):
    with pytest.raises(BadInput, match=r"training\.steps plays no part"):
        api.separate({"a": "a", "b": "b"}, "x", tmp_path, settings=["training.steps=5"])


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("axis: training.loss, equals: SNR", r"training\.loss SNR, which no cell has\. .*snr"),
        ("axis: training.loss, equals: snr, against: l1_stft", "l1_stft, which no cell has"),
        ("axis: training.loss, equals: snr, where: {snr_x: 3}", "snr_x 3, which no cell has"),
        ("axis: training.loss, equals: snr, metrics: pesq", "metric pesq"),
        ("axis: model.hidden, equals: 8", "the axis model.hidden"),
        ("axis: method, equals: ctt", "method ctt"),
    ],
)
def test_a_claim_about_no_cell(tmp_path, in_process, claim, message):
    with pytest.raises(BadInput, match=message):
        run_file(tmp_path, LOSSES % claim)
    assert not in_process


def test_a_claim_takes_a_value_in_the_grids_own_form_and_holds_to_its_where(tmp_path, in_process):
    text = LOSSES % "axis: snr_y, equals: {low: -5, high: 5.0}, where: {training.loss: snr}"
    run_file(tmp_path, text)
    rows = results(tmp_path, "mine").query("split == 'test' and `training.loss` == 'snr'")
    scores = rows.set_index("snr_y")["value"]
    effect = float(report_table(tmp_path, "claims", "mine")["Effect"][0])
    assert effect == pytest.approx(scores["U(-5,5)"] - scores["10"], abs=0.006)

    run_file(tmp_path, text, "training.loss=mse")
    assert report_table(tmp_path, "claims", "mine")["Verdict"][0] == "no result"
