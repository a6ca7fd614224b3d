"""What a model validator asks of a repair: signs, honest figures, and a rule that stays put."""

import json
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from typer.testing import CliRunner

import evenhand as eh
from evenhand.cli import app
from evenhand.repairs.table import run
from evenhand.repairs.table.net_effects import slope_signs
from evenhand.repairs.table.reweighing import _Loss
from evenhand.table import GROUP, Cases
from tests.repair.simulators import QUESTION, ROLES, simulate
from tests.support.shared import shared

TABLE = simulate("curved", 4_000, seed=0)
LENDING = {"group": "g", "outcome": "default", "score": "score", "evidence": "predictive"}
LENDING |= {"predictors": ["late", "debt"], "features": ["late", "debt"], "use_group": False}


def repair(table=TABLE, **options):
    return eh.repair(table, **QUESTION | ROLES | {"use_group": True} | options)


def said(policy):
    return " ".join(str(policy).split())


def borrowers(rows=10_000):
    """The group raises both causes of default, so only a rule that reverses one can be equal."""
    random = np.random.default_rng(0)
    g = random.integers(2, size=rows)
    late, debt = random.normal(size=(2, rows)) + np.outer([0.8, 0.3], g)
    score = 0.4 * late + 1.5 * debt + 0.3 * random.normal(size=rows)
    default = score + random.logistic(size=rows) > 1
    return pl.DataFrame({"g": g, "late": late, "debt": debt, "score": score, "default": default})


@pytest.mark.parametrize("adverse", ["high", "low"])
def test_a_rule_that_rewards_being_late_says_so_before_its_verdict(adverse):
    sign = 1 if adverse == "high" else -1
    policy = eh.repair(borrowers().with_columns(pl.col("score") * sign), **LENDING, adverse=adverse)
    rule = policy.rule
    assert rule.sign * (rule.weights["late"] + 0.4 * sign * rule.weights.get("score", 0)) < 0
    assert [it.feature for it in policy.account.net_effects if it.is_reversed] == ["late"]
    assert policy.verdict == "satisfied"
    assert said(policy).startswith("WARNING This rule rewards a higher late")
    assert "rewards a higher late" in policy.to_dict()["account"]["warnings"][0]
    page = policy.to_html()
    assert page.index("rewards a higher late") < page.index('class="badge')


def test_taking_back_what_the_score_adds_is_no_reversal():
    policy = repair(use_group=False, features="x")
    assert policy.rule.weights["x"] < 0
    assert [(it.on_decision, it.with_outcome) for it in policy.account.net_effects] == [(1, 1)]
    assert "WARNING" not in str(policy)


def test_a_reversed_label_is_named():
    table = borrowers().with_columns(
        late=(pl.col("late") > 0.4).replace_strict([False, True], list("ab"))
    )
    (effect,) = [it for it in eh.repair(table, **LENDING).account.net_effects if it.is_reversed]
    assert (effect.feature, {effect.label, effect.baseline}) == ("late", {"a", "b"})
    assert effect.on_decision == (-1 if effect.label == "b" else 1)


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("adverse", ["high", "low"])
def test_a_signed_feature_pushes_one_way_only(adverse, flip):
    sign = 1 if adverse == "high" else -1
    table = borrowers(3_000).with_columns(pl.col("score") * sign, pl.col("late") * flip)
    signs = {"late": "+" if flip > 0 else "-"}
    policy = eh.repair(table, **LENDING, adverse=adverse, signs=signs)
    later = table.with_columns(pl.col("late") + flip)
    assert (policy.decide(later) >= policy.decide(table)).all()
    assert "late" not in [it.feature for it in policy.account.net_effects if it.is_reversed]
    assert sum(it.chosen for it in policy.account.alternatives) == 1


def test_a_column_of_yes_and_no_takes_a_sign():
    table = borrowers().with_columns(pl.col("late") > 0.4)
    for signs, rewarded in ((None, True), ({"late": "+"}, False)):
        policy = eh.repair(table, **LENDING, signs=signs)
        late, punctual = (policy.decide(table.with_columns(late=it)) for it in (True, False))
        assert (late < punctual).any() == rewarded


def test_a_sign_that_does_not_bind_costs_nothing():
    free, signed = (eh.repair(borrowers(), **LENDING, signs=it) for it in (None, {"late": "-"}))
    assert signed.rule.sign * signed.rule.weights["late"] < 0
    assert signed.account.after.cost == pytest.approx(free.account.after.cost, abs=0.005)


def test_the_gradient_of_the_smoothed_loss():
    random = np.random.default_rng(0)
    design, weight = random.normal(size=(3, 400)).cumsum(axis=0), random.random((1, 400)) / 100
    loss = _Loss(design, np.cov(design), random.normal(size=400), weight, np.arange(400) % 2, 0.3)
    point = random.normal(size=4)
    by_differences = approx_fprime(point, lambda it: loss(it, 2.0)[0])
    assert loss(point, 2.0)[1] == pytest.approx(by_differences, rel=1e-3, abs=1e-3)


def test_a_slope_has_a_sign_only_beyond_chance():
    random, ones = np.random.default_rng(0), np.ones(500)
    signs = []
    for _ in range(200):
        x = random.normal(size=(3, 500)).cumsum(axis=0)
        y = x[0] - x[1] + random.normal(size=500) * np.abs(x[2]) / 2
        signs.append(slope_signs(x, y, Cases({}, ones, ones, ones)))
    assert np.mean(signs, axis=0)[:2].tolist() == [1, -1]
    assert 0.01 < np.mean(np.abs(signs), axis=0)[2] < 0.1


@pytest.mark.parametrize("kind", [{}, {"use_group": False, "features": "x"}])
def test_the_figures_are_those_of_the_rule_handed_over(kind):
    policy = repair(**kind)
    decided, after = policy.apply(TABLE), policy.account.after
    audit = eh.audit(decided, group="g", outcome="y", decision="adverse", **ROLES)
    assert policy.account.checked == policy.rule
    assert after.adverse_rate == pytest.approx(decided["adverse"].mean())
    assert after.accuracy == pytest.approx((decided["adverse"] == decided["y"]).mean())
    # The audit draws other folds for its nuisances.
    audited = pytest.approx([it.estimate for it in audit.risks], abs=0.007)
    assert [it.estimate for it in after.risks] == audited


@pytest.mark.parametrize("kind", [{}, {"use_group": False, "features": "x"}])
def test_the_seed_moves_the_check_and_not_the_rule(kind):
    one, other = (repair(**kind, seed=seed) for seed in (1, 2))
    assert one.rule == other.rule
    assert one.account.cross_check != other.account.cross_check


@pytest.mark.parametrize(("held_out", "folds"), [(None, 5), (0.5, 2), (0.9, 2), (1e-320, 20)])
def test_everybody_is_held_out_in_turn(held_out, folds):
    account = repair(held_out=held_out, confounders=None, predictors=None).account
    assert (account.cross_check.folds, account.held_out) == (folds, len(TABLE))


def test_cross_fitting_shows_up_a_rule_that_learned_noise():
    random = np.random.default_rng(0)
    noise = {f"n{i}": random.normal(size=300) for i in range(10)}
    table = pl.DataFrame({"g": random.integers(2, size=300), "y": random.random(300) < 0.5} | noise)
    options = {"evidence": "predictive", "predictors": [*noise][1:], "features": [*noise][1:]}
    account = eh.repair(
        table, group="g", outcome="y", score="n0", use_group=False, **options
    ).account
    assert account.after.accuracy > account.cross_check.performance.accuracy + 0.03


def test_a_pass_needs_the_cross_check(monkeypatch):
    table, plain = simulate("curved", 30_000, seed=0), {"confounders": None, "predictors": None}
    assert repair(table, **plain).verdict == "satisfied"
    honest = run.cross_fit

    def unequal(spec, problem, population, inputs):
        adverse = population["score"] >= 2.0 * population[GROUP]
        return replace(honest(spec, problem, population, inputs), adverse=1.0 * adverse)

    monkeypatch.setattr(run, "cross_fit", unequal)
    policy = repair(table, **plain)
    assert policy.verdict == "inconclusive"
    assert "did not confirm it" in said(policy)


def test_a_small_groups_figures_are_withheld():
    few = TABLE.head(9).with_columns(g=pl.lit("c"), y=pl.int_range(9) % 2)
    table, plain = pl.concat([TABLE, few]), {"confounders": None, "predictors": None}
    policy = repair(table, **plain)
    account = policy.to_dict()["account"]
    for each in (account["before"], account["after"], account["cross_check"]["performance"]):
        for risk in each["risks"]:
            assert (set(risk.values()) == {"c", risk["error"], None}) == (risk["group"] == "c")
    assert [it["to_adverse"] is None for it in account["changes"]] == [False, False, True]
    others = policy.apply(TABLE)
    assert account["after"]["adverse_rate"] == pytest.approx(others["adverse"].mean())
    assert account["fitted_gap"] == pytest.approx(policy.account.after.gap("false_positive"))
    assert "withheld" in str(policy)
    assert "withheld" in policy.to_html()
    assert "withheld" not in str(repair(table, **plain, min_group_size=0))


def test_the_recorded_command_repeats_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    borrowers(3_000).rename({"late": "late, days"}).write_csv("loans.csv")
    names = ["late, days", "debt"]
    options = {"predictors": names, "features": names, "signs": dict.fromkeys(names, "+")}
    options |= {"error": "both", "max_gap": 0.02, "false_negative_cost": 2, "held_out": 0.5}
    options |= {"labels": {"decision": "denied a loan"}, "min_group_size": 5, "seed": 3}
    policy = eh.repair("loans.csv", **LENDING | options, where="debt > -2")
    command = shlex.split(policy.account.provenance.command)[1:]
    again = CliRunner().invoke(app, [*command, "--json"], catch_exceptions=False)
    assert json.loads(again.stdout) == policy.to_dict()
    assert "being denied a loan" in said(policy)


def test_the_page_names_everyone_who_pays_for_equal_false_alarms():
    policy = eh.repair(
        shared("data/nhanes/hba1c.csv"),
        group="race",
        outcome="dysglycemia",
        score="hba1c",
        decision="hba1c >= 5.7",
        evidence="diagnostic",
        confounders=["age", "sex"],
        predictors="bmi",
        weights="weight",
        cluster="cluster",
        use_group=True,
    )
    first_page = policy.to_html().partition("</header>")[0]
    assert "The risk of a missed case rises for Black from 5" in first_page
    assert "The risk of a false alarm rises for White from" in first_page
    assert "held-out" not in policy.to_html() + str(policy)


def test_deciding_against_nobody_is_a_risk_of_zero():
    policy = repair(
        TABLE.with_columns(pl.col("score").round().clip(0, 2)), false_negative_cost=1e-6
    )
    assert {it.estimate for it in policy.account.after.risks} == {0, 1}
    assert "0.0000" not in str(policy).partition("Overall")[0]
