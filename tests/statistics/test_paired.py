from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from padacli.statistics.compared_runs import subject_means
from padacli.statistics.paired import holm, lowest_p, paired_test


def twelfths(counts):
    return [Fraction(int(count), 12) for count in counts]


def test_ties_survive_because_accuracies_stay_exact():
    counts = np.array([9, 8, 7, 11, 10, 9, 12, 8, 7]) - [8, 7, 8, 9, 9, 7, 9, 7, 6]
    assert paired_test(twelfths(counts))["p"] == pytest.approx(0.0273, abs=5e-5)


def test_rank_biserial_keeps_its_sign():
    differences = np.array([1, 1, 1, 2, 2, -2, 3, 3, 0])
    found = paired_test(twelfths(differences))
    assert found["rank_biserial"] == pytest.approx(0.722, abs=5e-4)
    assert (found["wins"], found["ties"], found["losses"]) == (7, 1, 1)
    assert paired_test(twelfths(-differences))["rank_biserial"] == -found["rank_biserial"]


def test_no_difference():
    found = paired_test(twelfths([0] * 9))
    assert (found["p"], found["rank_biserial"], found["ci_low"], found["ci_high"]) == (1, 0, 0, 0)


def test_holm():
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])
    assert holm([0.9, 0.8]) == [1, 1]


def test_four_subjects_cannot_reach_significance_and_get_a_t_interval():
    found = paired_test(twelfths([1, 2, 3, 5]))
    assert found["p"] == lowest_p(4) == 0.125
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(
        stats.ttest_1samp(np.array([1, 2, 3, 5]) / 12, 0).confidence_interval()
    )


@given(st.lists(st.integers(-3, 3).filter(bool), min_size=2, max_size=8))
def test_small_samples_equal_the_permutation_test(counts):
    assert paired_test(twelfths(counts))["p"] == pytest.approx(
        stats.wilcoxon(counts, method=stats.PermutationMethod()).pvalue
    )


@pytest.mark.parametrize(("n", "spread"), [(40, 10**6), (227, 4)])
def test_large_samples_equal_scipy_on_counts(n, spread):
    counts = np.random.default_rng(0).integers(-spread, spread + 2, n)
    assert paired_test(twelfths(counts))["p"] == pytest.approx(stats.wilcoxon(counts).pvalue)


def test_folds_and_seeds_are_averaged_within_a_subject():
    rows = [
        {"task": "t", "subject": name, "n_correct": k, "n_test": n}
        for name, k, n in (("a", 1, 3), ("b", 1, 4), ("a", 1, 2))
    ]
    assert subject_means(rows) == {"t": {"a": Fraction(5, 12), "b": Fraction(1, 4)}}
