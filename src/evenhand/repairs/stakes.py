"""What hangs on the decision about each case: its part in a group's risk, and in the cost.

With the weights of a sequential adjustment (Robins 1986), a group's risk under any rule h is the
weighted mean of h, so one set of weights serves every rule.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import Estimand
from evenhand.estimate.measurement import Measurement
from evenhand.estimate.study import Study
from evenhand.estimate.weights import InverseWeights, fit_weights
from evenhand.graph.adjustment import Adjustment
from evenhand.inference.contrasts import Risks
from evenhand.schema.policy import Aim
from evenhand.table.cases import GROUP, OUTCOME, Cases

_CORRECTIONS = (0.25, 4.0)


@dataclass(frozen=True)
class Stakes:
    """Arrays have a row for the innocent and one for the guilty, and a column for each case."""

    cases: Cases
    groups: int
    exposure: Floats
    """The case's weight in its own group's risk."""
    people: Floats
    """Its weight as the outcome was recorded. All 0 where outcomes are not known."""

    @cached_property
    def group(self) -> Ints:
        return self.cases[GROUP].astype(np.int64)

    @property
    def has_outcome(self) -> bool:
        return bool(self.people.any())

    def by_group(self, rows: Floats) -> Floats:
        return np.array([np.bincount(self.group, row, self.groups) for row in rows])

    def chances(self, adverse: Bools) -> Floats:
        """Each group's chance of the adverse decision under each outcome."""
        return divide(self.by_group(self.exposure * adverse), self.by_group(self.exposure), 0.0)

    def gap(self, adverse: Bools, aim: Aim) -> float:
        return float(np.ptp(self.chances(adverse)[aim.outcomes], axis=1).max())

    def sizes(self, aim: Aim) -> Floats:
        """The effective number of people behind each group's risk."""
        exposure, cases = self.exposure[aim.outcomes], self.cases
        squares = self.by_group((exposure / cases.weight) ** 2 * cases.weight_squares)
        sizes: Floats = divide(self.by_group(exposure) ** 2, squares, 1.0).min(axis=0)
        return np.maximum(sizes, 1)

    def errors(self, adverse: Bools) -> Floats:
        """The shares of all people who suffer a false positive and a false negative."""
        wrong = np.array([self.people[0] @ adverse, self.people[1] @ ~adverse])
        return divide(wrong, self.people.sum())

    def cost(self, adverse: Bools, aim: Aim) -> float:
        return float(self.errors(adverse) @ [aim.false_positive_cost, aim.false_negative_cost])

    def calibrated(self, adverse: Bools, risks: Risks) -> "Stakes":
        """The stakes under which some decisions have the chances that the audit finds for them.

        Plain weights are noisier than the audit's doubly robust estimate, and leave out those
        without overlap. Nearby rules share these errors, so one correction serves them all.
        """
        plain, robust = self.chances(adverse), np.abs([[0], [1]] - risks.by_group.point)
        robust = np.where(np.isnan(robust), plain, robust)
        factors = divide([1 - robust, robust], [1 - plain, plain], 1.0).clip(*_CORRECTIONS)
        return replace(self, exposure=self.exposure * factors[1 * adverse, :, self.group].T)

    def aiming_at(self, adverse: Bools) -> "Stakes":
        """The stakes where an error is a departure from some decisions."""
        return replace(self, people=self.cases.weight * np.array([~adverse, adverse]))


@dataclass(frozen=True)
class Weigher:
    weightings: tuple[InverseWeights, ...]
    measurement: Measurement | None
    """None where the outcomes cannot be known."""
    groups: int

    @staticmethod
    def fit(study: Study, adjustment: Adjustment) -> "Weigher":
        known = OUTCOME in study.dataset.cases.columns and not study.outcomes_are_hidden
        weightings = tuple(
            fit_weights(study.nuisances, Estimand(study.interventions(adjustment), y))
            for y in (0, 1)
        )
        return Weigher(weightings, study.nuisances.measurement if known else None, study.groups)

    def __call__(self, batch: Batch) -> Stakes:
        """The stakes of those in the compared groups."""
        cases, groups = batch.cases, self.groups
        exposure = np.array([each(batch)[-1].weight.sum(axis=0) for each in self.weightings])
        people = np.zeros_like(exposure)
        if self.measurement:
            people = np.array([self.measurement.outcome(batch, y) for y in (0, 1)])
        exposure, people = exposure * cases.weight, people * cases.weight
        if (compared := cases[GROUP] < groups).all():
            return Stakes(cases, groups, exposure, people)
        return Stakes(cases.take(compared), groups, exposure[:, compared], people[:, compared])

    def without_overlap(self, batch: Batch) -> Floats:
        """By outcome and group, the share of the population whose risk the data cannot show."""
        weight = batch.cases.weight / batch.cases.weight.sum()
        lost = np.zeros((2, self.groups))
        for row, weighting in zip(lost, self.weightings, strict=True):
            for step in weighting(batch)[1:]:
                row += step.trimmed @ weight
        return lost
