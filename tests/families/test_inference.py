"""Joint critical values and the test of equality, against SciPy and plain simulation."""

import numpy as np
import pytest
from scipy import stats

from evenhand.inference.family import Differences, effective_tests, equality_p_value, trend


def gaps_of(points, variances, freedom=np.inf):
    return Differences(points, points, points, variances, np.full(len(points), freedom))


@pytest.mark.parametrize("alpha", [0.05, 0.002])
def test_the_band_has_the_level_that_plain_draws_give_it(alpha):
    places = np.arange(1, 20) / 20
    bridge = np.minimum.outer(places, places) - np.outer(places, places)
    critical = stats.norm.isf(alpha / effective_tests(bridge, alpha) / 2)
    draws = np.random.default_rng(1).multivariate_normal(0 * places, bridge, 400_000)
    beyond = (np.abs(draws) > critical * np.sqrt(bridge.diagonal())).any(axis=1)
    assert beyond.mean() == pytest.approx(alpha, rel=0.1)


def test_copies_count_as_one_test_and_independent_estimates_as_many():
    assert effective_tests(np.ones((7, 7)), 0.05) == pytest.approx(1)
    assert effective_tests(np.diag([1.0, 2.0, 0.0]), 0.05) == 3


def test_for_independent_gaps_the_tests_are_those_of_a_meta_analysis():
    points, variances = np.array([0.1, 0.02, -0.03, 0.06]), np.array([4, 9, 25, 6]) * 1e-4
    q = ((points - np.average(points, weights=1 / variances)) ** 2 / variances).sum()
    gaps = gaps_of(points, variances)
    assert equality_p_value(gaps, np.eye(4)) == pytest.approx(stats.chi2.sf(q, 3), rel=1e-3)
    line, covariance = np.polyfit(range(4), points, 1, w=variances**-0.5, cov="unscaled")
    slope = trend(gaps, np.eye(4), np.arange(4.0))
    assert (slope.point[0], slope.variance[0]) == pytest.approx((line[0], covariance[0, 0]))


def test_two_correlated_gaps_get_the_paired_test():
    gaps, r = gaps_of(np.array([0.0, 1.0]), np.ones(2)), np.array([[1, 0.9], [0.9, 1]])
    assert equality_p_value(gaps, r) == pytest.approx(2 * stats.norm.sf(1 / 0.2**0.5), rel=1e-3)


def test_gaps_whose_identified_sets_meet_are_not_called_different():
    points = np.array([-0.2, 0.2])
    gaps = Differences(points, points - 0.21, points + 0.21, np.full(2, 1e-8), np.full(2, np.inf))
    assert equality_p_value(gaps, np.eye(2)) == pytest.approx(1)
