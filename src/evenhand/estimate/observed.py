"""The seen error rates and the ordinary table. They describe the records, and claim no cause."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evenhand.arrays import Bools, Floats, divide, indicator
from evenhand.condition import JOINER
from evenhand.estimate.batch import Batch
from evenhand.estimate.measurement import Measurement
from evenhand.estimate.study import Study
from evenhand.inference.contrasts import by_error, p_values
from evenhand.inference.estimate import Estimate
from evenhand.inference.fisher import fisher_p_value
from evenhand.inference.influence import InfluenceSums, Scores
from evenhand.inference.standard import FOUR_FIFTHS, TOLERANCE
from evenhand.schema.audit import Observed, Share
from evenhand.table.cases import DECISION, OUTCOME
from evenhand.table.dataset import Dataset

_UNVERIFIABLE = 2
WIDEST_SEEN_SET = TOLERANCE
"""A seen rate that the unverifiable could move by more is not given."""
LEAST_SHARE = 0.02
"""Of the people. A smaller group may be left out of the impact ratios (6 RCNY 5-301(d))."""
LARGEST_EXACT_MARGIN = 5_000
"""Where every margin of a two-by-two table is larger, the normal approximation is as good."""
_DIGITS = 12
"""Rates are rounded to these before they are compared, so that 4 in 5 is four fifths."""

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
        member = self.measurement.group(batch, self.groups)
        return {
            str((decision, outcome)): member * ((batch.cases[DECISION] == decision) * value)
            for decision in (0, 1)
            for outcome, value in outcomes.items()
        }


@dataclass(frozen=True)
class HeadCount:
    """Scores whose totals are people, whatever their sampling weights."""

    groups: int
    measurement: Measurement

    def __call__(self, batch: Batch) -> Scores:
        cases = batch.cases
        member = self.measurement.group(batch, self.groups)
        member = np.vstack([member, 1 - member.sum(axis=0)])
        member *= divide(cases.people, cases.weight, otherwise=0.0)
        outcome = cases[OUTCOME] if OUTCOME in cases.columns else np.full(len(cases), np.nan)
        kinds = outcome == 0, outcome == 1, np.isnan(outcome)
        return {"people": np.vstack([member * kind for kind in kinds])}

    @staticmethod
    def read(sums: InfluenceSums) -> Floats:
        """The innocent, the guilty and the unknown in each group and in none, (groups + 1, 3)."""
        return sums.totals[sums.blocks["people"]].reshape(3, -1).T


def count_heads(study: Study) -> Callable[[], InfluenceSums]:
    """The sums for `HeadCount.read`, which join the study's next pass over the table."""
    return study.sums(HeadCount(study.groups, study.nuisances.measurement))


def count_confusion(study: Study) -> Callable[[], InfluenceSums]:
    """Likewise, those for `seen_errors` and `ordinary_table`."""
    return study.sums(Confusion(study.groups, study.nuisances.measurement))


def seen_errors(sums: InfluenceSums, pooling: Floats, hidden: bool) -> Estimate:
    """The seen error rates of the groups that the rows of `pooling` add up, (errors, pooled).

    `hidden` says that the outcomes of some kind of person are never recorded.
    """
    if hidden:
        return by_error(*[Estimate.unknown(len(pooling))] * 2)
    return by_error(*(_share(sums, pooling, (1, y), (0, y)) for y in (0, 1)))


def lines_by_attribute(dataset: Dataset, columns: Sequence[str]) -> dict[str, dict[str, Floats]]:
    """The compared groups that each line adds up: its own, or all with a label in one column."""
    attributes = {JOINER.join(columns): dataset.groups}
    if len(columns) > 1:
        attributes |= dict(zip(columns, zip(*dataset.group_parts, strict=True), strict=True))
    return {
        attribute: {name: indicator(np.array(labels) == name) for name in dict.fromkeys(labels)}
        for attribute, labels in attributes.items()
    }


def ordinary_table(
    sums: InfluenceSums,
    dataset: Dataset,
    columns: Sequence[str],
    level: float,
    hidden: bool,
    least_people: int,
) -> tuple[Observed, ...]:
    """One line for each group and, under an intersection, for each group of each column."""
    lines, is_simple = [], _is_simple_sample(dataset)
    for attribute, members in lines_by_attribute(dataset, columns).items():
        pooling = np.array(list(members.values()))
        people = pooling @ dataset.group_people
        adverse = _share(sums, pooling, (1, None), (0, None))
        favourable = adverse.complement()
        errors = seen_errors(sums, pooling, hidden)
        predictive = [_share(sums, pooling, (c, c), (c, 1 - c)) for c in (1, 0)]
        judged = np.array([is_judged(it, people.sum()) for it in people])
        best = _most_favoured(favourable.point, judged, people >= least_people)
        ratios = _impact_ratios(favourable, best, level)
        measures = [
            _with_limits(adverse, level),
            _with_limits(favourable, level),
            ratios,
            *_by_error(errors, level),
            *(_with_limits(rates, level) for rates in predictive),
            _p_values(favourable, best, people if is_simple else None, level),
            list(map(_four_fifths, ratios, judged)),
        ]
        rows: Iterable[Any] = zip(members, people.tolist(), *measures, strict=True)
        lines += [
            Observed(attribute, *row, most_favoured=place == best)  # type: ignore[misc]
            for place, row in enumerate(rows)
        ]
    return tuple(lines)


def is_judged(people: float, among: float) -> bool:
    """Whether a group is large enough for the four-fifths rule, and for a filing to need it."""
    return bool(round(people / among, _DIGITS) >= LEAST_SHARE)


def _is_simple_sample(dataset: Dataset) -> bool:
    """Whether people are independent and weigh the same, as an exact test needs."""
    cases = dataset.cases
    unit = cases.weight.sum() / cases.people.sum()
    amounts = np.array([cases.weight / unit, cases.weight_squares / unit**2])
    return cases.cluster is None and bool(np.abs(amounts / cases.people - 1).max() < 1e-9)


def _most_favoured(rates: Floats, judged: Bools, publishable: Bools) -> int:
    """Among the groups of at least 2% that are not too small to show, if there are any."""
    return int(np.lexsort([-np.nan_to_num(rates).round(_DIGITS), ~judged, ~publishable])[0])


def _p_values(
    favourable: Estimate, best: int, people: Floats | None, level: float
) -> list[float | None]:
    """Each rate against the best. With `people`, by Fisher's test if counts are small and whole.

    Otherwise from the interval of the difference, which allows for weights and clusters.
    """
    rates, found = favourable.point, list[float | None]([None] * len(favourable.point))
    inexact = []
    for place in range(len(rates)):
        if place == best or np.isnan(rates[[place, best]]).any():
            continue
        if people is not None:
            sizes = people[[place, best]]
            table = np.array([sizes * rates[[place, best]], sizes]).T
            events, total = table.sum(axis=0)
            is_small = min(events, total - events, *sizes) <= LARGEST_EXACT_MARGIN
            if is_small and np.abs(table - table.round()).max() < 1e-4:
                found[place] = fisher_p_value(*map(round, table.flat))
                continue
        inexact.append(place)
    if inexact:
        pairs = favourable.take(np.array([(place, best) for place in inexact]))
        for place, p_value in zip(inexact, p_values(pairs, level).tolist(), strict=True):
            found[place] = p_value
    return found


def _four_fifths(ratio: Share | None, judged: bool) -> Literal["met", "not met"] | None:
    if ratio is None or not judged:
        return None
    return "met" if ratio.estimate >= FOUR_FIFTHS else "not met"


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
    return rates.without_points(rates.upper - rates.lower > WIDEST_SEEN_SET)


def _with_limits(rates: Estimate, level: float) -> list[Share | None]:
    limits = rates.limits(level)
    return _shares(rates.point, limits.low, limits.high)


def _by_error(errors: Estimate, level: float) -> list[list[Share | None]]:
    limits = errors.limits(level)
    return list(map(_shares, errors.point, limits.low, limits.high))


def _impact_ratios(favourable: Estimate, best: int, level: float) -> list[Share | None]:
    least = favourable.limits(level).least_ratio
    low, high = least[:, best].copy(), divide(1.0, least[best])
    low[best] = high[best] = 1
    return _shares(divide(favourable.point, favourable.point[best]).round(_DIGITS), low, high)


def _shares(*columns: Floats) -> list[Share | None]:
    rows = np.column_stack(columns).tolist()
    return [Share(*row) if all(map(math.isfinite, row)) else None for row in rows]
