"""The variance, its corrections and the intervals, against formulas and a published value."""

import numpy as np
import pytest
from scipy import stats

from evenhand.inference.contrasts import difference_limits
from evenhand.inference.estimate import Estimate, plus_four
from evenhand.inference.influence import InfluenceSums


def freedom(sizes, shared):
    """`shared` is the spread of what the people of a cluster have in common."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    ones = np.ones(len(cluster))
    value = (-1.0) ** np.arange(len(cluster)) + shared * (-1.0) ** cluster
    sums = InfluenceSums.of({"value": value[None], "weight": ones[None]}, ones, ones, cluster)
    return sums.degrees_of_freedom("weight", of=sums.mean("value")).item()


@pytest.mark.parametrize("shared", [0, 1])
def test_equal_clusters_all_count(shared):
    assert freedom([10] * 30, shared) == pytest.approx(29)


def test_large_clusters_count_for_more_where_they_carry_the_variance():
    sizes = np.array([1000] * 4 + [10] * 400)
    kish = sizes.sum() ** 2 / (sizes**2).sum()
    assert freedom(sizes, shared=0) == pytest.approx(kish - 1)
    assert 4 - 1 < freedom(sizes, shared=1) < kish / 2


def clustered_mean(values, cluster):
    ones = np.ones(len(values))
    sums = InfluenceSums.of({"value": values[None], "weight": ones[None]}, ones, ones, cluster)
    return sums, sums.mean("value")


def test_the_cluster_robust_variance_and_its_small_sample_factor_by_hand():
    random, cluster = np.random.default_rng(0), np.repeat(np.arange(8), 500)
    values = 1.0 * (random.random(4000) < random.uniform(0.3, 0.7, 8)[cluster])
    sums, mean = clustered_mean(values, cluster)
    estimate = Estimate.of(mean, 4000.0, sums.degrees_of_freedom("weight", of=mean))
    means = values.reshape(8, -1).mean(axis=1)
    error = means.std(ddof=1) / np.sqrt(8)
    assert estimate.standard_error(np.ones(1)) == pytest.approx(error, rel=1e-6)
    limits = estimate.limits(0.95)
    assert (limits.high - limits.low) / 2 == pytest.approx(stats.t.ppf(0.975, 7) * error, rel=0.03)


def test_clusters_never_make_the_variance_smaller_than_independence_would():
    values = np.tile([0.0, 1.0], 200)
    mean = clustered_mean(values, np.repeat(np.arange(4), 100))[1]
    assert mean.standard_error() == pytest.approx(0.5 / 20)


@pytest.mark.parametrize("events", [0, 3, 40])
def test_the_interval_keeps_its_width_without_events(events):
    mean = clustered_mean(1.0 * (np.arange(80) < events), None)[1]
    limits = Estimate.of(mean, 80.0).limits(0.95)
    wilson = stats.binomtest(events, 80).proportion_ci(method="wilson")
    assert (limits.low[0], limits.high[0]) == pytest.approx((wilson.low, wilson.high))


def test_the_difference_has_newcombes_published_interval():
    """Newcombe (1998), Statistics in Medicine 17, 873: 56/70 against 48/80, method 10."""
    rates, sizes = np.array([56 / 70, 48 / 80]), np.array([70.0, 80.0])
    shrunk = plus_four(rates, sizes)
    covariance = np.tile(np.diag(shrunk * (1 - shrunk) / sizes), (2, 2))
    estimate = Estimate(rates, rates, rates, covariance, sizes, np.full(2, np.inf))
    assert difference_limits(estimate, 0.95) == pytest.approx((0.0524, 0.3339), abs=5e-5)
