"""How a score is cut, how a column falls into levels, and what is refused."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import evenhand as eh

ROWS = 3000
RANDOM = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "sex": RANDOM.choice(["f", "m"], ROWS),
        "refused": RANDOM.random(ROWS) < 0.3,
        "repaid": RANDOM.random(ROWS) < 0.5,
        "rate": RANDOM.normal(7, 1, ROWS),
        "bail": np.where(RANDOM.random(ROWS) < 0.9, 0, RANDOM.integers(1, 500, ROWS) * 100),
        "tier": RANDOM.choice(["low", "medium", "high, very"], ROWS),
        "precinct": RANDOM.integers(1, 61, ROWS),
        "ApplicantAge": RANDOM.integers(18, 78, ROWS),
        "year": RANDOM.integers(2019, 2024, ROWS),
        "half": RANDOM.choice(["2020-H1", "2020-H2", "2021-H1"], ROWS),
        "day": [
            dt.date(2020, 1, 1) + dt.timedelta(int(it)) for it in RANDOM.integers(0, 900, ROWS)
        ],
        "same": np.ones(ROWS),
    }
)
ORDER = ["low", "medium", "high, very"]


def audit(table=TABLE, **options):
    decided = {} if "score" in options else {"decision": "refused"}
    causes = {} if "graph" in options else {"evidence": "predictive"}
    return eh.audit(table, group="sex", **decided | causes | options)


def test_a_number_is_cut_at_round_values_near_every_fifth_percentile():
    cuts = audit(score="rate").score.cut_offs
    assert [(TABLE["rate"] < it).mean() for it in cuts] == pytest.approx(
        np.arange(1, 20) / 20, abs=0.006
    )
    assert all(round(it, 2) == it for it in cuts)


def test_a_common_value_does_not_use_up_the_cut_offs():
    cuts = audit(score="bail").score.cut_offs
    assert len(cuts) == 19
    assert (TABLE["bail"] >= cuts[0]).sum() == pytest.approx((TABLE["bail"] > 0).sum(), abs=3)


def test_tiers_follow_the_order_given_and_blank_scores_are_counted():
    table = TABLE.with_columns(TABLE["tier"].clone().scatter([0, 1], "NA"))
    found = audit(table, score="tier", order=["none", *ORDER], reference="f")
    assert (found.score.cut_offs, found.rows.blank_decision) == (("medium", "high, very"), 2)
    steps = table.select("sex", pl.col("tier").replace_strict(ORDER, range(3), default=None))
    means = dict(steps.group_by("sex").mean().rows())
    assert found.means[0].estimate == pytest.approx(means["m"] - means["f"])


def test_numbers_may_be_tiers_in_another_order():
    order = [2021, 2019, 2020, 2023, 2022]
    assert audit(score="year", order=order).score.cut_offs == ("2019", "2020", "2023", "2022")


@pytest.mark.parametrize(
    ("by", "read_as", "ordered", "count", "first"),
    [
        ("precinct", "labels", False, 60, ("1", "2")),
        ("ApplicantAge", "bands", True, 5, ("under 30",)),
        ("rate", "bands", True, 5, ("under 6.2",)),
        ("year", "numbers", True, 5, ("2019", "2020")),
        ("half", "labels", True, 3, ("2020-H1", "2020-H2")),
        ("day", "periods", True, 10, ("2020 Q1", "2020 Q2")),
        ("ApplicantAge >= 40", "labels", False, 2, ("ApplicantAge < 40",)),
        ("same", "labels", False, 1, ("1",)),
    ],
)
def test_levels(by, read_as, ordered, count, first):
    found = audit(by=by)
    assert (found.by.read_as, found.by.ordered, len(found.by.levels)) == (read_as, ordered, count)
    assert found.by.levels[: len(first)] == first
    assert sum(row.people for row in found.strata[:count]) == ROWS


def test_periods_hold_the_days_that_they_name_and_blanks_are_a_level():
    table = TABLE.with_columns(TABLE["day"].cast(pl.String).scatter(range(50), None))
    people = {row.level: row.people for row in audit(table, by="day").strata}
    assert people["2021 Q2"] == table["day"].str.contains("2021-0[456]").sum()
    assert people["(blank)"] == 50


def test_blanks_that_the_system_saw_are_a_level_with_a_gap_of_its_own():
    table = TABLE.with_columns(TABLE["half"].clone().scatter(range(900), None))
    unsure, sure = (audit(table, by="half", blank_as_level=it).strata[3] for it in (None, "half"))
    assert (unsure.level, unsure.high, sure.high < 0.15) == ("(blank)", 1, True)


def test_categorical_keeps_the_values_of_an_amount_apart():
    assert len(audit(by="ApplicantAge", categorical="ApplicantAge").by.levels) == 60


GRAPH = {"outcome": "repaid", "graph": "sex -> {rate refused repaid}; refused -> bail"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "tier"}, "order is not known"),
        ({"score": "tier", "order": ORDER[:2]}, "'high, very', which `order` leaves out"),
        ({"score": "tier", "order": [*ORDER, "low"]}, "'low' twice"),
        ({"score": "same"}, "fewer than two values"),
        ({"score": "day"}, "holds dates"),
        ({"score": "rate >= 7"}, "as the `decision`"),
        ({"score": "rate", "evidence": None}, "`score` needs a view"),
        ({"score": "rate", "versus": "refused"}, "`score` cannot be combined with `versus`"),
        ({"score": "rate", "predictors": "rate"}, "more than one role"),
        ({"by": "rate", "predictors": "rate"}, "among the `predictors`"),
        ({"by": "rate > 7", "predictors": "rate"}, "among the `predictors`"),
        ({"by": "sex"}, "'sex' is one of those"),
        ({"by": "precint"}, "precinct"),
        ({"by": "rate", **GRAPH}, "the graph has sex -> rate"),
        ({"by": "rate", "categorical": "rate"}, "at most 1,000 levels"),
        ({"versus": "bail > 0", **GRAPH}, "the graph has refused -> bail"),
        ({"versus": "sex = f"}, "is the group or outcome"),
        ({"versus": "tier"}, "Which values of 'tier' are adverse"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(eh.EvenhandError, match=message):
        audit(**options)
