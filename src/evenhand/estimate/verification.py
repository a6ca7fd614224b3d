"""Outcomes that are partly blank: weighting for who was verified (Robins, Rotnitzky, Zhao 1994)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, divide, indicator
from evenhand.estimate.batch import Batch
from evenhand.learners.cells import Cells
from evenhand.learners.fitter import Fitter, Regression
from evenhand.table.cases import DECISION, GROUP, OUTCOME
from evenhand.table.merging import merge

_RARER_THAN_USUAL = 20


@dataclass(frozen=True, eq=False)
class Verification:
    """Without regressions, an outcome counts only as it is recorded."""

    recorded: Regression | None = None
    guilty: Regression | None = None
    floor: Floats | None = None
    """For each decision, the chance of being verified below which nothing can be weighted."""
    cells: Cells | None = None
    verified: Floats | None = None
    """The effective number of people who were verified in each of the `cells`."""

    @staticmethod
    def fit(fits: Fitter, given: Sequence[str], learner: object) -> "Verification":
        outcome = fits.cases[OUTCOME]
        recorded = indicator(~np.isnan(outcome))
        decision = fits.cases[DECISION].astype(int)
        usual = divide(
            np.bincount(decision, fits.weight * recorded, 2), np.bincount(decision, fits.weight, 2)
        )
        floor = np.zeros(2) if fits.is_counted(given) else usual / _RARER_THAN_USUAL
        fitted = Verification(
            fits.mean(recorded, given, learner=learner),
            fits.mean(np.nan_to_num(outcome), given, factor=recorded, learner=learner),
            np.where(usual > 0, floor, 1.0),
        )
        cells, index = Cells.of(fits.cases, given if fits.is_counted(given) else (GROUP, DECISION))
        factor = fitted.factor(Batch(fits.cases))
        weight, squares = (
            np.bincount(index, amount * fits.scale, cells.count + 1)
            for amount in (fits.cases.weight * factor, fits.cases.weight_squares * factor**2)
        )
        return replace(fitted, cells=cells, verified=divide(weight**2, squares, otherwise=0.0))

    def unverifiable(self, batch: Batch) -> Bools:
        """The cases like whom nobody was verified."""
        if self.recorded is None or self.floor is None:
            return np.zeros(len(batch.cases), bool)
        never: Bools = (
            batch.predict(self.recorded)[0] <= self.floor[batch.cases[DECISION].astype(int)]
        )
        return never

    def factor(self, batch: Batch) -> Floats:
        """How many people of the table each person with a recorded outcome stands for."""
        recorded = indicator(~np.isnan(batch.cases[OUTCOME]))
        if self.recorded is None:
            return recorded
        return divide(
            recorded * ~self.unverifiable(batch), batch.predict(self.recorded)[0], otherwise=0.0
        )

    def indicator(self, batch: Batch, outcome: int) -> Floats:
        """1[Y = outcome], or where outcomes are blank its doubly robust stand-in."""
        seen = indicator(batch.cases[OUTCOME] == outcome)
        if self.guilty is None:
            return seen
        guilty = batch.predict(self.guilty)[0]
        expected = (guilty if outcome else 1 - guilty) * ~self.unverifiable(batch)
        stand_in: Floats = expected + self.factor(batch) * (seen - expected)
        return stand_in

    def cautious(self, batch: Batch) -> Batch:
        """Cases with the same totals, whose variance takes a cell's outcomes at (k + 2) / (n + 4).

        A few verified people stand for many, so an outcome that none of them had may be common.
        Each lends some of their squared weight to a weightless twin with the other outcome.
        """
        if self.cells is None or self.verified is None:
            return batch
        return batch.once(self, self._with_twins, batch, self.cells, self.verified)

    def _with_twins(self, batch: Batch, cells: Cells, verified: Floats) -> Batch:
        cases = batch.cases
        unverified = 1 - divide(1.0, self.factor(batch), otherwise=1.0)
        lent = unverified * 2 / (verified[cells.find(cases, [{}])[0]] + 4)
        other = replace(cases.columns[OUTCOME], values=1 - cases[OUTCOME])
        twins = replace(
            cases,
            columns={**cases.columns, OUTCOME: other},
            people=0 * lent,
            weight=0 * lent,
            weight_squares=cases.weight_squares * lent,
        )
        lenders = replace(cases, weight_squares=cases.weight_squares * (1 - lent))
        return Batch(merge([lenders, twins.take(lent > 0)]))


AS_RECORDED = Verification()
