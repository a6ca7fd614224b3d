"""Leaving out the few people of a thin level must bias no risk."""

import polars as pl
import pytest

import evenhand as eh


def cell(group, level, innocent, guilty, unverified):
    """A tenth of the innocent and all the guilty are flagged. `unverified` is a multiple."""
    kinds = [(False, True, innocent / 10), (False, False, innocent * 0.9), (True, True, guilty)]
    return [
        (group, level, outcome, c, float(n * times))
        for y, c, n in kinds
        for outcome, times in ((y, 1), (None, unverified))
    ]


def audit(*cells):
    rows = [row for it in cells for row in cell(*it)]
    table = pl.DataFrame(rows, schema=["g", "site", "y", "c", "n"], orient="row")
    asked = {"group": "g", "outcome": "y", "decision": "c", "evidence": "diagnostic"}
    return eh.audit(table, counts="n", by="site", **asked)


def at_the_thin_site(found):
    return next(it for it in found.strata if (it.level, it.error) == ("x", "false_positive"))


REST = ("a", "w", 900, 300, 1), ("b", "w", 800, 300, 1), ("a", "x", 500, 200, 1)


def test_the_unverified_peers_of_a_few_guilty_are_not_counted_as_innocent():
    found = audit(*REST, ("b", "x", 40, 9, 4))
    gap = at_the_thin_site(found)
    assert (gap.estimate, gap.shown) == (None, False)
    assert any("leaves out 245 of" in note for note in found.notes)


def test_a_few_blank_outcomes_cost_the_level_nothing():
    gap = at_the_thin_site(audit(*REST, ("b", "x", 400, 9, 0.05)))
    assert gap.estimate == pytest.approx(0, abs=0.002)


def test_a_group_can_lose_all_its_levels():
    found = audit(*REST, ("b", "x", 90, 30, 1), ("c", "w", 20, 9, 4), ("c", "x", 9, 20, 4))
    assert found.verdict == "inconclusive"
    assert found.to_html()
