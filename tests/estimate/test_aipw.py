"""The score and its variance redone by hand, and double robustness both ways."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.dummy import DummyRegressor

import evenhand as eh
from evenhand.audits.problem import Problem
from evenhand.estimate import weights
from evenhand.estimate.solution import solve
from evenhand.spec.audit import AuditSpec
from evenhand.table import DECISION, GROUP, OUTCOME
from tests.support.worlds import world_of

ROLES = {"group": "A", "outcome": "Y", "decision": "C", "evidence": "diagnostic", "reference": 0}
ROLES |= {"confounders": "Z", "predictors": "X"}
PARENTS = {"Z": [], "A": ["Z"], "X": ["A", "Z"], "Y": ["A", "X", "Z"], "C": ["A", "X", "Y", "Z"]}


def confounded(rows, seed=0, group=None, outcome=None, strength=1.0):
    random = np.random.default_rng(seed)
    z, noise = random.normal(size=(2, rows))
    draws = random.random((3, rows))
    a = draws[0] < expit(strength * z) if group is None else np.full(rows, group)
    x = noise + 0.5 * a
    y = draws[1] < expit(x - 0.5) if outcome is None else np.full(rows, outcome)
    c = draws[2] < expit(1.2 * z + x + 1.5 * y - 1)
    return pl.DataFrame({"Z": z, "A": a * 1, "X": x, "Y": y * 1, "C": c * 1})


def test_the_counted_score_by_hand():
    counts = world_of(PARENTS, seed=1).sample(20_000, seed=0)
    table = counts.select(pl.all().gather(np.repeat(np.arange(len(counts)), counts["n"])))
    a, y, c = (table[name].to_numpy() for name in "AYC")

    def mean(values, among, by):
        frame = table.with_columns(value=pl.Series(values * 1.0), among=pl.Series(among))
        return frame.select(pl.col("value").filter("among").mean().over(by))["value"].to_numpy()

    def score(group):
        member, everyone = a == group, a >= 0
        m2 = mean(c, member & (y == 0), ["Z", "X"])
        m1 = mean(m2, member, ["Z"])
        w1 = member / mean(member, everyone, ["Z"])
        w2 = w1 * (y == 0) / mean(y == 0, member, ["Z", "X"])
        return m1 + w1 * (m2 - m1) + w2 * (c - m2)

    found, by_hand = eh.audit(table, **ROLES), score(1) - score(0)
    gap, influence = found.gaps[0], found.influence()
    assert gap.estimate == pytest.approx(by_hand.mean(), abs=1e-12)
    assert gap.standard_error == pytest.approx(by_hand.std() / np.sqrt(len(a)), rel=0.01)
    assert influence["row"].to_list() == list(range(len(table)))
    np.testing.assert_allclose(
        influence["false_positive gap: 1 - 0"], by_hand - by_hand.mean(), atol=1e-10
    )


def test_the_learned_score_by_hand():
    """From the fitted nuisances alone: the trimming, the Hajek scaling and the identified set."""
    problem = Problem.of(AuditSpec.of(confounded(3000, strength=2.5), ROLES))
    study = problem.study_for(plan := problem.plan())
    solution = solve(study, plan, problem.target(study), 0.95)
    batch, estimator = study.nuisances.training, solution.fits[0].estimators[0]
    first, second = estimator.weights.assignments
    cases, (m1, m2, _) = batch.cases, estimator.predictions(batch)
    n, risks = cases.people, solution.risks.by_group
    for group in (0, 1):
        member = cases[GROUP] == group
        innocent = member & (cases[OUTCOME] == 0)
        p, q = first.propensity(batch)[group], second.propensity(batch)[0]

        def threshold(arm):
            size = n @ arm
            return size / n.sum() / max(20, np.sqrt(size) * np.log1p(size) / 5)

        kept1 = first.supported(batch)[group] & (p > threshold(member))
        w1 = member * kept1 / p
        w1 *= (n @ kept1) / (n @ w1)
        kept2 = kept1 & second.supported(batch)[group] & (p * q > threshold(innocent))
        w2 = innocent * kept2 / (p * q)
        w2 *= (n @ (w1 * kept2)) / (n @ w2)
        score = m1[group] + w1 * (m2[0] - m1[group]) + w2 * (cases[DECISION] - m2[0])
        too_high = ~kept1 * m1[group] + w1 * ~kept2 * m2[0]
        assert 0.005 < np.average(~kept1, weights=n) < 0.3
        assert risks.point[0, group] == pytest.approx(np.average(score, weights=n), abs=1e-12)
        lower = np.average(score - too_high, weights=n)
        assert risks.lower[0, group] == pytest.approx(lower, abs=1e-12)


@pytest.mark.parametrize("order", ["A -> Y", "Y -> A"])
def test_without_a_covariate_between_the_interventions_the_first_regression_is_the_second(order):
    graph = f"Z -> {{A Y C}}; {{A Y}} -> C; {order}"
    spec = AuditSpec.of(
        confounded(8000), {"group": "A", "outcome": "Y", "decision": "C", "graph": graph}
    )
    problem = Problem.of(spec)
    study = problem.study_for(plan := problem.plan())
    estimator = solve(study, plan, problem.target(study), 0.95).fits[0].estimators[0]
    batch = study.nuisances.training
    m1, m2, _ = estimator.predictions(batch)
    member = batch.cases[GROUP] == np.c_[[0, 1]]
    assert np.abs(m1[0] - m1[1]).mean() > 0.01
    np.testing.assert_allclose(member * m1, member * m2, atol=1e-12)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [(["propensity"], True), (["regression"], True), (["propensity", "regression"], False)],
)
def test_either_nuisance_may_be_wrong_but_not_both(wrong, right):
    truth = [confounded(400_000, 1, group, 0)["C"].mean() for group in (0, 1)]
    learner = dict.fromkeys(wrong, DummyRegressor())
    found = eh.audit(confounded(30_000), **ROLES, learner=learner)
    risks = {it.group: it.estimate for it in found.risks if it.error == "false_positive"}
    errors = np.abs([risks[str(group)] - truth[group] for group in (0, 1)])
    assert (errors.max() < 0.015) if right else (errors.max() > 0.08)


def test_the_variance_needs_the_learned_propensity():
    """With a constant one the estimate is right, and its standard error far too small."""
    gaps = [eh.audit(confounded(1500, seed, strength=1.5), **ROLES).gaps[0] for seed in range(25)]
    constant = {"propensity": DummyRegressor()}
    naive = eh.audit(confounded(1500, strength=1.5), **ROLES, learner=constant).gaps[0]
    typical = np.median([gap.standard_error for gap in gaps])
    assert typical == pytest.approx(np.std([gap.estimate for gap in gaps]), rel=0.35)
    assert typical > 1.15 * naive.standard_error


def test_the_hajek_scaling_is_clipped(monkeypatch):
    monkeypatch.setattr(weights, "HAJEK_RANGE", (2.0, 2.0))
    problem = Problem.of(AuditSpec.of(confounded(500), ROLES))
    study = problem.study_for(plan := problem.plan())
    estimator = solve(study, plan, problem.target(study), 0.95).fits[0].estimators[0]
    assert {it for scaling in estimator.weights.scalings for it in scaling.flat} == {2.0}


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"population": "comparable"}])
def test_learned_influence_values_give_the_standard_error(design):
    table = confounded(4000).with_columns(w=1 + pl.col("Z").abs())
    found = eh.audit(table.with_columns(table["C"].scatter(7, None)), **ROLES, **design)
    influence = found.influence()
    values = influence["false_negative gap: 1 - 0"].to_numpy()
    assert 7 not in influence["row"]
    assert values.mean() == pytest.approx(0, abs=1e-10)
    assert values.std() / np.sqrt(3999) == pytest.approx(found.gaps[1].standard_error, rel=0.1)
