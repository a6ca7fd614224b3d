"""The stand-ins for the indicators of the group and the outcome, as the estimators read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide, indicator, totals
from evenhand.estimate.batch import Batch
from evenhand.learners.cells import Cells
from evenhand.learners.fitter import Fitter, Regression
from evenhand.table.cases import DECISION, GROUP, OUTCOME
from evenhand.table.merging import merge

VERIFICATION_WEIGHT_CAP = 20
"""A verified person stands for at most this many times the usual number: the least cap of
`weights.weight_cap`."""


@dataclass(frozen=True, eq=False)
class Missingness:
    """Outcomes that are missing at random given W, every other column, the decision included."""

    propensity: Regression
    """pi(W) = P(Y is recorded | W)."""
    regression: Regression
    """mu(W) = E[Y | W, Y is recorded]."""
    threshold: Floats
    """For each decision, the propensity at or below which nobody can be weighted up."""
    cells: Cells
    verified: Floats
    """The effective number of people who were verified in each of the `cells`."""

    @staticmethod
    def fit(
        fitter: Fitter, given: Sequence[str], propensity_learner: object, regression_learner: object
    ) -> "Missingness":
        cases, counted = fitter.cases, fitter.is_counted(given)
        recorded, decision = indicator(~np.isnan(cases[OUTCOME])), cases[DECISION].astype(int)
        usual = divide(
            totals(decision, fitter.weight * recorded, 2), totals(decision, fitter.weight, 2)
        )
        cells, index = Cells.of(cases, given if counted else (GROUP, DECISION))
        fitted = Missingness(
            fitter.mean(recorded, given, learner=propensity_learner),
            fitter.mean(np.nan_to_num(cases[OUTCOME]), given, recorded, learner=regression_learner),
            np.where(usual > 0, 0.0 if counted else usual / VERIFICATION_WEIGHT_CAP, 1.0),
            cells,
            np.zeros(0),
        )
        inverse = fitted.inverse_weight(Batch(cases))
        weight, squares = (
            np.bincount(index, amount * fitter.scale, cells.count + 1)
            for amount in (cases.weight * inverse, cases.weight_squares * inverse**2)
        )
        return replace(fitted, verified=divide(weight**2, squares, otherwise=0.0))

    def unverifiable(self, batch: Batch) -> Bools:
        """Where positivity of verification fails: the cases like whom nobody was verified."""
        threshold = self.threshold[batch.cases[DECISION].astype(int)]
        return np.asarray(batch.predict(self.propensity)[0] <= threshold)

    def inverse_weight(self, batch: Batch) -> Floats:
        """R / pi(W), with R the indicator that the outcome is recorded; 0 where unverifiable."""
        usable = ~np.isnan(batch.cases[OUTCOME]) & ~self.unverifiable(batch)
        return divide(usable, batch.predict(self.propensity)[0], otherwise=0.0)

    def stand_in(self, batch: Batch, outcome: int) -> Floats:
        """mu + R / pi (1[Y=y] - mu), with mu that of y (Robins, Rotnitzky and Zhao 1994)."""
        guilty = batch.predict(self.regression)[0]
        mu = (guilty if outcome else 1 - guilty) * ~self.unverifiable(batch)
        return np.asarray(
            mu + self.inverse_weight(batch) * ((batch.cases[OUTCOME] == outcome) - mu)
        )

    def with_plus_four_variance(self, batch: Batch) -> Batch:
        """Cases with the same totals, whose variance takes a cell's outcomes at (k + 2) / (n + 4).

        A few verified people stand for many, so an outcome that none of them had may be common.
        Each moves the share (1 - pi) 2 / (n + 4) of their squared weight to a weightless copy with
        the other outcome.
        """
        cases = batch.cases
        unverified = 1 - divide(1.0, self.inverse_weight(batch), otherwise=1.0)
        moved = unverified * 2 / (self.verified[self.cells.find(cases, [{}])[0]] + 4)
        other = replace(cases.columns[OUTCOME], values=1 - cases[OUTCOME])
        copies = replace(
            cases,
            columns={**cases.columns, OUTCOME: other},
            people=0 * moved,
            weight=0 * moved,
            weight_squares=cases.weight_squares * moved,
        )
        originals = replace(cases, weight_squares=cases.weight_squares * (1 - moved))
        return Batch(merge([originals, copies.take(moved > 0)]))


@dataclass(frozen=True)
class Measurement:
    """The stand-ins. Without `missingness`, an outcome counts only as it is recorded."""

    missingness: Missingness | None = None
    proxies: tuple[str, ...] = ()
    """Where the group is not recorded, the key of each group's stand-in among the cases."""

    def group(self, batch: Batch, groups: int, arms: Ints | None = None) -> Floats:
        """For 1[A=a], with a row for each of the `groups`, or for the `arms` among them."""
        arms = np.arange(groups) if arms is None else arms
        if self.proxies:
            return np.array([batch.cases[self.proxies[arm]] for arm in arms])
        return indicator(batch.cases[GROUP] == arms[:, None])

    def outcome(self, batch: Batch, outcome: int) -> Floats:
        """For 1[Y=outcome], shape (cases,)."""
        if self.missingness is None:
            return indicator(batch.cases[OUTCOME] == outcome)
        return self.missingness.stand_in(batch, outcome)

    def fitting_weight(self, batch: Batch) -> Floats:
        """For a model that reads the outcome: how many people each recorded one stands for."""
        if self.missingness is None:
            return indicator(~np.isnan(batch.cases[OUTCOME]))
        return self.missingness.inverse_weight(batch)

    def unverifiable(self, batch: Batch) -> Bools:
        if self.missingness is None:
            return np.zeros(len(batch.cases), bool)
        return self.missingness.unverifiable(batch)

    def for_scoring(self, batch: Batch) -> Batch:
        """The cases whose scores are summed."""
        if self.missingness is None:
            return batch
        return batch.cached(self, self.missingness.with_plus_four_variance, batch)


AS_RECORDED = Measurement()
