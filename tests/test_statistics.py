import numpy as np
import pytest
from scipy import stats

from study.report.statistics import holm, paired_effect, verdict

SPEAKERS, RECORDINGS = np.arange(48) // 6, np.arange(48) % 3


@pytest.mark.parametrize("spreads", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)])
def test_intervals_cover_the_truth_with_few_recordings_and_seeds(spreads):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(300):
        speaker, recording, seed = (s * rng.normal(size=8) for s in spreads)
        by_utterance = (speaker[SPEAKERS] + recording[RECORDINGS])[:, None]
        differences = 2 + by_utterance + seed[:3] + 0.3 * rng.normal(size=(48, 3))
        effect = paired_effect(differences, SPEAKERS, RECORDINGS)
        hits += effect.low < 2 < effect.high
    assert 0.92 <= hits / 300 <= 0.995


def test_with_one_factor_it_is_the_t_test():
    values = np.random.default_rng(1).normal(0.5, 1, 12)
    effect, test = paired_effect(values[:, None], range(12), [0] * 12), stats.ttest_1samp(values, 0)
    assert (effect.low, effect.high) == pytest.approx(test.confidence_interval(), abs=0.02)
    assert effect.p == pytest.approx(test.pvalue, rel=0.2)
    assert effect.counts == {"speakers": 12, "recordings": 1, "seeds": 1, "draws": 1}


def test_only_utterances_that_every_side_has_are_compared():
    effect = paired_effect(np.array([[1, 1], [3, 3], [99, np.nan]]), list("abc"), list("xyz"))
    assert (effect.value, effect.counts["speakers"]) == (2, 2)


def test_one_utterance_supports_nothing():
    assert paired_effect(np.array([[5.0]]), ["a"], ["x"]).p == 1


def test_holm_and_verdicts():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    verdicts = [verdict(*pair) for pair in [(1, 0.01), (-1, 0.01), (1, 0.06)]]
    assert verdicts == ["supported", "contradicted", "inconclusive"]
