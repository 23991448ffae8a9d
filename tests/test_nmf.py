from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from sklearn.decomposition import NMF
from sklearn.linear_model import Lasso

from helpers import reading
from study.separation import nmf
from study.separation.activations import activate
from study.separation.dictionaries import Analysis
from study.separation.settings import Nmf
from study.separation.starts import first_start
from study.separation.sweeps import Sweeper


def spectra(sentence=0):
    analysis = Analysis(Nmf(window_ms=16), 16000, "cpu")
    return analysis.features(analysis.spectrum(reading("F1", sentence, 2)))


def objective(y, atoms, activations, sparsity):
    return float(
        (y.double() - atoms.T @ activations).square().sum() / 2 + sparsity * activations.sum()
    )


@given(st.integers(1, 150), st.sampled_from([0, 0.01, 0.3]), st.integers(1, 12))
def test_the_objective_does_not_rise_and_is_that_of_the_factors_returned(count, sparsity, steps):
    y = spectra(count % 3)
    atoms, activations, learning = nmf.learn(y, count, sparsity, steps, count)
    torch.testing.assert_close(atoms.norm(dim=1), torch.ones(count))
    found, solving = activate(y, atoms, sparsity, steps)
    for rows, values in [(activations, learning), (found, solving)]:
        assert min(atoms.min(), rows.min()) >= 0
        assert (np.diff(values) <= 0).all()
        assert values[-1] == pytest.approx(objective(y, atoms, rows, sparsity), abs=1e-3, rel=1e-3)


@pytest.mark.parametrize("sparsity", [0, 0.1])
def test_it_ends_no_higher_than_the_multiplicative_updates(sparsity):
    torch.manual_seed(0)
    y = spectra()
    d, h = torch.rand(len(y), 10), torch.rand(10, y.shape[1])
    for _ in range(300):
        d /= d.norm(dim=0)
        h *= d.T @ y / (d.T @ d @ h + sparsity + 1e-12)
        p, n = y @ h.T, d @ h @ h.T
        d *= (p + d * (n * d).sum(0)) / (n + d * (p * d).sum(0) + 1e-12)
    theirs = objective(y, (d / d.norm(dim=0)).T, h, sparsity)
    assert nmf.learn(y, 10, sparsity, 60)[2][-1] < 1.03 * theirs


def test_sparsity_grows_with_lambda():
    zeros = [
        float((nmf.learn(spectra(), 20, s, 40)[1] < 1e-6).float().mean())
        for s in (0, 0.01, 0.1, 0.5)
    ]
    assert (np.diff(zeros) > 0.01).all()


@given(st.integers(1, 80), st.booleans(), st.integers(1, 3))
def test_a_sweep_in_blocks_equals_one_row_at_a_time(count, unit, sweeps):
    rng = np.random.default_rng(count)
    other, rows = rng.random((count, 90)) ** 4, rng.random((count, 7)) / count
    gram, wanted, expected = other @ other.T, other @ rng.random((90, 7)), rows.copy()
    if unit:
        wanted *= count
    for i in sweeps * list(range(count)):
        best = (expected[i] + (wanted[i] - gram[i] @ expected) / gram[i, i]).clip(0)
        expected[i] = (best + 1e-12) / np.linalg.norm(best + 1e-12) if unit else best
    rows, gram, wanted = map(torch.from_numpy, (rows, gram, wanted))
    np.testing.assert_allclose(Sweeper(rows, unit)(rows, gram, wanted, sweeps), expected, atol=1e-8)


@given(st.integers(2, 60), st.sampled_from([0, 0.01, 0.3]))
def test_without_extrapolation_every_iteration_goes_down(count, sparsity):
    y = spectra(count % 3)
    start = first_start(y, count, torch.Generator().manual_seed(count))
    steps = islice(nmf._descent(y, start, sparsity, gentle=15), 15)
    values = [objective(y, *factors, sparsity) for factors in (start, *(f for f, _ in steps))]
    assert np.diff(values).max() < 1e-4
    assert values[-1] < values[0]


def test_activations_are_those_of_exact_non_negative_least_squares():
    y, atoms = spectra(1)[:, ::10], nmf.learn(spectra(), 40, 0, 20)[0]
    exact = np.array([nnls(atoms.T.double(), frame.double())[0] for frame in y.T]).T
    np.testing.assert_allclose(activate(y, atoms, 0, 300)[0], exact, atol=0.01)


@pytest.mark.parametrize("count", [3, 40, 200])
@pytest.mark.parametrize("sparsity", [0.003, 0.03, 1])
def test_forty_iterations_come_near_the_positive_lassos_objective(count, sparsity):
    y, atoms = spectra(1)[:, ::10], nmf.learn(spectra(), count, sparsity, 10)[0]
    lasso = Lasso(sparsity / len(y), fit_intercept=False, positive=True, max_iter=10**5)
    exact = torch.from_numpy(lasso.fit(atoms.T.double(), y.double()).coef_.T).float()
    found = objective(y, atoms, activate(y, atoms, sparsity, 40)[0], sparsity)
    assert found == pytest.approx(objective(y, atoms, exact, sparsity), rel=0.005)


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
@pytest.mark.parametrize("count", [5, 12, 30])
def test_it_reaches_scikit_learns_objective_in_half_its_iterations(count):
    y = spectra(count)
    theirs = NMF(count, init="nndsvda", random_state=0).fit(y.T.double()).reconstruction_err_
    assert nmf.learn(y, count, 0, 100)[2][-1] < 1.0001 * theirs**2 / 2


def test_iterations_left_after_a_local_minimum_find_lower_ones():
    gains = []
    for sentence in range(6):
        y = spectra(sentence)
        start = first_start(y, 12, torch.Generator().manual_seed(0))
        settled = min(value for _, value in nmf._descent(y, start, 0, nmf.GENTLE))
        gains.append(1 - nmf.learn(y, 12, 0, 500)[2][-1] / settled)
    assert min(gains) >= 0
    assert max(gains) > 0.002


@given(
    st.sampled_from([(1, 1), (9, 1), (1, 9), (6, 5), (30, 40)]),
    st.integers(0, 3),
    st.integers(1, 40),
    st.sampled_from([0, 0.03, 100]),
)
def test_silence_low_rank_and_too_many_atoms_give_sound_factors(shape, rank, count, sparsity):
    rng = np.random.default_rng(count)
    y = torch.from_numpy(rng.random((shape[0], rank)).round() @ rng.random((rank, shape[1])))
    atoms, rows, values = nmf.learn(y := y.float(), count, sparsity, 60)
    torch.testing.assert_close(atoms.norm(dim=1), torch.ones(count))
    assert len(values) == 60
    found = objective(y, atoms, rows, sparsity)
    assert found == pytest.approx(values[-1], abs=2e-3)
    assert found <= (0.5 if sparsity else 0.001) * y.square().sum() + 1e-5
    assert activate(y, atoms, sparsity, 60)[1][-1] <= found + 0.01 * y.square().sum() + 1e-5
