"""A score, where the group is known only by its probabilities."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh

ASKED = {"group_probabilities": {"a": "pa", "b": "pb"}, "reference": "a", "score": "price"}
ASKED |= {"area": "area", "confounders": "z", "outcome": "y"}
PRICES = np.array([1.0, 2.0, 10.0])


def law(group, z, y):
    high = 0.05 + 0.1 * group + 0.1 * z + 0.2 * y * group
    return np.array([0.7 - high, 0.3, high])


def population():
    """In expected counts, so that the estimates are the truth. z goes with the group."""
    rows = [
        (1 - p, p, 0, z, y, price, 1e6 * weight * share)
        for p in (0.1, 0.8)
        for group, z, y in np.ndindex(2, 2, 2)
        for weight in [abs(1 - group - p) * abs(0.7 - 0.4 * group - z) * abs(0.75 - y)]
        for price, share in zip(PRICES, law(group, z, y), strict=True)
    ]
    return pl.DataFrame(rows, schema=["pa", "pb", "area", "z", "y", "price", "n"], orient="row")


@pytest.mark.parametrize(
    ("evidence", "guilt"), [("diagnostic", (0, 1)), ("predictive", (0.25,) * 2)]
)
def test_the_mean_gap_and_the_curve_are_the_true_ones(evidence, guilt):
    audit = eh.audit(population(), **ASKED, counts="n", evidence=evidence, explain=True)
    truths = [law(1, 0, y) - law(0, 0, y) for y in guilt]
    assert [it.estimate for it in audit.means] == pytest.approx(
        [it @ PRICES for it in truths], abs=0.02
    )
    curve = [it.estimate for it in audit.curve if it.error == "false_positive"]
    assert curve == pytest.approx([truths[0][1:].sum(), truths[0][2]], abs=0.003)
    assert audit.verdict == "violated"


def test_probabilities_that_tell_nothing_give_no_mean():
    table = population().with_columns(pa=0.5, pb=0.5)
    audit = eh.audit(table, **ASKED | {"confounders": ()}, counts="n", evidence="predictive")
    assert (audit.means, audit.verdict) == ((), "inconclusive")
