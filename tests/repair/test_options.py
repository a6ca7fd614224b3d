"""What a repair refuses, and what it says."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from evenhand.repairs.table.cross_fitting import fold_shares
from evenhand.table import Cases, Column
from tests.repair.simulators import QUESTION, ROLES, simulate

TABLE = simulate("curved", 4_000, seed=0).with_columns(
    flag=pl.col("score") > 1, word=pl.lit("high"), other=pl.col("score") + pl.col("z")
)
NO_ROLES = dict.fromkeys(ROLES)
BLIND = {"use_group": False}


def repair(table=TABLE, **options):
    return eh.repair(table, **QUESTION | ROLES | {"use_group": True} | options)


def said(policy):
    return " ".join(str(policy).split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_group": None}, "use_group is True or False"),
        ({"score": None}, "Name the `score`"),
        ({"score": "scor"}, "Did you mean 'score'"),
        ({"score": "word"}, "must be numbers"),
        ({"score": "y"}, "more than one role"),
        ({"score": "x", "decision": "flag"}, "more than one role"),
        ({"adverse": "low"}, "Set `adverse` to 'high'"),
        ({"adverse": "up"}, "high or low"),
        ({"features": "x"}, "rule without the group"),
        (BLIND | {"features": "g"}, "more than one role"),
        (BLIND | {"features": "other"}, "needs a role"),
        (BLIND | {"features": list("abcdefghijklm")}, "at most 12"),
        ({"signs": {"x": "+"}}, "not among the `features`"),
        (BLIND | {"features": "x", "signs": {"x": "up"}}, r'"\+" or "-"'),
        (BLIND | {"features": "word", "predictors": "word", "signs": "word=+"}, "holds labels"),
        (BLIND | {"features": "x", "blank_as_level": "x"}, "cannot read a blank"),
        (NO_ROLES, "one view of what causes what"),
        ({"outcome": None, "evidence": "predictive"}, "target_risk"),
        ({"target_risk": 10}, "a risk such as"),
        ({"target_risk": 0.1, "error": "both"}, "one error"),
        ({"max_gap": -1}, "a gap such as"),
        ({"false_negative_cost": float("nan")}, "above 0"),
        ({"held_out": 1}, "a share such as"),
        ({"innocent": "no"}, "is for models"),
        ({"maxgap": 0.1}, "Did you mean 'max_gap'"),
        ({"cluster": "word"}, "too few rows, or clusters"),
        (NO_ROLES | {"graph": "g -> score; y -> score; y <-> score"}, "not identified"),
        (NO_ROLES | {"graph": "g -> x -> score; y -> score; g <-> score"}, "no adjustment"),
        (
            NO_ROLES | {"graph": "g -> flag; y -> flag", "decision": "flag"},
            "needs it as a measured",
        ),
        (NO_ROLES | {"graph": "g -> flag -> score; y -> flag", "decision": "flag"}, "comes of the"),
        # The score's own risk is identified, but not that of a rule which reads x too.
        (
            NO_ROLES
            | BLIND
            | {"graph": "g -> score; y -> score; y -> x; y <-> x", "features": "x"},
            "not identified",
        ),
    ],
)
def test_refusals(options, message):
    with pytest.raises(eh.EvenhandError, match=message):
        repair(**options)


@pytest.mark.parametrize("decision", ["flag", None])
def test_outcomes_known_only_after_one_decision(decision):
    table = TABLE.with_columns(y=pl.when("flag").then("y"))
    with pytest.raises(eh.EvenhandError, match="not identified"):
        repair(table, decision=decision)
    with pytest.raises(eh.EvenhandError, match="errors cannot be counted"):
        repair(table, decision=decision, evidence="predictive")
    policy = repair(table, decision=decision, evidence="predictive", target_risk=0.2)
    assert policy.account.after.accuracy is None


def test_poor_overlap_is_refused():
    with pytest.raises(eh.EvenhandError, match="no comparable person in 'b'"):
        repair(TABLE.filter((pl.col("g") == "a") | (pl.col("z") > 0)))


def test_a_group_too_small_to_check_can_be_left_out():
    table = pl.concat([TABLE, TABLE.filter(y=0).head(1).with_columns(g=pl.lit("c"))])
    with pytest.raises(eh.EvenhandError, match="Too few people in 'c'"):
        repair(table, confounders=None, predictors=None)
    assert set(repair(table, groups=["a", "b"]).rule.thresholds) == {"a", "b"}


@pytest.mark.parametrize("use_group", [True, False])
@pytest.mark.parametrize(("cost", "whom"), [(1e-6, "nobody"), (1e6, "everybody")])
def test_a_useless_rule_is_called_so(use_group, cost, whom):
    table = TABLE.with_columns(pl.col("score").round().clip(0, 2))
    policy = repair(table, false_negative_cost=cost, use_group=use_group)
    assert f"useless: it decides against {whom}" in said(policy)
    wild = table.with_columns(pl.col("score") * 99 - 50)
    assert set(policy.decide(wild, blanks={"score": []})) == {cost > 1}


def test_a_gap_that_ties_leave_is_stated():
    table = TABLE.with_columns(score=1 * (pl.col("score") + (pl.col("g") == "b") > 2))
    policy = repair(table)
    assert policy.account.after.verdict == "violated"
    assert "the rule leaves a gap of" in said(policy)
    assert "useless, such as flagging nobody" in said(policy)
    assert repair(table, max_gap=0.01).account.useless


def test_no_risk_rises():
    policy = repair(decision="score >= 1.5", never_raise=True, false_negative_cost=5)
    newly = TABLE.filter(pl.Series(policy.decide(TABLE)), pl.col("score") < 1.5)
    assert (newly["y"] == 1).all()
    assert min(repair(false_negative_cost=5).rule.thresholds.values()) < 1


def test_an_outcome_that_the_decision_causes_is_flagged():
    policy = repair(**NO_ROLES, graph="z -> g -> score -> flag -> y; z -> score", decision="flag")
    assert "not to be trusted" in said(policy)


def test_blank_scores_are_left_out_and_counted():
    policy = repair(TABLE.with_columns(score=pl.when(pl.int_range(4000) % 10 > 0).then("score")))
    assert "blank score (10.0%)" in said(policy)


def test_blank_covariates_are_flagged_unless_they_are_a_level():
    table = TABLE.with_columns(z=pl.when(pl.int_range(4000) % 5 > 0).then("z"))
    assert "Blank covariates (z 20.0%)" in said(repair(table))
    assert "Blank covariates" not in said(repair(table, blank_as_level="z"))


def test_counts_stand_for_their_rows():
    table = TABLE.select("g", "y", pl.col("score").round(1))
    counted = table.group_by(table.columns).len()
    plain = {"confounders": None, "predictors": None}
    assert repair(counted, counts="len", **plain) == repair(table, **plain)


def test_folds_keep_clusters_whole_and_share_out_counts():
    many = np.full(300, 100.0)
    cases = Cases({"x": Column(np.arange(300.0))}, many, many, many)
    shares = fold_shares(cases, 5, seed=0)
    assert shares.sum(axis=0) == pytest.approx(1)
    assert shares.mean(axis=1) == pytest.approx(0.2, abs=0.01)
    shares = fold_shares(Cases(cases.columns, many, many, many, np.arange(300) // 3), 5, seed=0)
    assert set(shares.reshape(5, 100, 3).sum(axis=2).flat) == {0, 3}
    assert shares.sum(axis=1).tolist() == [60] * 5


def test_the_price_of_equality_leads_the_account():
    policy = repair(decision="score > 2", target_risk=0.6)
    assert policy.verdict == policy.account.after.verdict
    assert "Who pays The risk of a false alarm rises for" in said(policy)


def test_a_repaired_model_is_not_saved_over_its_original(tmp_path):
    eh.example("biased-witness").save(path := tmp_path / "court.yaml")
    repaired = eh.repair(path, group="race", outcome="guilty", decision="convicted", use_group=True)
    with pytest.raises(eh.EvenhandError, match="would change the input"):
        repaired.save(path)
