"""The choice among the smooth model, boosted trees and a constant."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import evenhand as eh
from benchmarks.worlds import TUNING
from evenhand.learners import folds, stacking
from evenhand.learners.fitter import Fitter
from evenhand.learners.smooth.penalized import PenalizedLogistic
from evenhand.learners.smooth.terms import TermSearch
from evenhand.table.cases import DECISION, GROUP
from tests.support.cases import cases_of

COLUMNS = ["x0", "x1", "x2"]


def ruled(rule, rows, seed):
    x = np.random.default_rng(seed).random((3, rows))
    return cases_of(decision=rule(x), **dict(zip(COLUMNS, x, strict=True)))


def brier(regression, cases):
    return np.mean((regression(cases)[0] - cases[DECISION]) ** 2)


def boxes(x):
    """A noiseless rule, as a tree would give."""
    corners = np.random.default_rng(0).random((14, 3, 1)) * 0.7
    return ((x > corners) & (x < corners + 0.33)).all(axis=1).any(axis=0)


def test_trees_take_over_where_the_rule_is_a_tree():
    fitter = Fitter(ruled(boxes, 4000, 1))
    stack, fresh = (
        fitter.mean(fitter.cases[DECISION], COLUMNS),
        fitter.prepare(ruled(boxes, 8000, 2)),
    )
    assert brier(stack, fresh) < 0.75 * brier(stack.smooth, fresh)
    assert brier(stack, fitter.cases) == pytest.approx(brier(stack, fresh), rel=0.25)


def test_a_noisy_rough_pattern_is_fitted_at_its_full_size():
    """What a regression leaves of the pattern would confound a gap."""
    random = np.random.default_rng(0)
    fitter = Fitter(ruled(lambda x: random.random(6000) < 0.2 + 0.6 * boxes(x), 6000, 1))
    stack = fitter.mean(fitter.cases[DECISION], COLUMNS)
    fresh = fitter.prepare(ruled(boxes, 20_000, 2))
    additive = stack.additive(fresh)[0]
    pattern = 0.2 + 0.6 * fresh[DECISION] - additive

    def share_fitted(regression):
        return (regression(fresh)[0] - additive) @ pattern / (pattern @ pattern)

    assert share_fitted(replace(stack, stretch=0.0)) < 0.65
    assert share_fitted(stack) == pytest.approx(1, abs=0.25)


def test_a_propensity_is_less_noisy_than_a_regression_of_the_same_target():
    random = np.random.default_rng(0)
    columns = {f"x{place}": it for place, it in enumerate(random.normal(size=(30, 1000)))}
    truth = expit(columns["x0"])
    fitter = Fitter(cases_of(group=random.random(1000) < truth, **columns))
    propensity = fitter.probabilities(GROUP, list(columns))(fitter.cases, {})[1]
    regression = fitter.mean(fitter.cases[GROUP], list(columns))(fitter.cases)[0]
    assert np.var(propensity - truth) < 0.7 * np.var(regression - truth)


def test_a_case_of_several_people_is_fitted_as_its_people_are():
    x, adverse = np.linspace(-2, 2, 20).repeat(2), np.tile([False, True], 20)
    people = np.ceil(8 * expit(np.where(adverse, x, -x))).astype(int)
    fits = []
    for cases in (
        cases_of(decision=adverse, x=x).thinned(people),
        cases_of(decision=adverse.repeat(people), x=x.repeat(people)),
    ):
        fitter = Fitter(cases)
        fitted = fitter.mean(fitter.cases[DECISION], ["x"])(fitter.cases)[0]
        kinds = fitter.cases["x"] + 10 * fitter.cases[DECISION]
        fits.append(fitted[np.unique(kinds, return_index=True)[1]])
    assert fits[0] == pytest.approx(fits[1], abs=1e-3)


@pytest.mark.parametrize("name", ["curved effects", "60 categories"])
def test_an_ordinary_audit_never_pays_for_trees(name, monkeypatch):
    monkeypatch.setattr(stacking, "fit_trees", lambda *_, **__: pytest.fail("trees were tried"))
    table = TUNING[name].table(20_000, 1, 1.0)
    assert eh.audit(table, **TUNING[name].options(table)).verdict == "violated"


def test_the_smooth_model_does_not_diverge_on_noiseless_rules(monkeypatch):
    def rule(x):
        return ((x[0] > 0.7) & (x[1] < 0.6)) | (x[2] / (x[1] + 0.5) > 1.1) | (x[0] + x[2] < 0.3)

    monkeypatch.setattr(stacking, "_trial", lambda *_: 0)
    for seed in range(8):
        fitter = Fitter(ruled(rule, 3000, seed))
        smooth = fitter.mean(fitter.cases[DECISION], COLUMNS)
        assert brier(smooth, fitter.prepare(ruled(rule, 3000, 99))) < 0.02


def test_no_change_of_penalties_throws_a_noiseless_fit_far_uphill(monkeypatch):
    def watched(fit, *arguments):
        def loss():
            return np.sum(np.logaddexp(0, fit.logit) - fit.training.target * fit.logit)

        before, length = loss(), newton_step(fit, *arguments)
        rises.append((loss() - before) / len(fit.coefficients))
        return length

    newton_step, rises = PenalizedLogistic._newton_step, []
    monkeypatch.setattr(PenalizedLogistic, "_newton_step", watched)
    monkeypatch.setattr(stacking, "_trial", lambda *_: 0)
    for seed in range(6):
        x = np.random.default_rng(seed).lognormal(size=(3, 3000))
        adverse = ((x[0] > 2 * x[1]) & (x[2] > 0.6)) | ((x[2] > 3) & (x[0] < 1))
        fitter = Fitter(cases_of(decision=adverse, **dict(zip(COLUMNS, x, strict=True))))
        fitter.mean(fitter.cases[DECISION], COLUMNS)
    assert max(rises) < 2


def test_a_fit_that_loses_to_a_constant_is_not_used():
    random, constant = np.random.default_rng(0), []
    for seed in range(12):
        fitter = Fitter(ruled(lambda x: random.random(300) < 0.3, 300, seed))
        target = fitter.cases[DECISION]
        stack = fitter.mean(target, COLUMNS)
        assert brier(stack, fitter.cases) <= np.var(target) * (300 / 299) ** 2
        constant.append(np.ptp(stack(fitter.cases)) == 0)
    assert any(constant)


def test_related_targets_share_one_search(monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(3, 6000))
    signal = np.sin(2 * x[0]) + x[1] * x[2]
    fitter = Fitter(cases_of(signal=signal, **dict(zip(COLUMNS, x, strict=True))))
    score = fitter.cases["signal"] + random.logistic(size=6000)
    middle = fitter.mean((score > 0) * 1.0, COLUMNS)
    monkeypatch.setattr(TermSearch, "__init__", lambda *_: pytest.fail("searched again"))
    for cut in (-1.5, 2):
        fitted = fitter.mean((score > cut) * 1.0, COLUMNS, like=[middle])(fitter.cases)[0]
        assert np.abs(fitted - expit(fitter.cases["signal"] - cut)).mean() < 0.025


def test_a_curve_and_a_product_are_found_among_many_columns():
    random = np.random.default_rng(0)
    columns = {f"x{place}": it for place, it in enumerate(random.normal(size=(150, 3000)))}
    truth = expit(columns["x140"] ** 2 - 1 + columns["x141"] * (1 + columns["x140"]))
    fitter = Fitter(cases_of(decision=random.random(3000) < truth, **columns))
    fitted = fitter.mean(fitter.cases[DECISION], list(columns))(fitter.cases)[0]
    assert np.abs(fitted - truth).mean() < 0.09


def test_other_folds_give_the_same_gap_on_a_small_table(monkeypatch):
    world, gaps = TUNING["20 noise columns"], []
    table = world.table(600, 1, 0.5)
    for stream in range(3):
        monkeypatch.setattr(folds, "_STREAM", stream)
        gaps.append(eh.audit(table, **world.options(table)).gaps[0])
    assert np.ptp([gap.estimate for gap in gaps]) < 0.1 * gaps[0].standard_error
