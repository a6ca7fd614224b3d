"""How far an assumption about the outcome can go before the verdict changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.estimate.estimand import Population
from evenhand.estimate.measurement.recording import Assumed
from evenhand.estimate.measurement.restored import Restoration, bounded_risks
from evenhand.inference.contrasts import Risks, difference_limits
from evenhand.inference.covariance import rescaled, standard_deviations
from evenhand.inference.estimate import Estimate
from evenhand.inference.verdict import joint_level, overall, surely_inside, surely_outside
from evenhand.schema.audit import ERRORS, Error, Standard, Verdict
from evenhand.schema.measurement import MOST_ODDS, Misrecording, OddsLimit, OddsPoint

LEAST_ACCURACY = 0.05
"""The search stops where sensitivity + specificity - 1 is this: such a record says nothing."""
_ODDS = (0, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 10)
_STEPS, _HALVINGS = 6, 5


@dataclass(frozen=True, eq=False)
class Exploration:
    """The risks of an audit, as they would be under other assumptions than its own."""

    risks: Risks
    assumed: Assumed
    restorations: Sequence[Sequence[tuple[Restoration, Population]]]
    """For each population, as `bounded_risks` takes them."""
    standard: Standard
    shown: Bools
    """The pairs that are not withheld, shape (errors, pairs). Any other is inconclusive."""

    def under(self, assumed: Assumed, outcomes: Sequence[int] = (0, 1)) -> Estimate:
        """By pair: the audit's own estimate, changed by as much as the quick one changes."""
        own, before, after = self.risks.by_pair, self._anchor, self._quick(assumed, outcomes)
        deviation, old, new = (standard_deviations(it.covariance) for it in (own, before, after))
        lower, upper = (
            own.lower + after.lower - before.lower,
            own.upper + after.upper - before.upper,
        )
        lower, upper = np.sort([lower, upper], axis=0).clip(0, 1)
        deviation = new * divide(deviation, old, otherwise=1.0)
        size = after.effective_size * divide(own.effective_size, before.effective_size, 0.0)
        covariance = rescaled(own.covariance, deviation)
        return replace(own, lower=lower, upper=upper, covariance=covariance, effective_size=size)

    @cached_property
    def _anchor(self) -> Estimate:
        return self._quick(self.assumed)

    def _quick(self, assumed: Assumed, outcomes: Sequence[int] = (0, 1)) -> Estimate:
        level = self.standard.level
        each = [
            bounded_risks(it, assumed, level, quick=True, outcomes=outcomes)()
            for it in self.restorations
        ]
        return Risks.of(self.risks.comparisons, each).by_pair

    def verdicts(self, by_pair: Estimate) -> list[Verdict]:
        """For each error."""
        outside = surely_outside(by_pair, self.standard, joint_level(self.risks, self.standard))
        inside = surely_inside(by_pair, self.standard)
        return [
            "violated" if beyond.any() else "satisfied" if within.all() else "inconclusive"
            for beyond, within in zip(outside & self.shown, inside & self.shown, strict=True)
        ]

    def overall(self, verdicts: Sequence[Verdict]) -> Verdict:
        return overall(verdicts[ERRORS.index(error)] for error in self.standard.errors)

    def misrecording(self, error: Error, least: Floats) -> Misrecording:
        """The least fall in one group's accuracy that changes the verdict on an error.

        The innocent's risk is diluted by guilty people on the record as innocent, so it turns on
        the sensitivity; and the guilty's on the specificity. The other groups stay as assumed.
        `least`, of shape (2, groups), is the accuracy below which the records refute it.
        """
        comparisons, accuracy = self.risks.comparisons, self.assumed.accuracy
        outcome, now = ERRORS.index(error), self.verdicts(self.risks.by_pair)
        floor = np.maximum(least[1 - outcome], 1 + LEAST_ACCURACY - accuracy[0, outcome])
        room = np.maximum(accuracy[0, 1 - outcome] - floor, 0)

        @cache
        def change(fall: float) -> Misrecording | None:
            fallen = accuracy.copy()
            fallen[:, 1 - outcome] -= np.minimum(fall, room)
            everyone = self.under(replace(self.assumed, accuracy=fallen), [outcome])
            for group, name in enumerate(comparisons.groups):
                one = _mixed(everyone, self.risks.by_pair, comparisons.pairs == group)
                then = [*now[:outcome], self.verdicts(one)[outcome], *now[outcome + 1 :]]
                if then != now:
                    value = fallen.item(0, 1 - outcome, group)
                    return Misrecording(error, name, value, then[outcome], self.overall(then))
            return None

        fall = _first(lambda it: change(it) is not None, 0.0, float(room.max()))
        return (None if fall is None else change(fall)) or Misrecording(error)

    def odds_limit(self) -> OddsLimit | None:
        """The widest range of odds, from the audit's own low end, that settles the verdict.

        None if not even that end alone does.
        """
        low, high = self.assumed.odds or (0.0, 0.0)

        @cache
        def verdict(least: float, most: float) -> Verdict:
            return self.overall(
                self.verdicts(self.under(replace(self.assumed, odds=(least, most))))
            )

        settled = verdict(low, low)
        if settled == "inconclusive":
            return None

        def tipping(start: float, end: float, range_to: Callable[[float], Verdict]) -> float | None:
            """Searched on the scale k / (1 + k), which holds 0."""
            ends = [it / (1 + it) for it in (min(start, MOST_ODDS), min(end, MOST_ODDS))]
            found = _first(lambda it: range_to(it / (1 - it)) != settled, *ends)
            return None if found is None else found / (1 - found)

        # The search starts from the audit's own range where that settles it, so that they agree.
        holds = high if verdict(low, high) == settled else low
        most = tipping(
            holds, MOST_ODDS if holds == high else high, lambda it: verdict(low, max(it, low))
        )
        least = tipping(low, 0.0, lambda it: verdict(min(it, low), holds))
        return OddsLimit(settled, least, most)

    def odds_curve(self, marked: float | None) -> tuple[OddsPoint, ...]:
        """The interval of each gap as the high end of the range grows from its low end."""
        low, high = self.assumed.odds or (0.0, 0.0)
        reach = min(2 * max(high if high < np.inf else 0, marked or 0, 1), 2 * MOST_ODDS)
        ends = {low, *(it for it in (*_ODDS, high, marked or low, reach) if low <= it <= reach)}
        groups, points = self.risks.comparisons.groups, []
        for end in sorted(ends - {np.inf}):
            by_pair = self.under(replace(self.assumed, odds=(low, end)))
            lows, highs = difference_limits(by_pair, self.standard.level)
            points += [
                OddsPoint(float(end), groups[group], error, lows.item(e, p), highs.item(e, p))
                for e, error in enumerate(ERRORS)
                for p, group in enumerate(self.risks.comparisons.others)
                if self.shown[e, p]
            ]
        return tuple(points)


def _first(changed: Callable[[float], bool], start: float, end: float) -> float | None:
    """The first value on the way from `start` to `end` that is `changed`, to 1/192 of the way."""
    steps = np.linspace(start, end, _STEPS + 1).tolist()
    for before, after in zip(steps, steps[1:] * (start != end), strict=False):
        if changed(after):
            for _ in range(_HALVINGS):
                middle = (before + after) / 2
                before, after = (before, middle) if changed(middle) else (middle, after)
            return float(after)
    return None


def _mixed(chosen: Estimate, others: Estimate, where: Bools) -> Estimate:
    """Each pair's risks from one estimate or the other. `where` has the shape (pairs, 2)."""
    deviations = (standard_deviations(it.covariance) for it in (chosen, others))
    return replace(
        others,
        lower=np.where(where, chosen.lower, others.lower),
        upper=np.where(where, chosen.upper, others.upper),
        covariance=rescaled(others.covariance, np.where(np.tile(where, 2), *deviations)),
        effective_size=np.where(where, chosen.effective_size, others.effective_size),
    )
