"""The seen error rates and the ordinary table. They describe the records, and claim no cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, divide, indicator
from evenhand.condition import JOINER
from evenhand.estimate.batch import Batch
from evenhand.estimate.verification import Verification
from evenhand.inference.influence import Scores, Sums
from evenhand.inference.rates import Rates
from evenhand.inference.tabulate import by_error
from evenhand.inference.verdict import Risks
from evenhand.schema.audit import Observed, Share
from evenhand.table.cases import DECISION, OUTCOME
from evenhand.table.dataset import Dataset

_UNVERIFIABLE = 2
_MOST_SLACK = 0.05

Cell = tuple[int, int | None]
"""A decision, and an outcome or None for any."""


@dataclass(frozen=True)
class Confusion:
    """Scores each group's share of people with each decision and outcome."""

    groups: int
    verification: Verification

    def __call__(self, batch: Batch) -> Scores:
        outcomes: dict[int | None, Floats | float] = {None: 1.0}
        if OUTCOME in batch.cases.columns:
            outcomes |= {y: self.verification.indicator(batch, y) for y in (0, 1)}
        if self.verification.recorded:
            outcomes[_UNVERIFIABLE] = indicator(self.verification.unverifiable(batch))
        return {
            str((decision, outcome)): batch.members(self.groups)
            * ((batch.cases[DECISION] == decision) * value)
            for decision in (0, 1)
            for outcome, value in outcomes.items()
        }


def seen_errors(sums: Sums, pooling: Floats, hidden: bool) -> Risks:
    """The seen error rates of the groups that the rows of `pooling` add up.

    `hidden` says that the outcomes of some kind of person are never recorded.
    """
    if hidden:
        return by_error(*[Rates.unknown(len(pooling))] * 2)
    return by_error(*(_share(sums, pooling, (1, y), (0, y)) for y in (0, 1)))


def ordinary_table(
    sums: Sums, seen: Risks, dataset: Dataset, columns: Sequence[str], level: float, hidden: bool
) -> tuple[Observed, ...]:
    """One line for each group and, under an intersection, for each group of each column."""
    attributes = {JOINER.join(columns): dataset.groups}
    if len(columns) > 1:
        attributes |= dict(zip(columns, zip(*dataset.group_parts, strict=True), strict=True))
    lines = []
    for attribute, labels in attributes.items():
        names = list(dict.fromkeys(labels))
        pooling = 1.0 * (np.array(names)[:, None] == np.array(labels))
        adverse = _share(sums, pooling, (1, None), (0, None))
        favourable = adverse.complement()
        errors = seen if labels is dataset.groups else seen_errors(sums, pooling, hidden)
        predictive = [_share(sums, pooling, (c, c), (c, 1 - c)) for c in (1, 0)]
        measures = [
            _with_limits(adverse, level),
            _with_limits(favourable, level),
            _impact_ratios(favourable, level),
            *(_with_limits(rates, level) for rates in (*errors.values(), *predictive)),
        ]
        people = (pooling @ dataset.group_people).tolist()
        lines += [Observed(attribute, *line) for line in zip(names, people, *measures, strict=True)]
    return tuple(lines)


def _share(sums: Sums, pooling: Floats, cell: Cell, rest: Cell) -> Rates:
    """One cell's share of two. Those who cannot be verified may belong to either."""
    if str(cell) not in sums.blocks:
        return Rates.unknown(len(pooling))
    part, other = (sums.mean(str(name)).combined(pooling) for name in (cell, rest))
    share = lower = upper = part / (part + other)
    if cell[1] is not None and str((cell[0], _UNVERIFIABLE)) in sums.blocks:
        more, fewer = (
            sums.mean(str((name[0], _UNVERIFIABLE))).combined(pooling) for name in (cell, rest)
        )
        lower, upper = part / (part + other + fewer), (part + more) / (part + more + other)
    names = [str(cell), str(rest)]
    rates = Rates.of(
        share, sums.size(names, pooling), sums.freedom(names, pooling, share), ends=(lower, upper)
    )
    return rates.without_points(rates.upper - rates.lower > _MOST_SLACK)


def _with_limits(rates: Rates, level: float) -> list[Share | None]:
    limits = rates.limits(level)
    return _shares(rates.point, limits.low, limits.high)


def _impact_ratios(favourable: Rates, level: float) -> list[Share | None]:
    best = int(np.argmax(np.nan_to_num(favourable.point)))
    least = favourable.limits(level).least_ratio
    low, high = least[:, best].copy(), divide(1.0, least[best])
    low[best] = high[best] = 1
    return _shares(divide(favourable.point, favourable.point[best]), low, high)


def _shares(*columns: Floats) -> list[Share | None]:
    rows = np.column_stack(columns).tolist()
    return [Share(*row) if all(map(math.isfinite, row)) else None for row in rows]
