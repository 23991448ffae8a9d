"""Tables and figures as they go into a paper, on grids that no shipped study has."""

import json
import re
from itertools import combinations

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from helpers import ROOT, compile_latex, report_table, results, run_here, smoke_spec
from study.commands.run import run_study
from study.store import Store

LONG = "a rather long name for the second kind of training"
AXES = {
    "snr_x": [-5, [0, 5, 10, 15]],
    "training.learning_rate": [0.00123456789, 0.01],
    "snr_y": [{"low": -10, "high": -5}, 5],
}
LABELS = {"training.learning_rate": "the learning rate of the optimiser", "nytt": "Noisy-target"}
FIGURES = ["heat_map", "by_input_snr", "loss_curves", "sweep", "spectrograms"]


def study_with(folder, count, **more):
    study = {"methods": ["ctt", "nytt"], "metrics": ["si_sdr", "snr"], "figures": FIGURES}
    study |= {"grid": dict(list(AXES.items())[: max(count - 1, 0)]), "labels": LABELS}
    study["training"] = {"steps": 2, "validate_every": 2}
    if count:
        study["cases"] = {"the first & 100% plain": None, LONG: {"training.loss": "snr"}}
    (folder / "s.yaml").write_text(json.dumps(study | more))
    return folder / "s.yaml"


def faults_of(figure):
    """Text that overlaps or leaves the figure, and panels with nothing in them."""
    hidden = set()
    for panel in figure.axes:
        for axis in (panel.xaxis, panel.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = [*axis.majorTicks, *axis.minorTicks]
            drawn = axis.get_major_ticks() + axis.get_minor_ticks() if panel.axison else []
            unused = (t for t in ticks if t not in drawn or not low <= t.get_loc() <= high)
            hidden |= {label for tick in unused for label in (tick.label1, tick.label2)}
    texts = [
        t for t in figure.findobj(Text) if t.get_visible() and t.get_text() and t not in hidden
    ]
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.5)) for text in texts]
    inside = figure.bbox.padded(1)
    faults = [name for name, box in boxes if inside.count_contains(box.corners()) < 4]
    faults += [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]
    return faults + [f"empty: {p.get_title()}" for p in figure.axes if not p.has_data()]


@pytest.fixture
def faults(monkeypatch):
    """Of each figure that is saved."""
    found, save = [], Figure.savefig

    def checked(figure, file, **options):
        save(figure, file, **options)
        if options["format"] == "png":
            figure.draw_without_rendering()
            found.append(faults_of(figure))
            assert figure.get_figwidth() <= 7

    monkeypatch.setattr(Figure, "savefig", checked)
    return found


def test_the_check_sees_overlaps_strays_and_empty_panels():
    figure = Figure()
    figure.subplots()
    for x, text in [(0.5, "one"), (0.51, "two"), (0.99, "stray")]:
        figure.text(x, 0.5, text)
    figure.draw_without_rendering()
    assert faults_of(figure) == ["stray", ("one", "two"), "empty: "]


@pytest.mark.parametrize("count", range(5))
def test_figures_suit_any_grid(tmp_path, in_process, faults, count):
    assert run_here(tmp_path, study=study_with(tmp_path, count))
    assert len(faults) >= 4
    assert not any(faults), faults


def test_a_table_is_ready_to_paste(tmp_path, in_process):
    run_here(tmp_path, "figures=[]", study=study_with(tmp_path, 2))
    table = report_table(tmp_path, "scores", "s")
    assert list(table)[:4] == ["SNR_x", "case", "SI-SDR CTT", "SI-SDR Noisy-target"]
    assert table["SNR_x"][0] == "Unprocessed"
    assert all(re.fullmatch(r"-?\d+\.\d\d ±\d+\.\d\d", text) for text in table["SI-SDR CTT"][1:])
    best = results(tmp_path, "s").query("split == 'test'").groupby("metric")["value"].max()
    latex = (tmp_path / "s/tables/scores.tex").read_text()
    assert set(re.findall(r"\\textbf{([\d.]+)", latex)) == {f"{value:.2f}" for value in best}
    assert r"SNR$_\mathrm{x}$" in latex
    assert "\n$-$5 & " in latex
    assert "| \N{MINUS SIGN}5 |" in (tmp_path / "s/tables/scores.md").read_text()
    compile_latex(sorted(tmp_path.glob("s/tables/*.tex")), tmp_path)


def test_a_dry_run_tells_cells_apart(tmp_path, capsys):
    spec = smoke_spec("methods=nytt", study=study_with(tmp_path, 3))
    run_study("s", spec, tmp_path, Store(str(tmp_path / "store")), dry_run=True)
    cells = re.findall(r" to run +(.*)", capsys.readouterr().out)
    assert len(cells) == len(set(cells)) == 8


def test_the_tutorials_study_gives_the_files_that_it_pastes(tmp_path, in_process):
    page = (ROOT / "docs/tutorial.md").read_text()
    (study := tmp_path / "loudness.yaml").write_text(re.search("```yaml(.*?)```", page, re.S)[1])
    assert run_here(tmp_path, "training.steps=2", study=study)
    pasted = re.findall(r"{(loudness/.*)}", page)
    assert [(tmp_path / name).exists() for name in pasted] == [True] * 3
    assert "no result" not in set(report_table(tmp_path, "claims", "loudness")["Verdict"])
