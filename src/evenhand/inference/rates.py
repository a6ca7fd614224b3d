"""One probability for each group, and intervals for it, its differences and its ratios.

A rate has Wilson's interval at its effective sample size. Differences and ratios recover their
limits from those (MOVER: Zou and Donner 2008; Donner and Zou 2012), so they hold at zero events.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.inference.influence import Estimate

MOST_SLACK_FOR_A_POINT = 0.5 - 1e-9


def smoothed(rate: Floats, size: Floats) -> Floats:
    """(k + 2) / (n + 4): the rate at which a variance is taken, so that no cell has none."""
    return rate + (2 - 4 * rate) / (size + 4)


def quantile(level: float, freedom: Floats) -> Floats:
    """The multiple of a standard error that covers `level`, two-sided."""
    if np.isinf(freedom).all():
        return np.full(freedom.shape, NormalDist().inv_cdf((1 + level) / 2))
    from scipy.special import stdtrit

    return np.where(freedom >= 1, stdtrit(np.clip(freedom, 1, 1e9), (1 + level) / 2), 1e9)


@dataclass(frozen=True)
class Rates:
    """What is known of each rate. It lies between `lower` and `upper`, sampling error apart."""

    point: Floats
    """NaN where there is no single estimate."""
    lower: Floats
    upper: Floats
    covariance: Floats
    """Of `lower` followed by `upper`."""
    size: Floats
    """The effective number of people; infinite for an exact rate."""
    freedom: Floats

    @staticmethod
    def of(
        point: Estimate | None,
        size: Floats | float = np.inf,
        freedom: Floats | float = np.inf,
        *,
        ends: tuple[Estimate, Estimate] | None = None,
        thinness: Floats | float = 0.0,
    ) -> "Rates":
        """Rates from a point estimate, from bounds (`ends`) or from both.

        `thinness` is variance that cells with few events hide from the influence values.
        """
        if ends is None:
            assert point is not None
            ends = point, point
        count = len(ends[0].value)
        size, freedom = np.broadcast_to(size, count), np.broadcast_to(freedom, count)
        both = Estimate.stack(list(ends))
        known = np.tile((size > 0) & ~np.isnan(ends[0].value + ends[1].value), 2)
        values = np.where(known, np.clip(both.value, 0, 1), np.repeat([0.0, 1.0], count))
        sizes = _twice(size)
        middle = smoothed(values, sizes)
        unseen = divide(middle * (1 - middle) - values * (1 - values), sizes, otherwise=0.0)
        few_clusters = np.sqrt(1 + 1 / np.maximum(_twice(freedom), 1)) * known
        covariance = both.covariance() * np.outer(few_clusters, few_clusters)
        covariance += np.diag(np.maximum(unseen, _twice(np.broadcast_to(thinness, count))))
        lower, upper = np.minimum(values[:count], values[count:]), values[count:]
        estimate = np.nan if point is None else np.clip(point.value, lower, upper)
        estimate = np.where(upper - lower < MOST_SLACK_FOR_A_POINT, estimate, np.nan)
        return Rates(estimate, lower, upper, covariance, size, freedom)

    @staticmethod
    def unknown(count: int) -> "Rates":
        return Rates.of(Estimate.exact(np.full(count, np.nan)), size=0.0)

    @staticmethod
    def stack(parts: Sequence["Rates"]) -> "Rates":
        """With a leading axis for the parts, which the limits keep."""
        return Rates(
            *(np.array([getattr(part, it.name) for part in parts]) for it in fields(Rates))
        )

    def complement(self) -> "Rates":
        turned = np.arange(-len(self.point), len(self.point))
        swapped = self.covariance[..., turned[:, None], turned]
        return Rates(
            1 - self.point, 1 - self.upper, 1 - self.lower, swapped, self.size, self.freedom
        )

    def without_points(self, where: Bools) -> "Rates":
        return replace(self, point=np.where(where, np.nan, self.point))

    def with_more_people(self, factor: float | Floats) -> "Rates":
        """Several factors give a leading axis, which the limits keep."""
        column = np.asarray(factor)[..., None]
        return replace(
            self,
            covariance=self.covariance / column[..., None],
            size=self.size * column,
            freedom=(self.freedom + 1) * column - 1,
        )

    def limits(self, level: float) -> "Limits":
        if level not in self._limits:
            self._limits[level] = self._find_limits(level)
        return self._limits[level]

    @cached_property
    def _limits(self) -> dict[float, "Limits"]:
        return {}

    def _find_limits(self, level: float) -> "Limits":
        count = self.point.shape[-1]
        rate = np.concatenate([self.lower, self.upper], axis=-1)
        variance = np.maximum(self.covariance.diagonal(axis1=-2, axis2=-1), 0)
        middle = smoothed(rate, _twice(self.size))
        # Wilson's z squared over n, with n the number of coin tosses that has this variance.
        spread = _twice(quantile(level, self.freedom)) ** 2 * divide(
            variance, middle * (1 - middle), otherwise=0.0
        )
        centre = (rate + spread / 2) / (1 + spread)
        half = np.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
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


def _twice(values: Floats) -> Floats:
    """Once for `lower` and once for `upper`."""
    return np.concatenate([values, values], axis=-1)


@dataclass(frozen=True)
class Limits:
    """Confidence limits at one level. A pair's upper limit is the lower one, turned round."""

    lower: Floats
    upper: Floats
    low: Floats
    high: Floats
    correlation: Floats
    """Of each group's `lower` with each group's `upper`."""

    def complement(self) -> "Limits":
        return Limits(
            1 - self.upper, 1 - self.lower, 1 - self.high, 1 - self.low, self.correlation.mT
        )

    @cached_property
    def least_difference(self) -> Floats:
        """At [a, b], the lower limit of a's rate minus b's."""
        first, second, down, up = self._by_pair
        variance = np.maximum(down**2 + up**2 - 2 * self.correlation * down * up, 0)
        return np.maximum(first - second - np.sqrt(variance), -1.0)

    @cached_property
    def least_ratio(self) -> Floats:
        """At [a, b], the lower limit of a's rate over b's."""
        first, second, down, up = self._by_pair
        top, bottom = first**2 - down**2, second**2 - up**2
        cross = first * second - self.correlation * down * up
        root = cross + np.sqrt(np.maximum(cross**2 - top * bottom, 0))
        return np.where(top > 0, divide(top, root, otherwise=np.inf), 0.0)

    @cached_property
    def _by_pair(self) -> tuple[Floats, Floats, Floats, Floats]:
        """At [a, b]: a's lower end, b's upper end, how far a's may fall and b's may rise."""
        first, second = self.lower[..., None], self.upper[..., None, :]
        return first, second, first - self.low[..., None], self.high[..., None, :] - second
