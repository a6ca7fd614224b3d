"""Which groups are compared, and the risks of each pair side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide
from evenhand.condition import match_label
from evenhand.inference.estimate import Estimate, critical_value, two_sided_p_value
from evenhand.schema.audit import Standard

DIFFERENCE = np.array([1.0, -1.0])
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Comparisons:
    groups: tuple[str, ...]
    reference: int = 0
    all_pairs: bool = True
    """Otherwise each group is compared with the reference only."""
    mirrored: bool = False
    """Whether one error's risk is the complement of the other's, so that both are one test."""

    def distinct_errors(self, standard: Standard) -> int:
        """The number of tests that each pair takes."""
        return 1 if self.mirrored else len(standard.errors)

    @cached_property
    def others(self) -> list[int]:
        return [group for group in range(len(self.groups)) if group != self.reference]

    @cached_property
    def pairs(self) -> Ints:
        """Shape (pairs, 2). The first are those of each of `others` with the reference."""
        rest = combinations(self.others, 2) if self.all_pairs else ()
        return np.array([*((group, self.reference) for group in self.others), *rest])


def find_group(label: object, groups: Sequence[str]) -> int:
    return groups.index(match_label(label, groups))


def by_error(if_innocent: Estimate, if_guilty: Estimate) -> Estimate:
    """The risks of the two errors, on a leading axis, from P(adverse) under each outcome."""
    return Estimate.stack([if_innocent, if_guilty.complement()])


@dataclass(frozen=True)
class Risks:
    """The risks of both errors, group by group and pair by pair."""

    comparisons: Comparisons
    by_group: Estimate
    """Shape (errors, groups)."""
    by_pair: Estimate
    """Shape (errors, pairs, 2). Verdicts and gaps come from these."""

    @staticmethod
    def of(comparisons: Comparisons, by_population: Sequence[Estimate]) -> "Risks":
        """From one population's risks, shape (..., groups), or each pair's own, shape (..., 2).

        Where each pair has its own, a group's risk is that in its first pair.
        """
        if len(by_population) == 1 and by_population[0].point.shape[-1] == len(comparisons.groups):
            return Risks(comparisons, by_population[0], by_population[0].take(comparisons.pairs))
        by_pair = Estimate.stack(by_population, before_rows=True)
        first = np.unique(comparisons.pairs, return_index=True)[1]
        return Risks(comparisons, _side_by_side(by_pair, *np.divmod(first, 2)), by_pair)

    @staticmethod
    def unknown(comparisons: Comparisons) -> "Risks":
        return Risks.of(comparisons, [by_error(*[Estimate.unknown(len(comparisons.groups))] * 2)])


def _side_by_side(by_pair: Estimate, pair: Ints, side: Ints) -> Estimate:
    """One risk from each of some pairs. Their covariances are unknown, and never needed."""
    variances = by_pair.covariance.diagonal(axis1=-2, axis2=-1)
    variance = np.concatenate([variances[..., pair, side], variances[..., pair, side + 2]], axis=-1)
    covariance = variance[..., None] * np.eye(2 * len(pair))
    ends = np.arange(len(pair)), np.arange(len(pair), 2 * len(pair))
    across = by_pair.covariance[..., pair, side, side + 2]
    covariance[..., ends[0], ends[1]] = covariance[..., ends[1], ends[0]] = across
    return Estimate(
        by_pair.point[..., pair, side],
        by_pair.lower[..., pair, side],
        by_pair.upper[..., pair, side],
        covariance,
        by_pair.effective_size[..., pair, side],
        by_pair.degrees_of_freedom[..., pair, side],
    )


def difference_limits(by_pair: Estimate, level: float) -> tuple[Floats, Floats]:
    """The confidence interval of each pair's first risk less its second."""
    least = by_pair.limits(level).least_difference
    return least[..., 0, 1], -least[..., 1, 0]


def excludes_zero(low: Floats, high: Floats) -> Bools:
    """Whether each interval lies to one side of 0, by more than floating-point error."""
    return (low > _ROUNDING) | (high < -_ROUNDING)


def p_values(by_pair: Estimate, level: float) -> Floats:
    """Two-sided, against a difference of 0, and 1 where the identified set holds 0.

    The t statistic is d / s: d is the distance from 0 to the identified set, and s the standard
    error that the interval implies on that side. So p < 1 - level just where the interval omits 0.
    """
    low, high = difference_limits(by_pair, level)
    least = by_pair.lower[..., 0] - by_pair.upper[..., 1]
    most = by_pair.upper[..., 0] - by_pair.lower[..., 1]
    distance = np.maximum(np.maximum(least, -most), 0)
    margin = np.where(least > 0, least - low, high - most)
    freedom = by_pair.degrees_of_freedom.min(axis=-1)
    t = np.where(distance > 0, divide(distance, margin, np.inf) * critical_value(level, freedom), 0)
    return two_sided_p_value(t, freedom)
