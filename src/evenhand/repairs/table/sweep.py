"""Every group's risks and costs at every threshold on a sum, and the choice among rules."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from functools import cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide
from evenhand.inference.standard import RATIO_TOLERANCE, TOLERANCE
from evenhand.repairs.table.weights import TableProblem
from evenhand.schema.policy import Aim, Cut

MOST_CUTS = 4096
FEWEST_CUTS_IN_A_GROUP = 256
"""These bound the work. Thinning to 256 cuts moves a group's rate by about 0.2 points at most."""
GAP_THAT_HALVES = 0.01
"""A convention: a rule this much nearer to equality is preferred even if it saves half as much."""

ROUNDING = 1e-12
_RATIO_BINDS = TOLERANCE / (RATIO_TOLERANCE - 1)
"""Below this risk the default tolerance on ratios is the stricter one."""


@dataclass(frozen=True)
class Cuts:
    """Thresholds from "nobody" down to "everybody". Equal values are always on one side."""

    values: Floats
    below: Floats
    """The next lower value that occurs."""

    @staticmethod
    def of(values: Floats, group: Ints | None = None) -> "Cuts":
        """Every distinct value or, of very many, some that are evenly spread in each group."""
        distinct = cuts = np.unique(values)
        if len(distinct) > MOST_CUTS:
            parts = [distinct]
            if group is not None:
                parts = [np.unique(values[group == each]) for each in range(group.max() + 1)]
            most = max(MOST_CUTS // len(parts), FEWEST_CUTS_IN_A_GROUP)
            cuts = np.unique(np.concatenate([spread(part, most) for part in parts]))
        cuts = cuts[:0:-1]
        below = distinct[np.searchsorted(distinct, cuts) - 1]
        return Cuts(np.r_[np.inf, cuts, -np.inf], np.r_[np.inf, below, -np.inf])

    def tally(self, problem: TableProblem, values: Floats) -> Floats:
        """What each cut adds to w[0], w[1], v[0] and v[1]. Shape (4, groups, cuts)."""
        count = len(self.values)
        cell = problem.group * count + np.searchsorted(-self.values, -values)
        rows = (*problem.risk_weight, *problem.outcome_weight)
        sums = np.array(
            [np.bincount(cell, row, problem.groups * count) for row in rows], np.float64
        )
        return sums.reshape(len(rows), problem.groups, count)

    def written(self, index: int, sign: int, margin: float = 0.0) -> Cut:
        """The shortest number that decides as a cut does, kept a `margin` clear of any value."""
        high, low = float(self.values[index]), float(self.below[index])
        if math.isinf(high):
            return "nobody" if high > 0 else "everybody"
        high, low = high - margin * (high - low), low + margin * (high - low)
        digits = Decimal(repr(high))
        for place in range(digits.adjusted(), digits.adjusted() - 17, -1):
            shorter = float(digits.quantize(Decimal(1).scaleb(place), ROUND_FLOOR))
            if shorter > low:
                return sign * shorter + 0.0
        return sign * high


def spread(values: Floats, most: int) -> Floats:
    """At most `most` of some sorted values, the first and the last among them."""
    places = np.linspace(0, len(values) - 1, min(most, len(values)))
    return values.take(places.round().astype(np.int64))


@dataclass(frozen=True)
class Sweep:
    """The rules "adverse where the value reaches a cut", from cumulative sums after one sort."""

    cuts: Cuts
    tally: Floats
    aim: Aim
    sizes: Floats
    """The effective size of each group."""

    @staticmethod
    def of(problem: TableProblem, values: Floats, by_group: bool) -> "Sweep":
        cuts = Cuts.of(values, problem.group if by_group else None)
        return Sweep(cuts, cuts.tally(problem, values), problem.aim, problem.effective_sizes())

    @cached_property
    def rates(self) -> Floats:
        """P(adverse | do(a), do(y)), shape (outcomes aimed at, groups, cuts)."""
        reached = self.tally[self.aim.outcomes].cumsum(axis=2)
        # The stand-ins for blank outcomes can be negative, and a rate must not fall.
        return np.maximum.accumulate(divide(reached, reached[..., -1:], 0.0).clip(0, 1), axis=2)

    @cached_property
    def costs(self) -> Floats:
        """Each group's part of the mean cost, shape (groups, cuts)."""
        innocent, guilty = divide(self.tally[2:].cumsum(axis=2), self.tally[2:].sum(), 0.0)
        aim, missed = self.aim, guilty[:, -1:] - guilty
        return np.asarray(aim.false_positive_cost * innocent + aim.false_negative_cost * missed)

    def admissible(self, before: Floats | None) -> Bools:
        """Shape (groups, cuts): whether no risk is higher than under the rates `before`."""
        if before is None:
            return np.ones(self.costs.shape, bool)
        rise = self.rates - before[self.aim.outcomes, :, None]
        rise[np.array(self.aim.outcomes) == 1] *= -1
        return np.asarray((rise <= ROUNDING).all(axis=0))

    def candidates(self, picks: Ints) -> "Candidates":
        """The rules that take these cuts, of shape (groups or 1, rules)."""
        groups = np.arange(len(self.costs))[:, None]
        rates, cost = self.rates[:, groups, picks], self.costs[groups, picks].sum(axis=0)
        nobody, everybody = self.costs[:, [0, -1]].sum(axis=0)
        target = self.aim.target_rate
        idle = min(nobody, everybody) if target is None else nobody + target * (everybody - nobody)
        return Candidates(np.ptp(rates, axis=1).max(axis=0), self._scaled_gap(rates), idle - cost)

    def _scaled_gap(self, rates: Floats) -> Floats:
        """The gap by which rules are ranked, from rates of shape (outcomes, groups, rules).

            sqrt((range_a d_a / s)^2 + e^2)

        d_a is group a's distance from the size-weighted mean rate p, less the sampling variance
        that it has beyond the second largest group's, but at least half of that distance.
        s = min(p, 1 - p) / 0.2, within [0.1, 1], makes the gap relative where the ratio binds.
        e is the standard error of the two largest groups' gap at a rate of 0.2: a gap within it
        is not worth paying to close.
        """
        level = np.average(rates, axis=1, weights=self.sizes, keepdims=True)
        inverse_sizes = np.sort(1 / self.sizes)[:2]
        # A smaller group strays further by chance alone, and must not decide the level for all.
        excess_variance = (
            level * (1 - level) * np.maximum(1 / self.sizes - inverse_sizes[1], 0)[:, None]
        )
        squares = (rates - level) ** 2
        deviations = np.sign(rates - level) * np.sqrt(
            np.maximum(squares - excess_variance, squares / 4)
        )
        scale = np.clip(np.minimum(level, 1 - level) / _RATIO_BINDS, 0.1, 1)
        # The same at every level, so that among equal rules cost alone decides.
        standard_error = np.sqrt(_RATIO_BINDS * (1 - _RATIO_BINDS) * inverse_sizes.sum())
        return np.asarray(np.hypot(np.ptp(deviations / scale, axis=1).max(axis=0), standard_error))


@dataclass(frozen=True)
class Candidates:
    """Rules, as far as the choice among them goes. Each array has shape (rules,)."""

    gap: Floats
    scaled_gap: Floats
    """The gap, magnified where risks are near 0 or 1: flagging few people is not equality."""
    saving: Floats
    """Of cost, against the best rule that reads nothing."""

    @staticmethod
    def joined(parts: list["Candidates"]) -> "Candidates":
        columns = zip(*((each.gap, each.scaled_gap, each.saving) for each in parts), strict=True)
        return Candidates(*map(np.concatenate, columns))

    def best(self, max_gap: float, least_share: float) -> int:
        """The cheapest within `max_gap`. Failing that, the nearest to equality that is of use.

        Flagging nobody is always equal, so nearness alone cannot decide. A rule is of use if it
        saves `least_share` of what the cheapest one does. Of those that no other beats in both
        gap and saving, the best has the greatest log2(saving) - scaled_gap / GAP_THAT_HALVES.
        """
        if max_gap > 0 and (within := self.gap <= max_gap + ROUNDING).any():
            return int(np.where(within, self.saving, -np.inf).argmax())
        useful = self.saving > max(least_share * self.saving.max(), ROUNDING)
        if not useful.any():
            return int(np.lexsort((-self.saving, self.gap))[0])
        order = np.lexsort((-self.saving, self.gap))
        dominated = self.saving[order[1:]] <= np.maximum.accumulate(self.saving[order])[:-1]
        useful[order[1:]] &= ~dominated
        merit = np.log2(np.where(useful, self.saving, 1)) - self.scaled_gap / GAP_THAT_HALVES
        return int(np.where(useful, merit, -np.inf).argmax())
