"""Rows without a decision are left out, which must not be a way to pass."""

import polars as pl
import pytest

import evenhand as eh


def audit(a, b):
    """Each group's adverse, favourable and blank decisions."""
    table = pl.DataFrame({"g": [*"aaabbb"], "c": [True, False, None] * 2, "n": [*a, *b]})
    return eh.audit(table, group="g", decision="c", counts="n", evidence="predictive")


def test_blanking_one_groups_adverse_decisions_does_not_pass():
    found = audit((2000, 8000, 0), (1500, 6000, 2500))
    assert found.gaps[0].estimate == pytest.approx(0)
    assert found.verdict == "inconclusive"
    assert "blank so much more often" in found.reason


@pytest.mark.parametrize("b", [(1500, 6000, 2500), (1480, 5920, 2600)], ids=["equal", "nearly"])
def test_blanks_that_fall_alike_cost_no_pass(b):
    assert audit((1500, 6000, 2500), b).verdict == "satisfied"


def test_an_excess_too_small_to_hide_a_gap_costs_no_pass():
    assert audit((20_000, 80_000, 0), (19_800, 79_200, 1000)).verdict == "satisfied"


def test_a_violation_among_the_decided_stands():
    assert audit((2000, 8000, 0), (3000, 4500, 2500)).verdict == "violated"
