"""A threshold on the score for each group.

The search is that of Hardt, Price and Srebro (2016), on risks under intervention and without their
coin tosses. Risks rise as a threshold falls, so the cuts within a window of risk are a range.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.errors import RepairError
from evenhand.repairs.table.sweep import ROUNDING, Candidates, Sweep, spread

MOST_LEVELS = 2048
MOST_LEVELS_OF_BOTH = 256
"""These bound the work: the common risks tried for one error, and for each of two."""
LEAST_SHARE_SAVED = 0.5
"""A convention: equality may cost half of what the cheapest rule saves, and no more."""


@dataclass(frozen=True)
class Thresholds:
    sweep: Sweep
    admissible: Bools
    """Shape (groups, cuts)."""

    def __post_init__(self) -> None:
        if not self.admissible.any(axis=1).all():
            raise RepairError(
                "In some group every threshold raises one of the two risks. "
                "Choose one error, or do without never_raise."
            )

    def best(self, max_gap: float) -> Ints:
        """The index of each group's cut, shape (groups,)."""
        if (target := self.sweep.aim.target_rate) is not None:
            picks = self._nearest(np.array([target]))
            if max_gap and self.sweep.costs.any():
                within = self._cheapest([np.array([target - max_gap / 2])], max_gap)
                picks = within if within.size else picks
            return picks[:, 0]
        picks, candidates = self._level_rules, self._level_candidates
        if max_gap:
            most = MOST_LEVELS if len(self.sweep.rates) == 1 else MOST_LEVELS_OF_BOTH
            more = self._cheapest([spread(levels, most) for levels in self._levels], max_gap)
            # Windows side by side mostly have the same cheapest rule.
            more = more[:, np.diff(more, prepend=-1).any(axis=0)]
            picks = np.hstack([picks, more])
            candidates = Candidates.joined([candidates, self.sweep.candidates(more)])
        return picks[:, candidates.best(max_gap, LEAST_SHARE_SAVED)]

    @cached_property
    def _level_candidates(self) -> Candidates:
        return self.sweep.candidates(self._level_rules)

    @cached_property
    def _levels(self) -> list[Floats]:
        return [np.unique(rates[self.admissible]) for rates in self.sweep.rates]

    @cached_property
    def _steps(self) -> list[tuple[Floats, Ints]]:
        """For each group, the levels that it can have, and the cheapest cut that gives each.

        With both errors the level is the mean rate, which shares what gap remains between them.
        """
        steps = []
        curves = zip(self.sweep.rates.mean(axis=0), self.sweep.costs, strict=True)
        for (level, cost), admissible in zip(curves, self.admissible, strict=True):
            cuts = np.flatnonzero(admissible)
            cuts = cuts[np.argsort(cost[cuts], kind="stable")]
            levels, first = np.unique(level[cuts], return_index=True)
            steps.append((levels, cuts[first]))
        return steps

    @cached_property
    def _level_rules(self) -> Ints:
        """For every level that all groups can reach, the rule that comes nearest to it."""
        ends = (
            max(levels[0] for levels, _ in self._steps),
            min(levels[-1] for levels, _ in self._steps),
        )
        turns = np.concatenate([ends, *(_midpoints(levels) for levels, _ in self._steps)])
        turns = np.unique(turns.clip(min(ends), max(ends)))
        return self._nearest(np.r_[ends, spread(_midpoints(turns), MOST_LEVELS)])

    def _nearest(self, wanted: Floats) -> Ints:
        return np.array(
            [cuts[np.searchsorted(_midpoints(levels), wanted)] for levels, cuts in self._steps]
        )

    def _cheapest(self, floors: list[Floats], width: float) -> Ints:
        """The cheapest rule in each window of risk. `floors` are the lower ends, for each error."""
        grid = np.indices([len(each) for each in floors]).reshape(len(floors), -1)
        picks = np.zeros((0, grid.shape[1]), np.int64)
        for group, cost in enumerate(self.sweep.costs):
            start, stop = np.flatnonzero(self.admissible[group])[[0, -1], None] + [[0], [1]]
            for rate, floor, place in zip(self.sweep.rates[:, group], floors, grid, strict=True):
                start = np.maximum(start, np.searchsorted(rate, floor - ROUNDING / 4)[place])
                stop = np.minimum(stop, np.searchsorted(rate, floor + width + ROUNDING / 4)[place])
            filled = start < stop
            grid = grid[:, filled]
            picks = np.vstack([picks[:, filled], _least_in(cost, start[filled], stop[filled])])
        return picks


def _midpoints(values: Floats) -> Floats:
    return (values[1:] + values[:-1]) / 2


def _least_in(values: Floats, start: Ints, stop: Ints) -> Ints:
    """Where the least value of each range is."""
    order = np.argsort(values, kind="stable")
    ranks = np.zeros(len(values) + 1, np.int32)
    ranks[order] = np.arange(len(values))
    return order[np.minimum.reduceat(ranks, np.column_stack([start, stop]).ravel())[::2]]
