"""One answer that covers several, where the data cannot tell which assumption is right."""

from collections.abc import Iterable, Sequence

import numpy as np

from evenhand.arrays import Floats
from evenhand.inference.covariance import correlation, standard_deviations
from evenhand.inference.estimate import WIDEST_SET_WITH_A_POINT, Estimate


def hull(intervals: Iterable[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The shortest intervals that hold all of some others, each given as (low, high)."""
    lows, highs = zip(*intervals, strict=True)
    return np.min(lows, axis=0), np.max(highs, axis=0)


def largest_p_value(
    p_values: Iterable[Floats], intervals: Iterable[tuple[Floats, Floats]]
) -> Floats:
    """That of several readings of one difference, from the p-value and the interval of each.

    It is 1 where two are surely on opposite sides of 0, since the sign is then open.
    """
    lows, highs = zip(*intervals, strict=True)
    opposed = (np.max(lows, axis=0) > 0) & (np.min(highs, axis=0) < 0)
    return np.where(opposed, 1.0, np.max(list(p_values), axis=0))


def envelope(estimates: Sequence[Estimate], level: float) -> Estimate:
    """The set that holds each of some estimates of the same R probabilities; its point, their mean.

    Each end takes the variance of the estimate whose confidence limit reaches furthest that way.
    Two ends take the least correlation that they have in any, which widens a difference most.
    """
    if len(estimates) == 1:
        return estimates[0]
    every, rows = Estimate.stack(estimates), np.arange(estimates[0].point.shape[-1])
    limits = every.limits(level)
    furthest = np.array([limits.low.argmin(axis=0), limits.high.argmax(axis=0)])
    chosen = standard_deviations(every.covariance)[furthest.ravel(), np.arange(2 * len(rows))]
    lower, upper = every.lower.min(axis=0), every.upper.max(axis=0)
    return Estimate(
        np.where(upper - lower < WIDEST_SET_WITH_A_POINT, every.point.mean(axis=0), np.nan),
        lower,
        upper,
        correlation(every.covariance).min(axis=0) * np.outer(chosen, chosen),
        every.effective_size[furthest, rows].min(axis=0),
        every.degrees_of_freedom[furthest, rows].min(axis=0),
    )
