"""The labels and weights under which an estimator learns a rule with smaller gaps.

A rule h has the gaps E[d_a h], where d_a is the audit's weight for group a less the reference's.
With g_a(x) = E[d_a | x] and p(x) = P(Y=1 | x), the least costly blind rule at threshold t flags

    p(x) - t - sum_a lambda_a g_a(x) >= 0

(Menon and Williamson 2018). An estimator learns it from the labels u > 0 and the weights |u|, where
u is that expression with the outcome in place of p (Agarwal and others 2018). Those reductions take
the row's own d and search for lambda by refitting. Here g is fitted once, which takes out the noise
of d, and lambda is solved for on the present model's scores, which takes no fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Bools, Floats, indicator, one_thread
from evenhand.estimate.sieve import MOST_LEVELS, ridge, sieve
from evenhand.learners.logistic import logistic
from evenhand.repairs.retraining.sample import Sample
from evenhand.table.cases import Column

SMOOTHING = 0.1
"""The rule's step is smoothed over this many standard deviations of the score, for the solver."""
LARGEST_SHIFT = 3.0
"""Of lambda g, in standard deviations. Past 1 it already outweighs any probability."""


@dataclass(frozen=True)
class Reweighting:
    sample: Sample
    tilt: Floats
    """g, standardized, shape (groups - 1, rows). With diagnostic evidence, among those at risk."""
    probability: Floats
    """p, from the blind model, for the held-out rows."""
    cut: float
    """t, on the scale of `probability`."""
    carried: Floats
    """Roughly what each feature carries of each gap, shape (groups - 1, features)."""

    @staticmethod
    def fit(sample: Sample, probability: Floats, cut: float, decided: Bools) -> "Reweighting":
        """`decided` are the blind model's decisions, which like `probability` are held out."""
        weight, columns = sample.fitting * sample.at_risk(sample.outcome), sample.features.coded()
        basis = sieve(columns, int(np.count_nonzero(weight)))[0]
        with one_thread():
            intercepts, slopes = ridge(basis, sample.contrasts, weight)
            tilt = intercepts + slopes @ basis
            carried = _carried(sample, columns, decided)
        tilt /= np.maximum(tilt.std(axis=1, keepdims=True), 1e-12)
        return Reweighting(sample, tilt, probability, cut, carried)

    def training(self, change: Floats) -> tuple[Bools, Floats]:
        """Labels, and factors on the weights, that should change the gaps by so much.

        The factors are 1 at lambda = 0, so that the scores keep their scale and t its meaning.
        """
        *multipliers, move = self._solve(change)
        outcome, t = self.sample.outcome, self.cut
        u = outcome - t - move - np.array(multipliers) @ self.tilt * self.sample.at_risk(outcome)
        return u > 0, np.abs(u) / np.where(u > 0, 1 - t, t)

    def _solve(self, change: Floats) -> Floats:
        """lambda, and then the move of t that keeps the adverse rate."""
        from scipy.optimize import least_squares

        sample, p = self.sample, self.probability
        held = sample.held_out > 0
        share = sample.held_out[held] / sample.held_out.sum()
        ones = np.ones((1, len(p)))
        moves = np.vstack([self.tilt[:, held] * sample.at_risk(p), ones])
        means = np.vstack([sample.contrasts[:, held], ones]) * share
        width = SMOOTHING * max(p.std(), 1e-3)

        def rule(solution: Floats) -> Floats:
            return logistic((p - self.cut - solution @ moves) / width)

        def gradient(solution: Floats) -> Floats:
            h = rule(solution)
            return np.asarray(-(means * h * (1 - h) / width) @ moves.T)

        start = np.zeros(len(moves))
        wanted = means @ rule(start) + np.append(change, 0)

        def excess(solution: Floats) -> Floats:
            return np.asarray(means @ rule(solution) - wanted)

        found = least_squares(
            excess,
            start,
            gradient,
            bounds=(-LARGEST_SHIFT, LARGEST_SHIFT),
            x_scale=width,
            xtol=1e-3,
            max_nfev=40,
        )
        return np.asarray(found.x)


def _carried(sample: Sample, columns: Sequence[Column], decided: Bools) -> Floats:
    """The Shapley shares of an additive fit to the decisions, which take no call of the model."""
    held, weight = sample.held_out > 0, sample.cases.weight
    basis, owner = sieve([_stepwise(it) for it in columns], int(held.sum()))
    effects = ridge(basis[:, held], indicator(decided)[None], sample.held_out[held])[1]
    shifts = (sample.contrasts * weight) @ basis.T / weight.sum()
    return np.asarray((shifts * effects) @ (owner[:, None] == np.arange(len(columns))))


def _stepwise(column: Column) -> Column:
    """A number with few values, as labels: knots at quantiles would miss a step in its tail."""
    values, codes = np.unique(column.values, return_inverse=True)
    if column.levels or len(values) > MOST_LEVELS:
        return column
    return replace(column, values=codes.astype(np.float64), levels=tuple(map(str, values)))
