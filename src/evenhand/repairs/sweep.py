"""Every group's risks and costs at every threshold on a sum, and the choice among rules."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from functools import cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide
from evenhand.repairs.stakes import Stakes
from evenhand.schema.policy import Aim, Cut

MOST_CUTS = 4096
FEWEST_CUTS_IN_A_GROUP = 256
GAP_THAT_HALVES = 0.01
"""A rule that is this much nearer to equality is preferred even if it saves only half as much."""

ROUNDING = 1e-12
# Below this risk, or above its complement, the default tolerance on ratios is the stricter one.
_RATIO_BINDS = 0.2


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

    def tally(self, stakes: Stakes, values: Floats) -> Floats:
        """The exposure and the people that each cut adds, by group."""
        count = len(self.values)
        cell = stakes.group * count + np.searchsorted(-self.values, -values)
        rows = (*stakes.exposure, *stakes.people)
        sums = np.array([np.bincount(cell, row, stakes.groups * count) for row in rows], np.float64)
        return sums.reshape(len(rows), stakes.groups, count)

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
    cuts: Cuts
    tally: Floats
    aim: Aim
    sizes: Floats

    @staticmethod
    def of(stakes: Stakes, values: Floats, aim: Aim, by_group: bool) -> "Sweep":
        cuts = Cuts.of(values, stakes.group if by_group else None)
        return Sweep(cuts, cuts.tally(stakes, values), aim, stakes.sizes(aim))

    @cached_property
    def chances(self) -> Floats:
        """The chance of the adverse decision, by outcome aimed at, group and cut."""
        reached = self.tally[self.aim.outcomes].cumsum(axis=2)
        # The stand-ins for blank outcomes can be negative, and a chance must not fall.
        return np.maximum.accumulate(divide(reached, reached[..., -1:], 0.0).clip(0, 1), axis=2)

    @cached_property
    def costs(self) -> Floats:
        """Each group's part of the mean cost, by cut."""
        innocent, guilty = divide(self.tally[2:].cumsum(axis=2), self.tally[2:].sum(), 0.0)
        aim, missed = self.aim, guilty[:, -1:] - guilty
        return np.asarray(aim.false_positive_cost * innocent + aim.false_negative_cost * missed)

    def admissible(self, before: Floats | None) -> Bools:
        """By group and cut, whether no risk is higher than the chances `before` make it."""
        if before is None:
            return np.ones(self.costs.shape, bool)
        rise = self.chances - before[self.aim.outcomes, :, None]
        rise[np.array(self.aim.outcomes) == 1] *= -1
        return np.asarray((rise <= ROUNDING).all(axis=0))

    def rules(self, picks: Ints) -> "Rules":
        """The rules that take these cuts: a row for each group and a column for each rule."""
        groups = np.arange(len(self.costs))[:, None]
        chances, cost = self.chances[:, groups, picks], self.costs[groups, picks].sum(axis=0)
        nobody, everybody = self.costs[:, [0, -1]].sum(axis=0)
        target = self.aim.target_chance
        idle = min(nobody, everybody) if target is None else nobody + target * (everybody - nobody)
        return Rules(np.ptp(chances, axis=1).max(axis=0), self._unevenness(chances), idle - cost)

    def _unevenness(self, chances: Floats) -> Floats:
        """A gap that is smaller than its sampling error is not worth paying to close."""
        level = np.average(chances, axis=1, weights=self.sizes, keepdims=True)
        best_known = np.sort(1 / self.sizes)[:2]
        # A smaller group strays further by chance alone, and must not decide the level for all.
        by_chance = level * (1 - level) * np.maximum(1 / self.sizes - best_known[1], 0)[:, None]
        squares = (chances - level) ** 2
        strays = np.sign(chances - level) * np.sqrt(np.maximum(squares - by_chance, squares / 4))
        scale = np.clip(np.minimum(level, 1 - level) / _RATIO_BINDS, 0.1, 1)
        # The same at every level, so that among equal rules cost alone decides.
        noise = np.sqrt(_RATIO_BINDS * (1 - _RATIO_BINDS) * best_known.sum())
        return np.asarray(np.hypot(np.ptp(strays / scale, axis=1).max(axis=0), noise))


@dataclass(frozen=True)
class Rules:
    """Candidates, as far as the choice among them goes."""

    gap: Floats
    unevenness: Floats
    """The gap, magnified where risks are near 0 or 1: flagging few people is not equality."""
    saving: Floats
    """Of cost, against the best rule that reads nothing."""

    @staticmethod
    def joined(parts: list["Rules"]) -> "Rules":
        columns = zip(*((each.gap, each.unevenness, each.saving) for each in parts), strict=True)
        return Rules(*map(np.concatenate, columns))

    def best(self, max_gap: float, least_share: float) -> int:
        """The cheapest within `max_gap`. Failing that, the nearest to equality that is of use.

        Flagging nobody is always equal, so nearness alone cannot decide. A rule is of use if it
        saves `least_share` of what the cheapest one does.
        """
        if max_gap > 0 and (within := self.gap <= max_gap + ROUNDING).any():
            return int(np.where(within, self.saving, -np.inf).argmax())
        useful = self.saving > max(least_share * self.saving.max(), ROUNDING)
        if not useful.any():
            return int(np.lexsort((-self.saving, self.gap))[0])
        order = np.lexsort((-self.saving, self.gap))
        nearer_and_cheaper = (
            self.saving[order[1:]] <= np.maximum.accumulate(self.saving[order])[:-1]
        )
        useful[order[1:]] &= ~nearer_and_cheaper
        merit = np.log2(np.where(useful, self.saving, 1)) - self.unevenness / GAP_THAT_HALVES
        return int(np.where(useful, merit, -np.inf).argmax())
