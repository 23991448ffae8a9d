"""Learning two dictionaries and separating, to the objective that scikit-learn reaches."""

import warnings
from functools import partial

import numpy as np
import torch
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

from benchmarks.common import RATE, row, speech, timed
from study.separation import nmf
from study.separation.dictionaries import Analysis
from study.separation.settings import Nmf

SIZES = {"small": (3, 30), "large": (12, 280)}  # sentences of each speaker, and atoms
PATIENCE = 400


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


def _at(size, train, test):
    (sentences, count), analysis = SIZES[size], Analysis(Nmf(), RATE, "cpu")
    speakers, tasks, dictionaries = list(dict.fromkeys(name for _, name in train))[:2], [], []

    def spectra(signal):
        return analysis.features(analysis.spectrum(signal)).contiguous()

    def audio(clips, speaker):
        return np.concatenate([s for s, name in clips if name == speaker][:sentences])

    for speaker in speakers:
        seconds, target, atoms = _stock(y := spectra(audio(train, speaker)), count)
        tasks.append((seconds, *_ours(lambda n: nmf.learn(y, count, 0, n), target)))
        dictionaries.append(atoms)
    first, second = (audio(test, speaker) for speaker in speakers)
    y, atoms = spectra(first + np.resize(second, len(first))), torch.cat(dictionaries)
    seconds, target, _ = _stock(y, len(atoms), atoms)
    tasks.append((seconds, *_ours(lambda n: nmf.activate(y, atoms, 0, n), target)))
    baseline_s, ours_s, objectives = np.array(tasks).T
    ratios = dict(
        zip(["learn_first", "learn_second", "separate"], baseline_s / ours_s, strict=True)
    )
    return row(
        size,
        baseline_s.sum(),
        ours_s.sum(),
        ratios=ratios,
        worst_objective_over_theirs=objectives.max(),
    )


def measure(data):
    """The row is the size with the lower ratio."""
    train, test = (speech(data, part, "separation") for part in ("train", "test"))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that scikit-learn stopped at its limit
        sizes = [_at(size, train, test) for size in SIZES]
    worst = min(sizes, key=lambda size: size["ratio"])
    return row("nmf", worst["baseline_s"], worst["ours_s"], sizes=sizes)
