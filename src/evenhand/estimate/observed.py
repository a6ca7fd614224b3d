"""The seen error rates and the ordinary table. They describe the records, and claim no cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, divide, indicator
from evenhand.condition import JOINER
from evenhand.estimate.batch import Batch
from evenhand.estimate.measurement import Measurement
from evenhand.inference.contrasts import by_error
from evenhand.inference.estimate import Estimate
from evenhand.inference.influence import InfluenceSums, Scores
from evenhand.schema.audit import Observed, Share
from evenhand.table.cases import DECISION, OUTCOME
from evenhand.table.dataset import Dataset

_UNVERIFIABLE = 2
WIDEST_SET_WITH_A_POINT = 0.05
"""The default tolerance: a seen rate that the unverifiable could move by more is not given."""

Cell = tuple[int, int | None]
"""A decision, and an outcome or None for any."""


@dataclass(frozen=True)
class Confusion:
    """Scores each group's share of people with each decision and outcome."""

    groups: int
    measurement: Measurement

    def __call__(self, batch: Batch) -> Scores:
        outcomes: dict[int | None, Floats | float] = {None: 1.0}
        if OUTCOME in batch.cases.columns:
            outcomes |= {y: self.measurement.outcome(batch, y) for y in (0, 1)}
        if self.measurement.missingness:
            outcomes[_UNVERIFIABLE] = indicator(self.measurement.unverifiable(batch))
        return {
            str((decision, outcome)): self.measurement.group(batch, self.groups)
            * ((batch.cases[DECISION] == decision) * value)
            for decision in (0, 1)
            for outcome, value in outcomes.items()
        }


def seen_errors(sums: InfluenceSums, pooling: Floats, hidden: bool) -> Estimate:
    """The seen error rates of the groups that the rows of `pooling` add up, (errors, pooled).

    `hidden` says that the outcomes of some kind of person are never recorded.
    """
    if hidden:
        return by_error(*[Estimate.unknown(len(pooling))] * 2)
    return by_error(*(_share(sums, pooling, (1, y), (0, y)) for y in (0, 1)))


def ordinary_table(
    sums: InfluenceSums, dataset: Dataset, columns: Sequence[str], level: float, hidden: bool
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
        errors = seen_errors(sums, pooling, hidden)
        predictive = [_share(sums, pooling, (c, c), (c, 1 - c)) for c in (1, 0)]
        measures = [
            _with_limits(adverse, level),
            _with_limits(favourable, level),
            _impact_ratios(favourable, level),
            *_by_error(errors, level),
            *(_with_limits(rates, level) for rates in predictive),
        ]
        people = (pooling @ dataset.group_people).tolist()
        lines += [Observed(attribute, *line) for line in zip(names, people, *measures, strict=True)]
    return tuple(lines)


def _share(sums: InfluenceSums, pooling: Floats, cell: Cell, rest: Cell) -> Estimate:
    """One cell's share of two. Those who cannot be verified may belong to either."""
    if str(cell) not in sums.blocks:
        return Estimate.unknown(len(pooling))
    part, other = (sums.mean(str(name)).combined(pooling) for name in (cell, rest))
    share = lower = upper = part / (part + other)
    if cell[1] is not None and str((cell[0], _UNVERIFIABLE)) in sums.blocks:
        more, fewer = (
            sums.mean(str((name[0], _UNVERIFIABLE))).combined(pooling) for name in (cell, rest)
        )
        lower, upper = part / (part + other + fewer), (part + more) / (part + more + other)
    names = [str(cell), str(rest)]
    rates = Estimate.of(
        share,
        sums.effective_size(names, pooling),
        sums.degrees_of_freedom(names, pooling, share),
        identified_set=(lower, upper),
    )
    return rates.without_points(rates.upper - rates.lower > WIDEST_SET_WITH_A_POINT)


def _with_limits(rates: Estimate, level: float) -> list[Share | None]:
    limits = rates.limits(level)
    return _shares(rates.point, limits.low, limits.high)


def _by_error(errors: Estimate, level: float) -> list[list[Share | None]]:
    limits = errors.limits(level)
    return list(map(_shares, errors.point, limits.low, limits.high))


def _impact_ratios(favourable: Estimate, level: float) -> list[Share | None]:
    best = int(np.argmax(np.nan_to_num(favourable.point)))
    least = favourable.limits(level).least_ratio
    low, high = least[:, best].copy(), divide(1.0, least[best])
    low[best] = high[best] = 1
    return _shares(divide(favourable.point, favourable.point[best]), low, high)


def _shares(*columns: Floats) -> list[Share | None]:
    rows = np.column_stack(columns).tolist()
    return [Share(*row) if all(map(math.isfinite, row)) else None for row in rows]
