"""A plug-in's key covers all that it reads, and a plug-in that does not fit is refused early."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import results, run_here
from study import plugins
from study.errors import BadInput

SMALL = ["methods=nytt", "metrics=si_sdr", "figures=[]"]
LOSS = "def loss(reference, estimate):\n    return {} * (estimate - reference).abs().mean(1)\n"


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def score(out, *settings):
    run_here(out, *SMALL, *settings, study="methods")
    return list(results(out, "methods").query("method == 'nytt' and split == 'test'")["value"])


def test_two_modules_of_one_package_are_two_trainings(tmp_path, in_process, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    put(tmp_path / "pkg", {"__init__.py": "", "good.py": LOSS.format(1), "bad.py": LOSS.format(-1)})
    good, bad = score(tmp_path, "grid.training.loss=[pkg.good:loss, pkg.bad:loss]")
    assert good > bad + 1


def test_files_of_one_name_in_two_folders_are_two_cells(tmp_path, in_process):
    put(tmp_path, {"a/mine.py": LOSS.format(1), "b/mine.py": LOSS.format(-1)})
    both = ", ".join(f"{tmp_path}/{folder}/mine.py:loss" for folder in "ab")
    good, bad = score(tmp_path, f"grid.training.loss=[{both}]")
    assert good > bad + 1


# Each way for a plug-in to reach a value: its own code, and the file that holds the value.
FORMS = {
    "itself": ("VALUE = {value}\ndef f(): return VALUE", None),
    "beside": ("import helper\ndef f(): return helper.VALUE", "helper.py"),
    "when called": ("def f():\n import helper\n return helper.VALUE", "helper.py"),
    "in a package": ("from parts import helper\ndef f(): return helper.VALUE", "parts/helper.py"),
    "on the path": (
        "import sys, pathlib\nsys.path.insert(0, str(pathlib.Path(__file__).parents[1] / 'lib'))\n"
        "from helper import VALUE\ndef f(): return VALUE",
        "../lib/helper.py",
    ),
    "by a computed name": (
        "import importlib\nm = importlib.import_module('hel' + 'per')\ndef f(): return m.VALUE",
        "helper.py",
    ),
}
plugin = st.tuples(st.sampled_from(list(FORMS)), st.integers(0, 2))


def make(folder, form, value):
    code, helper = FORMS[form]
    files = {"mine.py": code.format(value=value)} | ({helper: f"VALUE = {value}"} if helper else {})
    put(folder / "code", files)
    return f"{folder}/code/mine.py:f"


@given(plugin, plugin, st.booleans())
def test_distinct_plugins_have_distinct_keys_and_equal_ones_equal(tmp_path_factory, a, b, edited):
    """The second lies elsewhere, or is the first after an edit."""
    root, path = tmp_path_factory.mktemp("pair"), list(sys.path)
    try:
        pins = []
        for number, (form, value) in enumerate([a, b]):
            name = make(root / str(0 if edited else number), form, value)
            pins.append(plugins.pin(name))
            assert plugins.load(name)() == value
        assert (pins[0] == pins[1]) == (a == b) or (edited and a[0] != b[0] and pins[0] != pins[1])
        if not edited:
            assert plugins.load(f"{root}/0/code/mine.py:f")() == a[1]
    finally:
        sys.path[:] = path


def test_a_file_that_it_never_imports_is_not_in_the_key(tmp_path):
    name = make(tmp_path, "in a package", 1)
    before = plugins.pin(name)
    put(tmp_path / "code", {"parts/notes.py": "X = 1", "other.py": ""})
    assert plugins.pin(name) == before


def test_a_file_named_in_an_option_counts_by_its_content(tmp_path, in_process):
    code = """
import numpy, torch
class Fir(torch.nn.Conv1d):
    def __init__(self, sample_rate, start):
        super().__init__(1, 1, 3, padding=1, bias=False)
        self.weight.data[0, 0] = torch.from_numpy(numpy.load(start))
    def forward(self, audio):
        return super().forward(audio[:, None])[:, 0]
"""
    put(tmp_path, {"fir.py": code})
    model = f"model={{name: {tmp_path}/fir.py:Fir, options: {{start: {tmp_path}/taps.npy}}}}"
    scores = []
    for taps in ([0.0, 1, 0], [1.0, -2, 1]):
        np.save(tmp_path / "taps.npy", taps)
        scores += score(tmp_path, model)
    assert scores[0] > scores[1] + 1


@pytest.mark.parametrize(
    ("setting", "code", "message"),
    [
        ("model.name", "import torch\nf = lambda rate: torch.nn.Linear(8000, 3)", "must give"),
        ("training.loss", "def f(estimate): pass", "takes 1 positional argument"),
        ("training.loss", "g = 1", "defines nothing of that name"),
        ("degradation", "def f(audio, level): return audio[:, ::2]", "the degradation gave"),
    ],
)
def test_a_plugin_of_the_wrong_shape_is_refused_before_anything_runs(
    tmp_path, in_process, setting, code, message
):
    put(tmp_path, {"wrong.py": code})
    with pytest.raises(BadInput, match=rf"wrong\.py:f: .*{message}"):
        score(tmp_path, f"{setting}={tmp_path}/wrong.py:f")
    assert not in_process
