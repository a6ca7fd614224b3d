"""Inverse-propensity weights, which turn the table into the one that intervention would leave.

After k interventions, with D_j the indicator of the arm that the j-th sets, pi_j its propensity and
h the population's tilt,

    w_k = c_k h S_k (D_1 ... D_k) / (pi_1 ... pi_k)

S_k is 0 for those who lack positivity at or before k, and c_k is a Hajek scaling. Counted
propensities need neither trimming nor scaling: there S_k is 0 only in an empty cell, and c_k is 1.

Arrays have a column for each case, and one row until the group is set, then one for each group.
"""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide
from evenhand.estimate.batch import Batch
from evenhand.estimate.directions import Direction, find_directions
from evenhand.estimate.estimand import Estimand, Intervention, Tilt
from evenhand.estimate.measurement import Measurement
from evenhand.estimate.nuisances import Nuisances
from evenhand.estimate.positivity import Arm, Positivity, fit_positivity
from evenhand.learners.cells import Setting
from evenhand.learners.fitter import Probabilities
from evenhand.table.cases import GROUP, OUTCOME

LEAST_WEIGHT_CAP = 20
"""The formula of `weight_cap` trims half of a small group; 20 is the common 0.025 at even odds."""
HAJEK_RANGE = (0.2, 5.0)
"""A scaling beyond this means that a few people carry the arm, and would only magnify them."""

_ONE = np.ones((1, 1))


def weight_cap(people: Floats) -> Floats:
    """The most times its arm's mean for a weight: sqrt(n) ln(n) / 5 (Gruber and others 2022)."""
    return np.asarray(
        np.maximum(LEAST_WEIGHT_CAP, np.sqrt(people) * np.log(np.maximum(people, 1)) / 5)
    )


@dataclass(frozen=True, eq=False)
class Assignment:
    """How people come, of themselves, to be in the arms of one intervention."""

    intervention: Intervention
    earlier: "Assignment | None"
    groups: int
    outcome: int
    """The value that the outcome is set to, here or earlier."""
    measurement: Measurement
    model: Probabilities
    arm_size: Floats
    """The people who are in this arm and in every earlier one, shape (rows, 1)."""
    threshold: Floats
    """The cumulative propensity at or below which a case is trimmed, shape (rows, 1)."""
    positivity: Positivity | None
    """None where this and every earlier propensity is counted."""

    @property
    def setting(self) -> Setting:
        """What an earlier intervention has fixed, other than the group."""
        return {OUTCOME: self.outcome} if self.earlier and self.intervention.key == GROUP else {}

    def treated(self, batch: Batch, arms: Ints | None = None) -> Floats:
        """D_1 ... D_k, for every group or for some `arms`."""
        if self.intervention.key == GROUP:
            own = self.measurement.group(batch, self.groups, arms)
        else:
            own = self.measurement.outcome(batch, self.outcome)[None]
        return own * self.earlier.treated(batch, arms) if self.earlier else own

    def propensity(self, batch: Batch) -> Floats:
        """pi_k. That of the outcome is at each case's own group, which alone has any weight."""
        levels = batch.probabilities(self.model, self.setting)
        return levels[: self.groups] if self.intervention.key == GROUP else levels[[self.outcome]]

    def supported(self, batch: Batch) -> Bools:
        """Where the data bear out that pi_k is above 0."""
        if self.positivity is None:
            return self.propensity(batch) > 0
        return batch.shared(self, self.positivity.holds, batch.cases, self.propensity(batch))


def fit_assignment(
    nuisances: Nuisances, interventions: tuple[Intervention, ...], outcome: int
) -> Assignment:
    """That of the last of `interventions`."""
    sets_outcome = any(it.key == OUTCOME for it in interventions)
    key = (interventions, outcome if sets_outcome else None)
    return nuisances.cached(key, _fit_assignment, nuisances, interventions, outcome)


def _fit_assignment(
    nuisances: Nuisances, interventions: tuple[Intervention, ...], outcome: int
) -> Assignment:
    fitter, batch, last = nuisances.fitter, nuisances.training, interventions[-1]
    earlier = fit_assignment(nuisances, interventions[:-1], outcome) if interventions[1:] else None
    model = nuisances.propensity(last.key, last.history)
    bare = Assignment(
        last, earlier, nuisances.groups, outcome, nuisances.measurement, model, _ONE, _ONE, None
    )
    treated = bare.treated(batch)
    size = np.maximum(treated @ (fitter.cases.people * fitter.scale), 0)[:, None]
    if nuisances.measurement.proxies:
        # Where positivity fails, stand-ins are noise and not 0, which itself widens the interval.
        threshold = nuisances.mean(treated)[:, None] / LEAST_WEIGHT_CAP
        return replace(bare, arm_size=size, threshold=threshold)
    if model.counted and (earlier is None or earlier.positivity is None):
        return replace(bare, arm_size=size, threshold=0 * size)
    cap = weight_cap(size)
    positivity = fit_positivity(fitter, last.history, _arms(nuisances, bare, treated, cap))
    threshold = nuisances.mean(treated)[:, None] / cap
    return replace(bare, arm_size=size, threshold=threshold, positivity=positivity)


def _arms(nuisances: Nuisances, assignment: Assignment, treated: Floats, cap: Floats) -> list[Arm]:
    batch, earlier, history = (
        nuisances.training,
        assignment.earlier,
        assignment.intervention.history,
    )
    at_risk = _nonnegative(earlier.treated(batch)) if earlier else _ONE
    propensity, at_risk, treated = np.broadcast_arrays(
        assignment.propensity(batch), at_risk, _nonnegative(treated)
    )

    def directions(rows: slice) -> list[Direction]:
        own, expected = treated[rows].sum(axis=0), (at_risk[rows] * propensity[rows]).sum(axis=0)
        return find_directions(nuisances.fitter, history, own, expected)

    # The arms of a model with two levels have the same residuals but for their sign.
    key, arms = (assignment.model, *assignment.setting.values()), []
    for row in range(len(treated)):
        if assignment.intervention.key == OUTCOME:
            found = nuisances.cached(key, directions, slice(None))
        else:
            own = min(row, len(assignment.model.levels) - 1)
            found = nuisances.cached((*key, "level", own), directions, slice(own, own + 1))
        arms.append(Arm(propensity[row], at_risk[row], treated[row], cap.item(row), found))
    return arms


def _nonnegative(stand_in: Floats) -> Floats:
    return np.maximum(stand_in, 0) if stand_in.min() < 0 else stand_in


@dataclass(frozen=True)
class Weights:
    """Where the cases stand after the k-th intervention."""

    weight: Floats
    """w_k. Before any intervention, each case's membership of the population."""
    propensity: Floats
    """pi_k."""
    cumulative: Floats
    """pi_1 ... pi_k."""
    supported: Bools
    """S_k."""
    retained: Floats
    """w_(k-1) S_k."""
    trimmed: Floats
    """w_(k-1) (1 - S_k): its mean is the share of the population that the k-th step loses."""


@dataclass(frozen=True, eq=False)
class InverseWeights:
    estimand: Estimand
    assignments: tuple[Assignment, ...] = ()
    scalings: tuple[Floats, ...] = ()
    """c_k, each of shape (rows, 1)."""

    def __call__(self, batch: Batch) -> list[Weights]:
        """For k = 0 up to the number of interventions."""
        return batch.cached(self, self._compute, batch)

    def _compute(self, batch: Batch) -> list[Weights]:
        tilt = batch.cached(self.estimand.population, self.estimand.population, batch)
        steps = [Weights(tilt.member, _ONE, _ONE, _ONE > 0, tilt.member, 0 * _ONE)]
        for assignment, scaling in zip(self.assignments, self.scalings, strict=True):
            steps.append(self._after(batch, steps[-1], assignment, scaling, tilt))
        return steps

    def _after(
        self, batch: Batch, last: Weights, assignment: Assignment, scaling: Floats, tilt: Tilt
    ) -> Weights:
        rows = self.estimand.rows
        propensity = rows(assignment.propensity(batch))
        cumulative = last.cumulative * propensity
        supported = (
            last.supported & rows(assignment.supported(batch)) & (rows(assignment.arm_size) > 0)
        )
        supported = supported & (cumulative > rows(assignment.threshold) * tilt.trimming_scale)
        treated = assignment.treated(batch, self.estimand.population.arms)
        numerator = treated * supported * (scaling * tilt.expected)
        retained = last.weight * supported
        weight = divide(numerator, cumulative, otherwise=0.0)
        return Weights(weight, propensity, cumulative, supported, retained, last.weight - retained)


def fit_weights(nuisances: Nuisances, estimand: Estimand) -> InverseWeights:
    """The weights depend on the estimand's interventions and population, not on its response."""
    outcome = estimand.outcome if estimand.sets_outcome else None
    key = (estimand.interventions, estimand.population, outcome)
    return nuisances.cached(key, _fit_weights, nuisances, estimand)


def _fit_weights(nuisances: Nuisances, estimand: Estimand) -> InverseWeights:
    """c_k makes the weights add up to the people whom they stand for: sum w_k = sum w_(k-1) S_k."""
    if not estimand.interventions:
        return InverseWeights(estimand)
    before = fit_weights(nuisances, replace(estimand, interventions=estimand.interventions[:-1]))
    assignment = fit_assignment(nuisances, estimand.interventions, estimand.outcome)
    raw = InverseWeights(estimand, (*before.assignments, assignment), (*before.scalings, _ONE))
    if assignment.positivity is None:
        return raw
    retained = weight = np.zeros(1)
    for run, batch in nuisances.parts(estimand.population.arms):
        last, case_weight = raw(batch.afresh())[-1], nuisances.fitter.weight[run]
        retained, weight = (
            retained + last.retained @ case_weight,
            weight + last.weight @ case_weight,
        )
    scaling = divide(retained, weight, otherwise=1.0)
    return replace(raw, scalings=(*before.scalings, scaling.clip(*HAJEK_RANGE)[:, None]))
