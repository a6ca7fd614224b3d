"""Estimates of probabilities: their identified sets, corrected covariance and confidence limits.

A probability has Wilson's (1927) interval at its effective sample size. Differences and ratios
recover their limits from those (MOVER: Zou and Donner 2008; Donner and Zou 2012), so that they
hold at zero events, where Wald's interval has no width.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide
from evenhand.inference.influence import Statistic

WIDEST_SET_WITH_A_POINT = 0.5 - 1e-9
"""A convention: where the data say nothing of half of the population, no point is reported."""


def plus_four(rate: Floats, size: Floats) -> Floats:
    """(k + 2) / (n + 4) for a rate k / n (Agresti and Coull 1998): never 0 or 1."""
    return rate + (2 - 4 * rate) / (size + 4)


def critical_value(level: float, degrees_of_freedom: Floats) -> Floats:
    """The two-sided quantile of Student's t. Under one degree of freedom nothing is known."""
    if np.isinf(degrees_of_freedom).all():
        return np.full(degrees_of_freedom.shape, NormalDist().inv_cdf((1 + level) / 2))
    from scipy.special import stdtrit

    quantile = stdtrit(np.clip(degrees_of_freedom, 1, 1e9), (1 + level) / 2)
    return np.where(degrees_of_freedom >= 1, quantile, 1e9)


def two_sided_p_value(t: Floats, degrees_of_freedom: Floats) -> Floats:
    """P(|T| > t) under Student's law, for t >= 0: the inverse of `critical_value`."""
    if np.isinf(degrees_of_freedom).all():
        return np.asarray(np.vectorize(math.erfc, otypes=[float])(t / math.sqrt(2)))
    from scipy.special import stdtr

    tails = 2 * stdtr(np.clip(degrees_of_freedom, 1, 1e9), -t)
    return np.where(degrees_of_freedom >= 1, tails, 1.0)


def bonferroni_level(level: float, tests: float) -> float:
    """The level of each of so many intervals, so that all of them hold together at `level`."""
    return level if tests == 1 else 1 - (1 - level) / tests


def corrected_covariance(
    sandwich: Floats, rate: Floats, size: Floats, degrees_of_freedom: Floats, thin_cells: Floats
) -> Floats:
    """The sandwich covariance of R rates, shape (R, R), with two small-sample corrections.

    Few clusters: each variance is multiplied by G / (G - 1), with G - 1 the degrees of freedom
    (Cameron and Miller 2015), and by 2 at most.

    Few events: a cell without events adds nothing to the sandwich. So each variance gains the
    larger of `thin_cells` and (p'(1 - p') - p(1 - p)) / n, with p' the `plus_four` rate.
    """
    few_clusters = np.sqrt(1 + 1 / np.maximum(degrees_of_freedom, 1))
    shrunk = plus_four(rate, size)
    few_events = divide(shrunk * (1 - shrunk) - rate * (1 - rate), size, otherwise=0.0)
    scaled = sandwich * (few_clusters * few_clusters[:, None])
    return np.asarray(scaled + np.diag(np.maximum(few_events, thin_cells)))


@dataclass(frozen=True)
class Estimate:
    """R probabilities, usually one for each group. Every array may have further leading axes."""

    point: Floats
    """Shape (R,). NaN where there is no single estimate."""
    lower: Floats
    upper: Floats
    """The identified set, shape (R,): where each lies, sampling error apart."""
    covariance: Floats
    """Of `lower` followed by `upper`, shape (2R, 2R), with its corrections."""
    effective_size: Floats
    """Shape (R,). Infinite for an exact probability, and 0 for one that rests on nobody."""
    degrees_of_freedom: Floats

    @staticmethod
    def of(
        point: Statistic,
        effective_size: Floats | float = np.inf,
        degrees_of_freedom: Floats | float = np.inf,
        *,
        identified_set: tuple[Statistic, Statistic] | None = None,
        thin_cells: Floats | float = 0.0,
    ) -> "Estimate":
        """`thin_cells` is the variance that cells with few events hide from the sandwich."""
        lowest, highest = identified_set or (point, point)
        count = len(point.value)
        size, freedom, thin = (
            np.full(count, it, np.float64)
            for it in (effective_size, degrees_of_freedom, thin_cells)
        )
        ends = Statistic.stack([lowest, highest])
        known = _for_both_ends((size > 0) & ~np.isnan(lowest.value + highest.value))
        values = np.where(known, ends.value.clip(0, 1), np.array([0.0, 1.0]).repeat(count))
        covariance = corrected_covariance(
            ends.covariance() * known * known[:, None],
            values,
            *map(_for_both_ends, (size, freedom, thin)),
        )
        lower, upper = np.minimum(values[:count], values[count:]), values[count:]
        inside = point.value.clip(lower, upper)
        inside = np.where(upper - lower < WIDEST_SET_WITH_A_POINT, inside, np.nan)
        return Estimate(inside, lower, upper, covariance, size, freedom)

    @staticmethod
    def unknown(count: int) -> "Estimate":
        return Estimate.of(Statistic.exact(np.full(count, np.nan)), effective_size=0.0)

    @staticmethod
    def stack(parts: Sequence["Estimate"], before_rows: bool = False) -> "Estimate":
        """With a new axis for the parts: the first, or the one just before that of the rows."""
        axis = parts[0].point.ndim - 1 if before_rows else 0
        arrays = ([getattr(part, it.name) for part in parts] for it in fields(Estimate))
        return Estimate(*(np.stack(each, axis) for each in arrays))

    def take(self, rows: Ints) -> "Estimate":
        """Some of the probabilities. Rows of shape (pairs, 2) give a leading axis for the pairs."""
        ends = np.concatenate([rows, rows + self.point.shape[-1]], axis=-1)
        return Estimate(
            self.point[..., rows],
            self.lower[..., rows],
            self.upper[..., rows],
            self.covariance[..., ends[..., None], ends[..., None, :]],
            self.effective_size[..., rows],
            self.degrees_of_freedom[..., rows],
        )

    def at(self, *index: slice | int | Bools) -> "Estimate":
        """Indexed along the leading axes."""
        return Estimate(*(getattr(self, it.name)[index] for it in fields(Estimate)))

    def complement(self) -> "Estimate":
        """1 - p, whose ends are those of p, swapped."""
        count = self.point.shape[-1]
        swapped = np.arange(-count, count)
        return replace(
            self,
            point=1 - self.point,
            lower=1 - self.upper,
            upper=1 - self.lower,
            covariance=self.covariance[..., swapped[:, None], swapped],
        )

    def without_points(self, where: Bools) -> "Estimate":
        return replace(self, point=np.where(where, np.nan, self.point))

    def with_more_people(self, factor: float | Floats) -> "Estimate":
        """The same values from a sample so many times as large. `factor` may add leading axes."""
        column = np.asarray(factor)[..., None]
        return replace(
            self,
            covariance=self.covariance / column[..., None],
            effective_size=self.effective_size * column,
            degrees_of_freedom=(self.degrees_of_freedom + 1) * column - 1,
        )

    def standard_error(self, contrast: Floats) -> Floats:
        """Of `contrast @ p`, with the mean of the two ends' covariances. `contrast` is (..., R)."""
        count = self.point.shape[-1]
        covariance = (
            self.covariance[..., :count, :count] + self.covariance[..., count:, count:]
        ) / 2
        variance = np.vecdot(contrast @ covariance, contrast)
        return np.asarray(np.sqrt(np.maximum(variance, 0)))

    def limits(self, level: float) -> "Limits":
        if level not in self._limits:
            self._limits[level] = self._wilson_limits(level)
        return self._limits[level]

    @cached_property
    def _limits(self) -> dict[float, "Limits"]:
        return {}

    def _wilson_limits(self, level: float) -> "Limits":
        """(p + c/2 -+ sqrt(c p (1 - p) + c^2/4)) / (1 + c), with c = t^2 / n.

        n = p'(1 - p') / variance is the binomial sample size that has this variance (Korn and
        Graubard 1998). The low limit is that of `lower`, and the high one that of `upper`.
        """
        count = self.point.shape[-1]
        rate = np.concatenate([self.lower, self.upper], axis=-1)
        variance = np.maximum(self.covariance.diagonal(axis1=-2, axis2=-1), 0)
        shrunk = plus_four(rate, _for_both_ends(self.effective_size))
        t = _for_both_ends(critical_value(level, self.degrees_of_freedom))
        c = t**2 * divide(variance, shrunk * (1 - shrunk), otherwise=0.0)
        centre = (rate + c / 2) / (1 + c)
        half = np.sqrt(c * rate * (1 - rate) + c**2 / 4) / (1 + c)
        deviation = np.sqrt(variance)
        correlation = divide(
            self.covariance[..., :count, count:],
            deviation[..., :count, None] * deviation[..., None, count:],
            otherwise=0.0,
        )
        return Limits(
            self.lower,
            self.upper,
            low=(centre - half)[..., :count].clip(0, self.lower),
            high=(centre + half)[..., count:].clip(self.upper, 1),
            correlation=correlation.clip(-1, 1),
        )


def _for_both_ends(values: Floats | Bools) -> Floats:
    return np.concatenate([values, values], axis=-1, dtype=np.float64)


@dataclass(frozen=True)
class Limits:
    """Confidence limits at one level. The upper limit of a - b is minus the lower one of b - a."""

    lower: Floats
    upper: Floats
    low: Floats
    high: Floats
    correlation: Floats
    """At [a, b], of a's `lower` with b's `upper`."""

    def complement(self) -> "Limits":
        return Limits(
            1 - self.upper, 1 - self.lower, 1 - self.high, 1 - self.low, self.correlation.mT
        )

    @cached_property
    def least_difference(self) -> Floats:
        """At [a, b], the lower limit of p_a - p_b:  p_a - p_b - sqrt(d^2 + u^2 - 2 rho d u).

        d is the distance from p_a down to its limit, and u that from p_b up to its own.
        """
        first, second, down, up = self._by_pair
        variance = np.maximum(down**2 + up**2 - 2 * self.correlation * down * up, 0)
        return np.maximum(first - second - np.sqrt(variance), -1.0)

    @cached_property
    def least_ratio(self) -> Floats:
        """At [a, b], the lower limit of p_a / p_b: the r at which that of p_a - r p_b is 0."""
        first, second, down, up = self._by_pair
        top, bottom = first**2 - down**2, second**2 - up**2
        cross = first * second - self.correlation * down * up
        root = cross + np.sqrt(np.maximum(cross**2 - top * bottom, 0))
        return np.where(top > 0, divide(top, root, otherwise=np.inf), 0.0)

    @cached_property
    def _by_pair(self) -> tuple[Floats, Floats, Floats, Floats]:
        first, second = self.lower[..., None], self.upper[..., None, :]
        return first, second, first - self.low[..., None], self.high[..., None, :] - second
