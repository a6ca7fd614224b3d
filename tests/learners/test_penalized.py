"""The smooth learner's arithmetic, against a general optimizer."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from evenhand.learners.smooth.intercepts import variance_component_z
from evenhand.learners.smooth.penalized import PenalizedLogistic
from evenhand.learners.training import Training
from tests.support.cases import cases_of

ROWS, LABELS = 240, 20


def training_of(target, cluster=None):
    cases = cases_of(decision=target, cluster=cluster)
    return Training.of(cases, target * 1.0, cases.weight, cases.weight_squares, True)


def fitted(cluster=None):
    """A fit with random intercepts, and a function that refits it from scratch on some rows."""
    random = np.random.default_rng(0)
    x, label = random.normal(size=(3, ROWS)), random.integers(0, LABELS, ROWS)
    effect = random.normal(size=LABELS)[label]
    x[0] += effect
    target = random.random(ROWS) < expit(0.5 * x.sum(axis=0) + effect)
    fit = PenalizedLogistic(training_of(target, cluster))
    fit.add_blocks([row[None].astype(np.float32) for row in x])
    fit.add_intercepts({"label": np.arange(LABELS)}, label)
    for _ in range(3):
        fit.optimize()
    fit.optimize(tune_penalties=False)
    design = np.vstack([np.ones(ROWS), x, np.eye(LABELS)[:, label]])
    penalty = np.append(fit.penalties, [it.penalty for it in fit.intercepts] * LABELS)

    def refit(rows):
        def loss(b):
            logit = b @ design[:, rows]
            value = np.sum(np.logaddexp(0, logit) - target[rows] * logit) + penalty @ b**2 / 2
            return value, design[:, rows] @ (expit(logit) - target[rows]) + penalty * b

        return minimize(loss, np.zeros(len(design)), jac=True).x @ design

    return fit, refit


def test_the_fit_minimizes_the_penalized_loss():
    fit, refit = fitted()
    assert fit.logit == pytest.approx(refit(slice(None)), abs=1e-3)


@pytest.mark.parametrize(("size", "error"), [(1, 0.1), (4, 0.2)], ids=["people", "clusters"])
def test_one_step_is_near_a_refit_without_the_unit(size, error):
    unit = np.arange(ROWS) // size
    fit, refit = fitted(unit if size > 1 else None)
    exact = np.concatenate([(refit(unit != it) - fit.logit)[unit == it] for it in range(40)])
    miss = fit.held_out_shift()[: len(exact)] - exact
    assert np.linalg.norm(miss) < error * np.linalg.norm(exact)


@pytest.mark.parametrize("copies", [1, 5])
def test_the_grid_test_is_standard_normal_without_effects(copies):
    random, statistics = np.random.default_rng(0), []
    for _ in range(200):
        cell, target = (random.integers(0, high, 400).repeat(copies) for high in (80, 2))
        training = training_of(target, np.arange(400).repeat(copies) if copies > 1 else None)
        statistics.append(variance_component_z(cell, target - 0.5, training))
    assert (np.mean(statistics), np.std(statistics)) == pytest.approx((0, 1), abs=0.2)
