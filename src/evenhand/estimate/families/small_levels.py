"""Keep the rates of a few people from being read off the levels' risks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.inference.estimate import Estimate, plus_four

_ROUNDING = 1e-6


def disclosed(
    by_level: Sequence[Estimate], arms: Floats, people: Floats, least: int
) -> list[Estimate]:
    """The K levels' risks, with nothing known of those that rest on fewer than `least` people.

    `arms` has the people behind each risk, shape (K, rows), and `people` those of each level.

    A group's rate in the whole table, less its rates in the levels that are shown, is its rate in
    the rest. If that is again one of too few people, the fullest level's risk is rounded until the
    rest's could be anything. Withholding that level would cost far more.
    """
    few = arms < max(least, 1) - _ROUNDING
    rest, rest_of_table = (arms * few).sum(axis=0), people @ (few & (arms > _ROUNDING))
    fullest, rows = arms.argmax(axis=0), np.arange(arms.shape[1])
    # The whole table's recorded rate weights a level by its arm, and its risk by its people.
    step = np.maximum(
        divide(rest, arms[fullest, rows], otherwise=0.0),
        divide(rest_of_table, people[fullest], otherwise=0.0),
    )
    steps = np.zeros(arms.shape)
    steps[fullest, rows] = np.where(rest < least - _ROUNDING, 2 * step, 0)
    return [
        _rounded(*each) for each in zip(by_level, np.where(few, 1, steps.clip(0, 1)), strict=True)
    ]


def _rounded(estimate: Estimate, step: Floats) -> Estimate:
    """Each identified set widened to multiples of its step, and 0 to 1 at a step of 1."""
    if not step.any():
        return estimate
    kept, known = step == 0, step < 1
    lower = np.where(kept, estimate.lower, np.floor(divide(estimate.lower, step, 0.0)) * step)
    upper = np.where(kept, estimate.upper, (np.floor(divide(estimate.upper, step, 0.0)) + 1) * step)
    lower, upper = lower * known, np.minimum(upper, 1)
    point = np.where(kept, estimate.point, (lower + upper) / 2 + 0 * estimate.point)
    # A rate's variance would give the rate away, so it becomes that of the rounded one.
    ends = np.array([[lower, upper], [estimate.lower, estimate.upper]])
    new, old = plus_four(ends, estimate.effective_size).reshape(2, -1)
    scale = np.sqrt(divide(new * (1 - new), old * (1 - old), otherwise=1.0)) * np.tile(known, 2)
    return replace(
        estimate,
        point=np.where(step < 0.5, point, np.nan),
        lower=lower,
        upper=upper,
        covariance=estimate.covariance * np.outer(scale, scale),
        effective_size=estimate.effective_size * known,
    )
