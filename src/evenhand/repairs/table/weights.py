"""The weights that make a table's cases into a `RepairProblem`."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.errors import RepairError, listed
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import Estimand
from evenhand.estimate.measurement import Measurement
from evenhand.estimate.solution import Target
from evenhand.estimate.study import Study
from evenhand.estimate.weights import InverseWeights, fit_weights
from evenhand.graph.adjustment import Adjustment
from evenhand.inference.contrasts import Risks
from evenhand.repairs.problem import RepairProblem
from evenhand.schema.policy import Aim
from evenhand.table.cases import GROUP, OUTCOME, Cases

CALIBRATION_RANGE = (0.25, 4.0)
"""A convention. A factor beyond it comes of a risk near 0 or 1, and would distort other rules."""


@dataclass(frozen=True, kw_only=True)
class TableProblem(RepairProblem):
    cases: Cases
    """The units: the cases of the compared groups."""

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.cases.columns[GROUP].levels or ())[: self.groups]

    def share(self, values: Bools | Floats) -> float:
        """The weighted mean over people."""
        return float(divide(self.cases.weight @ values, self.cases.weight.sum()))

    def thinned(self, share: Floats) -> "TableProblem":
        """The problem of a share of each case's people."""
        kept = np.flatnonzero(share > 0)
        return replace(
            self,
            group=self.group[kept],
            risk_weight=(self.risk_weight * share).take(kept, axis=1),
            outcome_weight=(self.outcome_weight * share).take(kept, axis=1),
            cases=self.cases.thinned(share).take(kept),
        )

    def require_people_at_risk(self) -> None:
        empty = self.at_risk[self.aim.outcomes].min(axis=0) <= 0
        if empty.any():
            raise RepairError(
                f"Too few people in {listed(compress(self.labels, empty))} could suffer the error "
                "to fit a rule and check it. Name the other groups in `groups`."
            )

    def effective_sizes(self) -> Floats:
        """Kish's (sum w)^2 / sum w^2, the least over the outcomes aimed at. Shape (groups,)."""
        weight, cases = self.risk_weight[self.aim.outcomes], self.cases
        squares = self.by_group((weight / cases.weight) ** 2 * cases.weight_squares)
        sizes: Floats = divide(self.at_risk[self.aim.outcomes] ** 2, squares, 1.0).min(axis=0)
        return np.maximum(sizes, 1)

    def calibrated(self, adverse: Bools, risks: Risks) -> "TableProblem":
        """With weights under which the decisions `adverse` have their doubly robust `risks`.

        With r the weighted rate and r* the doubly robust one, w is multiplied by r* / r where the
        decision is adverse and by (1 - r*) / (1 - r) elsewhere. Weighting alone is noisier, and
        omits those without positivity. Nearby rules share these errors, so one correction serves.
        """
        weighted = self.adverse_rates(adverse)
        false_positive, false_negative = risks.by_group.point
        robust = np.array([false_positive, 1 - false_negative])
        robust = np.where(np.isnan(robust), weighted, robust)
        factors = divide([1 - robust, robust], [1 - weighted, weighted], 1.0)
        factor = factors.clip(*CALIBRATION_RANGE)[1 * adverse, :, self.group].T
        return replace(self, risk_weight=self.risk_weight * factor)

    def with_outcome(self, guilty: Bools) -> "TableProblem":
        """The same, with a stand-in for the outcome by which errors are counted."""
        return replace(self, outcome_weight=self.cases.weight * np.array([~guilty, guilty]))


@dataclass(frozen=True)
class WeightModel:
    """The fitted propensities behind w, and the measurement of the outcome behind v."""

    by_outcome: tuple[InverseWeights, ...]
    measurement: Measurement | None
    """None where the outcomes cannot be known."""
    groups: int

    @staticmethod
    def fit(study: Study, adjustment: Adjustment, target: Target) -> "WeightModel":
        known = OUTCOME in study.dataset.cases.columns and not study.outcomes_are_hidden
        interventions = study.interventions(adjustment)
        (population,) = target.populations(study, adjustment)
        by_outcome = tuple(
            fit_weights(study.nuisances, Estimand(interventions, y, population=population))
            for y in (0, 1)
        )
        return WeightModel(by_outcome, study.nuisances.measurement if known else None, study.groups)

    def problem(self, batch: Batch, aim: Aim) -> TableProblem:
        """A case has a weight in its own group's row only, so the sum over the rows is that."""
        cases = batch.cases
        w = np.array([each(batch)[-1].weight.sum(axis=0) for each in self.by_outcome])
        v = np.zeros_like(w)
        if self.measurement:
            v = np.array([self.measurement.outcome(batch, y) for y in (0, 1)])
        w, v = w * cases.weight, v * cases.weight
        if not (compared := cases[GROUP] < self.groups).all():
            cases, w, v = cases.take(compared), w[:, compared], v[:, compared]
        group = cases[GROUP].astype(np.int64)
        return TableProblem(
            aim=aim, groups=self.groups, group=group, risk_weight=w, outcome_weight=v, cases=cases
        )

    def trimmed_shares(self, batch: Batch) -> Floats:
        """The share of the population that lacks positivity, shape (2, groups)."""
        weight, shares = batch.cases.weight, np.zeros((2, self.groups))
        for row, weights in zip(shares, self.by_outcome, strict=True):
            population, *steps = weights(batch)
            for step in steps:
                row += (step.trimmed * weight).sum(axis=1) / (population.weight * weight).sum()
        return shares
