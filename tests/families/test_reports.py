"""Families in the summary, the page, frames, figures and saved files."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import evenhand as eh

ODD = "<b>$x$</b>"


@cache
def table():
    """No gap overall, and opposite gaps in two towns."""
    random = np.random.default_rng(0)
    b, north = random.random((2, 30_000)) < 0.5
    score = random.random(30_000) + b * np.where(north, 0.15, -0.15)
    columns = {"g": np.where(b, "b", "a"), "town": np.where(north, "North", ODD), "s": score}
    tier = np.where(score > 0.7, ODD, np.where(score > 0.3, "mid", "low"))
    return pl.DataFrame(columns | {"tier": tier, "year": random.integers(2018, 2024, 30_000)})


def audit(**options):
    return eh.audit(table(), group="g", reference="a", evidence="predictive", **options)


def test_a_pass_that_hides_opposite_gaps_says_so_before_any_figure():
    found = audit(decision="s >= 0.5", by="town")
    assert (found.verdict, found.heterogeneity[0].opposite) == ("satisfied", True)
    for text in (" ".join(str(found).split()), found.to_html()):
        assert (
            0 < text.index("The overall pass hides opposite gaps") < text.index("adjusted rate of")
        )
    assert "hides" not in str(audit(decision="s >= 0.5", by="year"))


@pytest.mark.parametrize(
    ("options", "tables", "figure"),
    [
        ({"score": "tier", "order": ["low", "mid", ODD]}, ["curve", "means"], "curve"),
        ({"score": "s", "adverse": "low", "by": "year"}, ["curve", "strata"], "strata"),
        ({"decision": "s >= 0.5", "by": "town"}, ["strata", "heterogeneity"], "strata"),
        ({"decision": "s >= 0.5", "versus": "s >= 0.9"}, ["versus"], "versus"),
    ],
)
def test_every_form_holds_the_same_numbers(options, tables, figure, tmp_path):
    found = audit(**options)
    found.save(tmp_path / "audit.json")
    again = eh.load_audit(tmp_path / "audit.json")
    assert again.to_dict() == found.to_dict()
    for name in tables:
        assert again.table(name).to_dicts() == found.to_dict()[name] != []
    assert "<svg" in again.figure(figure).svg
    assert ODD not in found.to_html()
    assert len(str(found).splitlines()) < 30
    spread = found.influence()["false_positive gap: b - a"].std() / len(table()) ** 0.5
    assert spread == pytest.approx(found.gaps[0].standard_error, rel=0.02)


def test_a_plain_audit_has_the_tables_with_no_rows():
    found = audit(decision="s >= 0.5")
    for name in ("curve", "means", "strata", "heterogeneity", "versus"):
        assert found.table(name).is_empty()
        assert "p_value" in found.table(name).columns
