"""Repairs judged by intervening in a simulator, and the repair of real data."""

import numpy as np
import polars as pl
import pytest

import evenhand as eh
from tests.repair.simulators import QUESTION, ROLES, WORLDS, simulate, true_risks
from tests.support.shared import shared

GRAPH = "z -> g -> x -> y -> score; z -> x -> score; g -> y; z -> y; z -> score"


def repair(table, **options):
    return eh.repair(table, **QUESTION | ROLES | {"use_group": True} | options)


def risks(performance, error="false_positive"):
    return {risk.group: risk for risk in performance.risks if risk.error == error}


@pytest.mark.parametrize("world", WORLDS)
def test_the_true_gap_closes(world):
    table = simulate(world, 25_000, seed=0)
    by_group, blind = repair(table), repair(table, use_group=False, features=["x"])
    assert np.ptp(true_risks(by_group.decide, world)) < 0.02
    assert np.ptp(true_risks(lambda new: blind.decide(new.drop("g")), world)) < 0.025
    for policy in (by_group, blind):
        assert policy.account.after.accuracy > 0.84
        assert policy.account.after.verdict != "violated"
    assert [each.inputs for each in blind.account.alternatives if each.chosen] == [blind.columns]
    assert len(blind.account.alternatives) == 3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("world", WORLDS)
def test_equal_seen_rates_leave_a_true_gap(world):
    fairlearn = pytest.importorskip("fairlearn.postprocessing")
    from sklearn.linear_model import LogisticRegression

    table = simulate(world, 60_000, seed=0)
    peer = fairlearn.ThresholdOptimizer(
        estimator=LogisticRegression(), constraints="false_positive_rate_parity"
    ).fit(
        table[["score"]].to_numpy(), table["y"].to_numpy(), sensitive_features=table["g"].to_list()
    )

    def decide(new):
        scores, groups = new[["score"]].to_numpy(), new["g"].to_list()
        return peer.predict(scores, sensitive_features=groups, random_state=0)

    assert np.ptp(true_risks(decide, world, rows=50_000)) > 0.02


def test_the_old_decision_is_audited_on_all_rows():
    account = repair(simulate("curved", 10_000, seed=2), decision="score >= 1").account
    truth = true_risks(lambda new: (new["score"] >= 1).to_numpy(), "curved")
    for group, true in zip("ab", truth, strict=True):
        assert risks(account.before)[group].low < true < risks(account.before)[group].high
    assert (account.baseline, account.before.verdict) == ("score >= 1", "violated")
    assert account.held_out == 10_000
    assert sum(change.people for change in account.changes) == pytest.approx(10_000)
    moved = sum(change.to_adverse - change.to_favourable for change in account.changes)
    rise = account.after.adverse_rate - account.before.adverse_rate
    assert moved / account.held_out == pytest.approx(rise)


@pytest.mark.parametrize("blind", [{}, {"use_group": False, "features": "x"}])
def test_a_graph_a_target_and_the_other_error(blind):
    options = QUESTION | {"use_group": True, "error": "false_negative", "target_risk": 0.2} | blind
    policy = eh.repair(simulate("curved", 25_000, seed=3), graph=GRAPH, **options)
    assert 1 - true_risks(policy.decide, "curved", 1) == pytest.approx([0.2, 0.2], abs=0.02)


@pytest.mark.parametrize("blind", [{}, {"use_group": False, "features": "x"}])
def test_a_forecast_needs_no_outcome(blind):
    def forecast(table):
        noise = np.random.default_rng(len(table)).normal(size=len(table))
        return table.with_columns(score=pl.col("x") + noise).drop("y")

    table = forecast(simulate("curved", 30_000, seed=4))
    policy = repair(table, outcome=None, evidence="predictive", target_risk=0.3, **blind)
    chances = true_risks(lambda new: policy.decide(forecast(new)), "curved")
    assert chances == pytest.approx([0.3, 0.3], abs=0.02)
    assert policy.account.after.accuracy is None
    assert "forecast" in str(policy)


def test_outcomes_verified_by_the_score_are_weighted():
    table = simulate("no gap", 30_000, seed=5)
    chance = np.where(table["score"] > 1, 0.9, np.where(table["g"] == "a", 0.25, 0.7))
    checked = np.random.default_rng(0).random(len(table)) < chance
    policy = repair(
        table.with_columns(y=pl.when(pl.Series(checked)).then("y")), decision="score > 1"
    )
    assert np.ptp(true_risks(policy.decide, "no gap")) < 0.025


def test_a_sampled_table_is_measured_on_every_row():
    policy = repair(simulate("products", 150_000, seed=6))
    assert np.ptp(true_risks(policy.decide, "products")) < 0.015
    assert "used a sample" in policy.account.notes[-1]


@pytest.mark.parametrize("adverse", ["high", "low"])
@pytest.mark.parametrize("skewed", [False, True])
def test_a_large_table_has_equal_risks_on_all_its_rows(adverse, skewed):
    table = simulate("curved", 100_000, seed=7)
    score = (3 * pl.col("score")).exp() if skewed else pl.col("score")
    table = table.with_columns(score=score * (1 if adverse == "high" else -1))
    policy = repair(table, confounders=None, predictors=None, adverse=adverse, decision="score > 1")
    rates = table.with_columns(c=policy.decide(table)).filter(y=0).group_by("g").agg(pl.mean("c"))
    assert np.ptp(rates["c"].to_numpy()) == pytest.approx(
        policy.account.fitted_gap, abs=2e-3 * skewed + 1e-9
    )
    assert policy.account.fitted_gap < 0.002
    assert policy.account.after.accuracy > 0.8


def test_the_biased_witness_is_repaired():
    question = {"group": "race", "outcome": "guilty", "decision": "convicted"}
    model = eh.example("biased-witness")
    assert eh.audit(model, **question).verdict == "violated"
    assert eh.audit(eh.repair(model, **question, use_group=True), **question).verdict == "satisfied"


def test_hba1c_thresholds():
    policy = eh.repair(
        shared("data/nhanes/hba1c.csv"),
        group="race",
        groups=["Black", "Hispanic", "White"],
        outcome="dysglycemia",
        score="hba1c",
        decision="hba1c >= 5.7",
        evidence="diagnostic",
        confounders=["age", "sex"],
        predictors=["bmi"],
        use_group=True,
    )
    cuts, account = policy.rule.thresholds, policy.account
    assert all(cut == round(cut, 1) for cut in cuts.values())
    assert cuts["Black"] > cuts["White"]
    assert account.before.verdict == "violated"
    assert account.after.gap("false_positive") < account.before.gap("false_positive") / 2
