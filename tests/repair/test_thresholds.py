"""The search for thresholds, against trying every combination of them."""

from itertools import product

import numpy as np
import pytest

from evenhand.repairs.applying import decisions
from evenhand.repairs.table.search import search
from evenhand.repairs.table.weights import TableProblem
from evenhand.schema.audit import ERRORS
from evenhand.spec.repair import RepairSpec
from evenhand.table import DECISION, GROUP, Cases, Column

AIMS = [ERRORS[:1], ERRORS[1:], ERRORS]


class Small:
    def __init__(self, seed, rows=90):
        random = np.random.default_rng(seed)
        self.group, self.guilty = np.arange(rows) % 3, np.arange(rows) // 3 % 2
        self.score = (3 * self.guilty + self.group + random.integers(0, 7, rows)) / 10
        self.weight, self.old = random.uniform(0.5, 2, rows), self.score >= 0.6

    def found(self, sign=1, *, errors, **aim):
        ones = np.ones(len(self.score))
        columns = {
            GROUP: Column(1.0 * self.group, ("a", "b", "c")),
            DECISION: Column(1.0 * self.old),
            "s": Column(sign * self.score),
        }
        cases, sides = Cases(columns, ones, ones, ones), np.array([1 - self.guilty, self.guilty])
        options = {"group": "g", "use_group": True, "score": "s", "decision": "old", **aim}
        options |= {"adverse": "high" if sign > 0 else "low", "false_negative_cost": 1.5}
        spec = RepairSpec.of(None, options | {"error": "both" if errors[1:] else errors[0]})
        problem = TableProblem(
            aim=spec.aim,
            groups=3,
            group=self.group,
            risk_weight=sides * self.weight,
            outcome_weight=1.0 * sides,
            cases=cases,
        )
        return decisions(search(spec, problem).within(spec.max_gap), cases)

    def every_rule(self):
        cuts = [[*np.unique(self.score[self.group == g]), np.inf] for g in range(3)]
        return self.score >= np.array(list(product(*cuts)))[:, self.group]

    def risks(self, adverse, errors):
        """By error and group, and then by rule."""

        def risk(guilty, group):
            weight = self.weight * (self.guilty == guilty) * (self.group == group)
            return (adverse != guilty) @ weight / weight.sum()

        return np.array([[risk(y, g) for g in range(3)] for y in map(ERRORS.index, errors)])

    def gap(self, adverse, errors):
        return np.ptp(self.risks(adverse, errors), axis=1).max(axis=0)

    def cost(self, adverse):
        return adverse @ (1 - self.guilty) + 1.5 * (~adverse @ self.guilty)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("errors", AIMS)
def test_the_rule_is_the_cheapest_within_the_gap(seed, errors):
    small = Small(seed)
    rules = small.every_rule()
    for max_gap, sign in product((0.02, 0.08, 0.15, 0.4), (1, -1)):
        found = small.found(sign, errors=errors, max_gap=max_gap)
        assert small.gap(found, errors) <= max_gap
        assert small.cost(found) == small.cost(rules)[small.gap(rules, errors) <= max_gap].min()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("errors", AIMS[:2])
def test_no_risk_is_raised(seed, errors):
    small = Small(seed)
    rules, ceiling = small.every_rule(), small.risks(small.old, errors) + 1e-12
    allowed = (small.risks(rules, errors) <= ceiling[..., None]).all(axis=(0, 1))
    found = small.found(errors=errors, max_gap=0.1, never_raise=True)
    assert small.cost(found) == small.cost(rules)[allowed & (small.gap(rules, errors) <= 0.1)].min()
    assert (small.risks(small.found(errors=errors, never_raise=True), errors) <= ceiling).all()


@pytest.mark.parametrize("seed", range(8))
def test_with_ties_no_rule_is_both_nearer_and_cheaper(seed):
    small, errors = Small(seed), ERRORS[:1]
    rules, found = small.every_rule(), small.found(errors=errors)
    nearer = small.gap(rules, errors) < small.gap(found, errors) - 1e-9
    assert not (nearer & (small.cost(rules) <= small.cost(found))).any()
    assert found.any()
    assert not found.all()


@pytest.mark.parametrize("errors", AIMS[:2])
def test_each_group_comes_nearest_to_a_target(errors):
    small = Small(0)
    misses = np.abs(small.risks(small.every_rule(), errors) - 0.3).min(axis=-1)
    found = small.found(errors=errors, target_risk=0.3)
    assert np.abs(small.risks(found, errors) - 0.3) == pytest.approx(misses)
