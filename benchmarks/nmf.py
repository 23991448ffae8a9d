"""Learning two dictionaries and separating, to the objective that scikit-learn reaches."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

from benchmarks.common import RATE, row, speech, timed
from study.separation import nmf
from study.separation.activations import activate
from study.separation.dictionaries import Analysis
from study.separation.settings import Nmf

SIZES = {"small": (3, 30), "large": (12, 280)}  # sentences of each speaker, and atoms
SPEAKERS, PATIENCE = 4, 400


def _stock(spectra, count, atoms=None):
    """Seconds, objective and atoms of the solver that ends lower, at its own defaults."""
    found = []
    for solver in ("cd", "mu"):
        options = {"init": "nndsvda"} if atoms is None else {"H": atoms.numpy(), "update_H": False}
        y = spectra.T.contiguous().numpy()
        solve = partial(
            non_negative_factorization,
            y,
            n_components=count,
            solver=solver,
            random_state=0,
            **options,
        )
        seconds, (rows, learnt, _) = timed(solve)
        found.append((np.square(y - rows @ learnt, dtype=float).sum() / 2, seconds, learnt))
    objective, seconds, learnt = min(found, key=lambda each: each[0])
    return seconds, objective, torch.nn.functional.normalize(torch.from_numpy(learnt))


def _ours(solve, target):
    """Seconds for the iterations that reach the target. If none does, all of them count."""
    values = solve(PATIENCE)[-1]
    needed = next((i for i, value in enumerate(values, 1) if value <= target), PATIENCE)
    return timed(lambda: solve(needed))[0], values[needed - 1] / target


def _pair(training, tests, count):
    """For each task: its name, their seconds, ours, and our objective over theirs."""
    analysis, dictionaries = Analysis(Nmf(), RATE, "cpu"), []

    def spectra(signal):
        return analysis.features(analysis.spectrum(signal)).contiguous()

    for signal in training:
        seconds, target, atoms = _stock(y := spectra(signal), count)
        yield "learn", seconds, *_ours(partial(nmf.learn, y, count, 0), target)
        dictionaries.append(atoms)
    y, atoms = spectra(tests[0] + np.resize(tests[1], len(tests[0]))), torch.cat(dictionaries)
    seconds, target, _ = _stock(y, len(atoms), atoms)
    yield "separate", seconds, *_ours(partial(activate, y, atoms, 0), target)


def _at(size, train, test):
    """Every speaker, and as many sets of their sentences as there are: one case is mostly luck."""
    (sentences, count), found = SIZES[size], []
    speakers = list(dict.fromkeys(name for _, name in train))[:SPEAKERS]

    def sets(clips, speaker):
        own = [signal for signal, name in clips if name == speaker]
        firsts = range(0, max(1, len(own) - sentences + 1), sentences)
        return [np.concatenate(own[first : first + sentences]) for first in firsts]

    for pair in zip(speakers[::2], speakers[1::2], strict=False):
        for training in zip(*(sets(train, speaker) for speaker in pair), strict=False):
            found += _pair(training, [sets(test, speaker)[0] for speaker in pair], count)
    tasks = pd.DataFrame(found, columns=["name", "baseline_s", "ours_s", "objective"])

    def summary(name, some):
        return row(
            name,
            some["baseline_s"].sum(),
            some["ours_s"].sum(),
            cases=len(some),
            worst_ratio=(some["baseline_s"] / some["ours_s"]).min(),
            worst_objective_over_theirs=some["objective"].max(),
        )

    return summary(size, tasks) | {"tasks": [summary(*group) for group in tasks.groupby("name")]}


def measure(data):
    """The row is the size with the lower ratio."""
    train, test = (speech(data, part, "separation") for part in ("train", "test"))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that scikit-learn stopped at its limit
        _stock(torch.rand(50, 50), 5)  # its first call imports more of it
        sizes = [_at(size, train, test) for size in SIZES]
    worst = min(sizes, key=lambda size: size["ratio"])
    return row("nmf", worst["baseline_s"], worst["ours_s"], sizes=sizes)
