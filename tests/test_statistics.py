"""Run as a script, with a number of studies for each case, this prints the coverage table."""

import itertools
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from study.report.statistics import Effect, Part, holm, paired_effect, paired_gap
from study.report.verdicts import judge

SOURCES = ["speakers", "recordings", "residual", "seeds", "draws", "all"]
DESIGNS = list(itertools.product([1, 4, 8], [1, 3]))
TRUTHS = np.array([0.4, 1.5, 1.1])  # test, test_seen, and the gap
OVERLAP = 0.25 / 0.6


def splits(rng, n_recordings, n_draws):
    """Each draw's test and training recordings. Four draws test on each recording once."""
    for draw in range(n_draws):
        if draw % 4 == 0:
            quarters = np.array_split(rng.permutation(n_recordings), 4)[::-1]
        others = np.concatenate(quarters[: draw % 4] + quarters[draw % 4 + 1 :])
        yield quarters[draw % 4], rng.permutation(others)[: round(0.6 * n_recordings)]


def simulate(rng, source, n_draws, n_seeds, n_recordings):
    """The effects on test and test_seen, and their gap: 8 speakers, 8 utterances, 2 noises."""
    spread = {name: 1.0 if source in (name, "all") else 0.15 for name in SOURCES}
    # A single draw or model is conditioned on, so its own luck is no part of the error.
    spread["draws"] *= n_draws > 1
    spread["seeds"] *= n_draws * n_seeds > 1

    def effects(name, *shape):
        """For each test set, with half of the variance common to both."""
        common = rng.normal(size=shape)
        return spread[name] * (common + rng.normal(size=(2, *shape))) / np.sqrt(2)

    by_speaker = effects("speakers", 8)
    by_utterance = effects("residual", 64)
    by_recording = effects("recordings", n_recordings)
    by_pair = effects("residual", 8, n_recordings)
    by_seed = effects("seeds", n_draws, n_seeds) / 2
    as_training = effects("draws", n_recordings) / 2
    dealt = list(splits(rng, n_recordings, n_draws))
    draws = np.repeat(np.arange(n_draws), 128)
    utterances = np.tile(np.arange(128) // 2, n_draws)
    speakers = utterances // 8
    samples = []
    for side in range(2):
        recordings = np.concatenate([rng.permutation(np.resize(d[side], 128)) for d in dealt])
        by_draw = np.array([as_training[side, d[1]].sum() / np.sqrt(len(d[1])) for d in dealt])
        by_row = TRUTHS[side] + by_speaker[side, speakers] + by_utterance[side, utterances] / 2
        by_row += by_recording[side, recordings] + by_pair[side, speakers, recordings]
        by_row += by_draw[draws]
        scatter = spread["residual"] * rng.normal(size=(len(draws), n_seeds))
        values = by_row[:, None] + by_seed[side, draws] + scatter
        samples.append((values, speakers, recordings, draws))
    test, seen = samples
    return [
        paired_effect(*test, OVERLAP),
        paired_effect(*seen, OVERLAP),
        paired_gap(seen, test, OVERLAP),
    ]


def coverage(source, n_draws, n_seeds, n_recordings, studies):
    """For the three effects: coverage, and median width over that of a known variance."""
    rng = np.random.default_rng([SOURCES.index(source), n_draws, n_seeds, n_recordings])
    found = [simulate(rng, source, n_draws, n_seeds, n_recordings) for _ in range(studies)]
    errors = np.array([[effect.value for effect in study] for study in found]) - TRUTHS
    half_widths = np.array([[effect.high - effect.value for effect in study] for study in found])
    ideal = 1.96 * np.sqrt(np.mean(errors**2, axis=0))
    return np.mean(np.abs(errors) < half_widths, axis=0), np.median(half_widths, axis=0) / ideal


@pytest.mark.parametrize("source", SOURCES)
def test_intervals_cover_the_truth(source):
    cases = [(*design, size) for design in DESIGNS for size in (13, 48)]
    covered, widths = np.array([coverage(source, *case, 100) for case in cases]).swapaxes(0, 1)
    # One case's 100 studies measure coverage to 2 points, so the limit of 93% is held on pools.
    assert covered.mean(axis=0).min() >= 0.93
    assert covered.reshape(3, -1).mean(axis=1).min() >= 0.93  # by the number of draws
    assert covered.min() >= 0.87
    # Luck with seeds cannot be told from luck with overlapping draws, and is priced as that.
    assert np.median(widths) < (2.5 if source == "seeds" else 1.7)
    assert covered.mean() < 0.995


def test_with_one_factor_it_is_the_t_test():
    values = np.random.default_rng(1).normal(0.5, 1, 12)
    column = values[:, None]
    each = np.arange(12)
    same = [""] * 12
    test = stats.ttest_1samp(values, 0)
    for factor, effect in {
        "speakers": paired_effect(column, each, same),
        "recordings": paired_effect(column, same, each),
        "draws": paired_effect(column, same, same, each),
        "seeds": paired_effect(column.T, ["a"], [""]),
    }.items():
        assert (effect.low, effect.high) == pytest.approx(test.confidence_interval())
        assert effect.interval(0.99) == pytest.approx(test.confidence_interval(0.99))
        assert effect.p == pytest.approx(test.pvalue)
        assert effect.counts == dict.fromkeys(effect.counts, 1) | {factor: 12}
        assert effect.shares[factor] == pytest.approx(1)


def test_the_residual_is_counted_once():
    rng = np.random.default_rng(2)
    table = rng.normal(size=(8, 6)) + 2 * rng.normal(size=(8, 1)) + 2 * rng.normal(size=6)
    rows = table.mean(axis=1)
    columns = table.mean(axis=0)
    residual = np.sum((table - rows[:, None] - columns + table.mean()) ** 2) / (7 * 5)
    expected = rows.var(ddof=1) / 8 + columns.var(ddof=1) / 6 - residual / 48
    effect = paired_effect(table.reshape(-1, 1), np.arange(48) // 6, np.arange(48) % 6)
    assert sum(part.variance for part in effect.parts) == pytest.approx(expected)


def test_two_names_for_one_factor_are_counted_once():
    values = np.random.default_rng(3).normal(size=(12, 1))
    once = paired_effect(values, range(12), [""] * 12)
    assert paired_effect(values, range(12), range(12)).interval() == pytest.approx(once.interval())


def test_a_gap_cancels_what_both_test_sets_share():
    rng = np.random.default_rng(4)
    first = 10 * rng.normal(size=(9, 1))
    second = first + rng.normal(size=(9, 1))
    speakers = np.array(list("abcdefghi"))
    gap = paired_gap(
        (first, speakers, [""] * 9, None), (second[::-1], speakers[::-1], [""] * 9, None)
    )
    test = stats.ttest_rel(first[:, 0], second[:, 0])
    assert gap.interval() == pytest.approx(test.confidence_interval())


def test_a_gap_leaves_out_a_draw_that_one_side_lacks():
    first = (np.array([[3.0], [5.0], [99.0]]), ["a"] * 3, [""] * 3, [0, 1, 2])
    second = (np.array([[1.0], [1.0], [np.nan]]), *first[1:])
    gap = paired_gap(first, second)
    assert (gap.value, gap.counts["draws"]) == (3, 2)


@pytest.mark.parametrize("source", ["speakers", "recordings", "seeds", "draws"])
def test_the_largest_share_is_the_dominant_source(source):
    rng = np.random.default_rng(5)
    shares = [simulate(rng, source, 1 if source == "seeds" else 8, 3, 48)[0].shares for _ in "abc"]
    assert [sum(study.values()) for study in shares] == pytest.approx([1, 1, 1])
    assert max(shares[0], key=lambda name: sum(study[name] for study in shares)) == source


def test_the_count_that_halves_an_interval_allows_for_degrees_of_freedom():
    effect = paired_effect(np.array([[1.0], [2.0], [4.0], [8.0]]), range(4), [""] * 4)
    width = {n: stats.t.ppf(0.975, n - 1) / np.sqrt(n) for n in range(4, 17)}
    enough = min(n for n in width if width[n] <= width[4] / 2)
    assert effect.to_halve == {"speakers": enough, "recordings": None, "seeds": None, "draws": None}
    assert (enough - 1) / 4 < effect.all_to_halve <= enough / 4 + 0.1


def test_more_draws_cannot_remove_what_overlapping_draws_share():
    sample = (np.random.default_rng(6).normal(size=(8, 1)), [""] * 8, [""] * 8, range(8))
    independent = paired_effect(*sample)
    overlapping = paired_effect(*sample, OVERLAP)
    ratio = (overlapping.high - overlapping.low) / (independent.high - independent.low)
    assert ratio == pytest.approx(np.sqrt(1 + 8 * 0.6 / 0.4))
    assert 8 < independent.to_halve["draws"] < 32
    assert overlapping.to_halve["draws"] is None


def test_only_rows_that_every_seed_has_are_compared():
    effect = paired_effect(np.array([[1, 1], [3, 3], [99, np.nan]]), list("abc"), list("xyz"))
    assert (effect.value, effect.counts["speakers"]) == (2, 2)


def test_one_speaker_in_one_noise_supports_nothing():
    effect = paired_effect(np.array([[5.0], [5.1]]), ["a", "a"], ["", ""])
    assert (effect.p, effect.low, effect.high, effect.all_to_halve) == (1, -np.inf, np.inf, None)
    assert judge([effect], [1.0])[0].verdict == "inconclusive"


def test_identical_methods_differ_negligibly():
    effect = paired_effect(np.zeros((8, 2)), np.arange(8) // 4, np.arange(8) % 2)
    assert (effect.p, effect.low, effect.high) == (1, 0, 0)
    assert [j.verdict for j in judge([effect] * 2, [0.1, None])] == ["negligible", "inconclusive"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(2), [0, 1], [0, 1]), "rows, seeds"),
        ((np.ones((2, 1)), [0], [0, 1]), "speakers have shapes"),
        ((np.full((2, 1), np.nan), [0, 1], [0, 1]), "no row"),
        ((np.ones((2, 1)), [0, 1], [0, 1], None, -1), "overlap"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        paired_effect(*arguments)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def effect_of(value, freedom=1000):
    """With a standard error of 1."""
    return Effect(value, {}, (Part(1.0, freedom, ("speakers",), ("speakers",)),))


def test_each_verdict_comes_with_the_level_of_its_step():
    judged = judge([effect_of(v) for v in (5, -4, 2.1, 2.05, 0.1)], [9, 1, None, 1, 3])
    assert [(j.verdict, j.small) for j in judged] == [
        ("supported", True),
        ("contradicted", False),
        ("inconclusive", False),
        ("inconclusive", False),
        ("negligible", True),
    ]
    assert [j.level for j in judged] == pytest.approx([1 - 0.05 / n for n in (5, 4, 3, 2, 1)])


def test_a_test_that_holm_never_reaches_gets_the_level_where_it_stopped():
    judged = judge([effect_of(2.1), effect_of(2.0)], [None, None])
    assert [(j.verdict, j.level) for j in judged] == [("inconclusive", 0.975)] * 2


TESTS = st.tuples(
    st.floats(-6, 6) | st.floats(1.9, 2.8), st.integers(2, 200), st.none() | st.floats(0.1, 10)
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(TESTS, min_size=1, max_size=6))
def test_an_interval_never_disagrees_with_its_verdict(family):
    effects = [effect_of(value, freedom) for value, freedom, _ in family]
    margins = [margin for *_, margin in family]
    for effect, margin, found in zip(effects, margins, judge(effects, margins), strict=True):
        decided = found.verdict in ("supported", "contradicted")
        inside = margin is not None and -margin < found.low and found.high < margin
        assert (found.low, found.high) == pytest.approx(effect.interval(found.level), abs=1e-9)
        assert (found.low > 0) == (found.verdict == "supported")
        assert (found.high < 0) == (found.verdict == "contradicted")
        assert (found.p < 0.05) == decided
        assert (found.verdict == "negligible") == (inside and not decided)
        assert found.small == inside
        assert 0.95 <= found.level <= 1 - 0.05 / len(family)


if __name__ == "__main__":
    for design, size, dominant in itertools.product(DESIGNS, [13, 48], SOURCES):
        covered, widths = coverage(dominant, *design, size, int(sys.argv[1]))
        print(*design, size, f"{dominant:10}", *(f"{x:.3f}" for x in [*covered, *widths]))
