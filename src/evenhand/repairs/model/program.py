"""The decision table of least cost under equal risks, as a linear program.

The program is that of Hardt, Price and Srebro (2016), but on risks under intervention. With a
further unknown l_y, the lowest rate, the constraints are 0 <= r_h(a, y) - l_y <= max_gap.
"""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.errors import RepairError
from evenhand.repairs.problem import RepairProblem

MAX_SEARCH_NODES = 2_000
MAX_SEARCH_CELLS = 256
"""These bound the branch-and-bound search for a deterministic rule."""

_SCALE = 1e4
_SLACK = 1e-10
"""An exact audit allows a gap of 1e-9, and this is a tenth of it. HiGHS's absolute tolerance of
1e-6 on a constraint is no wider once the rows are multiplied by `_SCALE`."""


@dataclass(frozen=True, kw_only=True)
class ModelProblem(RepairProblem):
    """The units are the cells of the rule's inputs, and w adds up to 1 over them."""

    allowed: Bools
    """The cells in which the decision may be adverse."""

    def meets(self, rule: Floats) -> bool:
        return self.gap(rule) <= self.aim.max_gap + _SLACK

    def unconstrained(self) -> Floats:
        """The rule of least cost where the risks may differ."""
        if_adverse, if_favourable = self.error_costs
        return np.where((if_adverse < if_favourable) & self.allowed, 1.0, 0.0)

    def randomized(self) -> Floats:
        rule = self._solve(integral=False)[0]
        if rule is None:
            raise RepairError("The linear program has no accurate solution. Allow a small max_gap.")
        return rule

    def deterministic(self) -> tuple[Floats, bool]:
        """The best such rule that a bounded search finds, and whether it is surely the best."""
        searchable = len(self.allowed) <= MAX_SEARCH_CELLS
        found, proven = self._solve(integral=True) if searchable else (None, False)
        nobody, everybody = np.zeros(len(self.allowed)), self.allowed.astype(np.float64)
        rules = [rule for rule in (found, nobody, everybody) if rule is not None]
        return min(filter(self.meets, rules), key=self.cost), proven

    def _solve(self, integral: bool) -> tuple[Floats | None, bool]:
        from scipy.optimize import Bounds, LinearConstraint, milp

        _, groups, cells = self.risk_weight.shape
        extra = len(self.aim.outcomes)
        floors = -np.eye(extra).repeat(groups, axis=0)
        rows = np.hstack([np.concatenate(self.risk_weight[self.aim.outcomes]), floors])
        costs = (self.error_costs[0] - self.error_costs[1]) / (self.error_costs.sum() or 1)
        result = milp(
            _SCALE * np.append(costs, np.zeros(extra)),
            constraints=LinearConstraint(
                _SCALE * rows, 0, _SCALE * max(self.aim.max_gap - _SLACK, 0)
            ),
            integrality=np.append(np.full(cells, int(integral)), np.zeros(extra, dtype=int)),
            bounds=Bounds(0, np.append(self.allowed, np.ones(extra))),
            options={"node_limit": MAX_SEARCH_NODES, "mip_rel_gap": 0},
        )
        if result.x is None:
            return None, False
        rule = result.x[:cells].round(0 if integral else 14).clip(0, 1) + 0.0
        return (rule, result.status == 0) if self.meets(rule) else (None, False)
