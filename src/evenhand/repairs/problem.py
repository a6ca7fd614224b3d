"""The problem that every repair solves: least cost, subject to equal risks.

A rule h gives each unit i its probability of the adverse decision. A unit is a case of a table, or
a cell of a model's decision table. Both the cost and the risks are linear in h:

    r_h(a, y) = P(C=1 | do(a), do(y)) = sum_i w[y, a, i] h_i / sum_i w[y, a, i]
    cost(h)   = sum_i (c_FP v[0, i] h_i + c_FN v[1, i] (1 - h_i)) / sum v

    minimize cost(h)  subject to  max_a r_h(a, y) - min_a r_h(a, y) <= max_gap  for each y aimed at

In a table w is the inverse-propensity weight of a sequential adjustment (Robins 1986), and in a
model it is P(cell | do(a), do(y)). Neither depends on h, so one set of weights serves every rule.
r_h(a, 0) is the false-positive risk, and 1 - r_h(a, 1) the false-negative risk.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide
from evenhand.schema.policy import Aim


@dataclass(frozen=True, kw_only=True)
class RepairProblem:
    aim: Aim
    groups: int
    group: Ints
    """Whose risk each weight belongs to. Shape (units,) in a table, where a case counts in its own
    group only, and (groups, units) in a model, where a cell counts in all."""
    risk_weight: Floats
    """w, shape (2, *group.shape): under do(innocent), and then under do(guilty)."""
    outcome_weight: Floats
    """v, shape (2, units): the mass of the innocent and of the guilty. 0 if they are unknown."""

    @property
    def has_outcome(self) -> bool:
        return bool(self.outcome_weight.any())

    @property
    def error_costs(self) -> Floats:
        """c_FP v[0] and c_FN v[1]: each unit's cost if decided against, and if not."""
        return np.asarray(self.outcome_weight * np.array(self.aim.costs)[:, None])

    @cached_property
    def at_risk(self) -> Floats:
        """sum_i w, shape (2, groups)."""
        return self.by_group(self.risk_weight)

    def by_group(self, values: Floats) -> Floats:
        """Sums within each group: shape (k, *group.shape) to (k, groups)."""
        return np.array([np.bincount(self.group.ravel(), it.ravel(), self.groups) for it in values])

    def adverse_rates(self, rule: Bools | Floats) -> Floats:
        """r_h, shape (2, groups)."""
        return divide(self.by_group(self.risk_weight * rule), self.at_risk, 0.0)

    def gap(self, rule: Bools | Floats) -> float:
        """The widest difference between two groups, over the errors aimed at."""
        return float(np.ptp(self.adverse_rates(rule)[self.aim.outcomes], axis=1).max())

    def error_shares(self, rule: Bools | Floats) -> Floats:
        """P(C=1, Y=0) and P(C=0, Y=1). NaN where outcomes are unknown."""
        innocent, guilty = self.outcome_weight
        return divide([innocent @ rule, guilty @ (1 - rule)], self.outcome_weight.sum())

    def cost(self, rule: Bools | Floats) -> float:
        """The mean cost of errors for one person."""
        return float(self.error_shares(rule) @ self.aim.costs)
