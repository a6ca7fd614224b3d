"""The effective number of clusters."""

import numpy as np
import pytest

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
