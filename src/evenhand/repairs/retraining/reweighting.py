"""The labels and weights under which an estimator learns a rule with smaller gaps.

A rule h has the gaps E[d_a h], where d_a is the audit's weight for group a less the reference's.
With g_a(x) = E[d_a | x] and p(x) = P(Y=1 | x), the least costly blind rule at threshold t flags

    p(x) - t - sum_a lambda_a g_a(x) >= 0

(Menon and Williamson 2018). An estimator learns it from the labels u > 0 and the weights |u|, where
u is that expression with the outcome in place of p (Agarwal and others 2018). Those reductions take
the row's own d and search for lambda by refitting. Here g is fitted once, which takes out the noise
of d, and lambda is solved for on the present model's scores, which takes no fit.
"""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, divide, one_thread
from evenhand.estimate.sieve import ridge, sieve
from evenhand.learners.logistic import logistic
from evenhand.repairs.retraining.sample import Sample
from evenhand.repairs.table.net_effects import CLEAR_BEYOND
from evenhand.repairs.table.sweep import GAP_THAT_HALVES

SMOOTHING = 0.1
"""The solver needs a gradient, so the rule's step is smoothed over this many standard deviations of
p. The refits correct for it."""
STEPS = 64
"""Of the way from one rule to the next. Six bisections find where the rule turns round."""


@dataclass(frozen=True)
class Tilt:
    """A rule of the family above, and what it would do to the held-out rows."""

    multipliers: Floats
    """lambda, shape (groups - 1,)."""
    move: float
    """Of t, to keep the adverse rate."""
    gaps: Floats
    """E[g h]."""
    rate: float
    saving: float
    """cov(h, p): what it saves on a coin that is adverse as often."""


@dataclass(frozen=True)
class Reweighting:
    sample: Sample
    cut: float
    """t, on the scale of p."""
    directions: Floats
    """E[d | x] among those at risk, shape (groups - 1, rows)."""
    g: Floats
    """For the held-out rows, like the next two."""
    p: Floats
    share: Floats

    @staticmethod
    def fit(sample: Sample, p: Floats, cut: float) -> "Reweighting":
        weight, held = sample.fitting * sample.at_risk(sample.outcome), sample.share > 0
        basis = sieve(sample.features.coded(), int(np.count_nonzero(weight)))[0]
        with one_thread():
            intercepts, slopes = ridge(basis, sample.contrasts, weight)
            directions = _confirmed(intercepts + slopes @ basis, sample)
        g, share = directions[:, held] * sample.at_risk(p), sample.held_out[held]
        return Reweighting(sample, cut, directions, g, p, share / share.sum())

    @cached_property
    def untilted(self) -> Tilt:
        return self._tilt(np.zeros(len(self.g)), 0.0)

    def training(self, tilt: Tilt) -> tuple[Bools, Floats]:
        """Labels, and factors on the weights, that teach a rule.

        The factors are 1 at lambda = 0, so that the scores keep their scale and t its meaning.
        """
        outcome, t = self.sample.outcome, self.cut
        shift = tilt.multipliers @ self.directions * self.sample.at_risk(outcome)
        u = outcome - t - tilt.move - shift
        return u > 0, np.abs(u) / np.where(u > 0, 1 - t, t)

    def solve(self, last: Tilt, gaps: Floats, gain: float, aim: float, reach: float) -> Tilt:
        """The next rule to teach, given the `gaps` of the model that was taught the `last`.

        A model is expected to have the gaps gaps + gain (E[g h] - last.gaps). The way leads to the
        cheapest rule for which these lie within `aim` of each other, but ends where the rule would
        be no better than a coin. The next rule is a share `reach` of that way along.
        """

        def along(share: float) -> Tilt:
            between = last.multipliers + share * (multipliers - last.multipliers)
            return self._tilt(between, last.move + share * (move - last.move))

        with one_thread():
            multipliers, move = self._cheapest(gaps / gain - last.gaps, aim / gain)
            end = bisect(range(1, STEPS + 1), False, key=lambda it: along(it / STEPS).saving <= 0)
            return along(reach * end / STEPS)

    def _cheapest(self, offsets: Floats, aim: float) -> tuple[Floats, float]:
        """At the untilted rate r, with E[g h] + offsets within `aim` over all pairs of groups.

        The dual is convex. With mu >= 0 for each ordered pair, lambda_a = sum_b (mu_ab - mu_ba),
        m the move and w the smoothing width, minimize

            w E softplus((p - t - m - lambda g) / w) + m r + aim sum mu - lambda offsets

        mu is the price paid for a gap. As in a repair, a point is worth half of the rule's saving,
        cov(h, p), at most. So a gap that cannot be closed is left open.
        """
        from scipy.optimize import minimize

        groups, width = len(offsets) + 1, self._width
        rate, saving = self.untilted.rate, self.untilted.saving
        # In these units each unknown moves the rule by about the smoothing width.
        unit = width / max(float(self.g.std()), 1e-9)
        most = max(saving, 0) / (2 * GAP_THAT_HALVES) / unit

        def parts(unknowns: Floats) -> tuple[Floats, float]:
            mu = unit * unknowns[:-1].reshape(groups, groups)
            return (mu.sum(axis=1) - mu.sum(axis=0))[:-1], width * unknowns[-1]

        def dual(unknowns: Floats) -> tuple[float, Floats]:
            multipliers, move = parts(unknowns)
            margin = self._margin(multipliers, move)
            h = logistic(margin)
            softplus = np.maximum(margin, 0) - np.log(np.maximum(h, 1 - h))
            value = width * self.share @ softplus + move * rate - multipliers @ offsets
            risks = np.append(self.g @ (self.share * h) + offsets, 0)
            slack = unit * (aim - risks[:, None] + risks)
            gradient = np.append(slack, width * (rate - self.share @ h))
            return (value + aim * unit * unknowns[:-1].sum()) / width, gradient / width

        bounds = [(0, most)] * groups**2 + [(-np.inf, np.inf)]
        settings = {"jac": True, "bounds": bounds, "options": {"maxfun": 100, "gtol": 1e-4}}
        found = minimize(dual, np.zeros(len(bounds)), method="L-BFGS-B", **settings)  # type: ignore[call-overload]
        return parts(found.x)

    @cached_property
    def _width(self) -> float:
        return SMOOTHING * max(float(self.p.std()), 1e-3)

    def _margin(self, multipliers: Floats, move: float) -> Floats:
        return np.asarray((self.p - (self.cut + move) - multipliers @ self.g) / self._width)

    def _tilt(self, multipliers: Floats, move: float) -> Tilt:
        flagged = self.share * logistic(self._margin(multipliers, move))
        saving = float(flagged @ (self.p - self.share @ self.p))
        return Tilt(multipliers, move, self.g @ flagged, flagged.sum(), saving)


def _confirmed(directions: Floats, sample: Sample) -> Floats:
    """Their principal components that predict d on the held-out rows too, or else the likeliest.

    Where groups are alike, the fit tells them apart by noise. A tilt by that would close no gap,
    and would spoil the model.
    """
    axes, held = np.linalg.eigh(directions @ directions.T)[1].T, sample.share > 0
    products = (axes @ directions[:, held]) * (axes @ sample.contrasts[:, held])
    variance = products**2 @ (sample.cases.weight_squares * sample.share)[held]
    z = divide(products @ sample.held_out[held], np.sqrt(variance), 0.0)
    kept = axes[z >= min(CLEAR_BEYOND, z.max())]
    return np.asarray(kept.T @ (kept @ directions))
