"""Inference on a family of K estimates with one covariance: joint bands, equality, contrasts."""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.inference.contrasts import DIFFERENCE
from evenhand.inference.covariance import correlation
from evenhand.inference.estimate import Estimate, critical_value, two_sided_p_value

DRAWS = 4_000
"""Gives the effective number of tests to about 1%, and so a critical value to 0.004."""
_REFINEMENTS = 3


def effective_tests(covariance: Floats, alpha: float) -> float:
    """The M in [1, K] at which Bonferroni's rule is exact for normal Z of this correlation.

        P(max |Z_k| > z) = M P(|Z_1| > z) = alpha

    Plain draws seldom reach so far into the tail. So each is drawn given that one Z_k, taken in
    turn, exceeds z. Then M = K E[1 / N], where N of them do (Owen, Maximov and Chertkov 2019).
    The search starts at M = K and falls, so it errs towards a wider band.
    """
    count, r = len(covariance), correlation(covariance)
    if np.count_nonzero(r) == count:
        return float(max(count, 1))
    from scipy.special import ndtri

    random, given = np.random.default_rng(0), np.arange(DRAWS) % count
    values, vectors = np.linalg.eigh(r)
    draws = random.standard_normal((DRAWS, count)) @ (vectors * np.sqrt(values.clip(0))).T
    rest = draws - draws[np.arange(DRAWS), given, None] * r[given]
    depth, tests = 1 - random.random(DRAWS), float(count)
    for _ in range(_REFINEMENTS):
        tail = alpha / tests / 2
        beyond = np.abs(rest - ndtri(tail * depth)[:, None] * r[given]) > -ndtri(tail)
        tests = max(count * float(np.mean(1 / np.maximum(beyond.sum(axis=1), 1))), 1.0)
    return tests


@dataclass(frozen=True)
class Differences:
    """Estimates that are no probabilities, with Student's intervals. All arrays have one shape."""

    point: Floats
    lower: Floats
    upper: Floats
    """The identified set."""
    variance: Floats
    degrees_of_freedom: Floats

    @staticmethod
    def of(by_pair: Estimate) -> "Differences":
        """Each pair's first risk less its second: shape (..., 2) to (...).

        A variance from few people is itself uncertain, so the degrees of freedom are at most
        Welch's (1947) for the two effective sizes.
        """
        n = np.clip(by_pair.effective_size, 1 + 1e-9, 1e12)
        welch = (1 / n).sum(axis=-1) ** 2 / (1 / (n**2 * (n - 1))).sum(axis=-1)
        return Differences(
            by_pair.point @ DIFFERENCE,
            by_pair.lower[..., 0] - by_pair.upper[..., 1],
            by_pair.upper[..., 0] - by_pair.lower[..., 1],
            by_pair.standard_error(DIFFERENCE) ** 2,
            np.minimum(by_pair.degrees_of_freedom.min(axis=-1), welch),
        )

    def __getitem__(self, index: object) -> "Differences":
        return Differences(*(it[index] for it in vars(self).values()))

    def times(self, factor: Floats | float) -> "Differences":
        lower, upper = np.sort([factor * self.lower, factor * self.upper], axis=0)
        variance = factor**2 * self.variance
        return Differences(factor * self.point, lower, upper, variance, self.degrees_of_freedom)

    def limits(self, level: float) -> tuple[Floats, Floats]:
        margin = critical_value(level, self.degrees_of_freedom) * np.sqrt(self.variance)
        return self.lower - margin, self.upper + margin

    def p_values(self, null: float = 0.0) -> Floats:
        """Two-sided, and 1 where the identified set holds the `null`."""
        distance = np.maximum(np.maximum(self.lower - null, null - self.upper), 0)
        t = np.where(distance > 0, divide(distance, np.sqrt(self.variance), np.inf), 0)
        return two_sided_p_value(t, self.degrees_of_freedom)


def equality_p_value(gaps: Differences, r: Floats) -> float:
    """Cochran's (1954) test that K >= 2 gaps are equal, given their correlation r, shape (K, K).

        Q = min over c of sum_k z_k(c)^2

    z_k(c) is the normal deviate with the p-value of gap k against c, which allows for its degrees
    of freedom and its identified set. Under equality Q is at most Z'PZ, with Z ~ N(0, r) and P the
    projection that removes the weighted mean. Its law is taken as the scaled chi-squared with the
    same two moments (Satterthwaite 1946), which is exact for independent gaps, and needs no inverse
    of r: that is singular where the clusters are fewer than the gaps.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import chdtrc, ndtri

    def q(common: float) -> float:
        return float((ndtri(np.maximum(gaps.p_values(common), 1e-300) / 2) ** 2).sum())

    # Heavy tails can give Q several dips, so a grid finds the deepest.
    grid = np.unique(np.quantile([gaps.lower, gaps.upper], np.linspace(0, 1, 21)))
    best = int(np.argmin([q(it) for it in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    least = min(q(grid[best]), minimize_scalar(q, bounds=bounds, method="bounded").fun)
    unit = gaps.variance**-0.5 / np.sqrt((1 / gaps.variance).sum())
    projected = r - np.outer(unit, unit @ r)
    mean, half_variance = np.trace(projected), (projected * projected.T).sum()
    if mean < 1e-9:
        return 1.0
    return float(chdtrc(mean**2 / half_variance, least * mean / half_variance))


def trend(gaps: Differences, r: Floats, places: Floats) -> Differences:
    """The least-squares slope c'd of the gaps d on their places x, with weights w = 1 / variance.

    c = w (x - mean x) / sum w (x - mean x)^2. Every array of the result has shape (1,).
    """
    weight = 1 / gaps.variance
    centred = places - np.average(places, weights=weight)
    terms = gaps.times(weight * centred / (weight @ centred**2))
    deviation = np.sign(centred) * np.sqrt(terms.variance)
    middle = (terms.lower + terms.upper) / 2
    sums = (np.where(np.isnan(terms.point), middle, terms.point), terms.lower, terms.upper)
    rest = deviation @ r @ deviation, gaps.degrees_of_freedom.min()
    return Differences(*np.array([*(it.sum() for it in sums), *rest])[:, None])
