"""Who lacks positivity, described by one column at a time.

This only describes those whom `weights.py` has trimmed, whether counted or learned. A value of a
column describes them if over half of the people with that value are trimmed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Bools, Floats, divide, totals
from evenhand.estimate.aipw import Aipw
from evenhand.estimate.nuisances import Nuisances
from evenhand.estimate.positivity import runs
from evenhand.estimate.weights import Weights
from evenhand.inference.verdict import NOTABLE_LACK_OF_OVERLAP
from evenhand.table.cases import GROUP, OUTCOME, Cases

_MOST_COLUMNS = 3


@dataclass(frozen=True)
class Unsupported:
    """Some of the people who have no counterpart in the arm of one row of an estimator."""

    row: int
    share: float
    """Of the population."""
    column: str | None = None
    """None for those whom no one column describes, but only a combination of `columns`."""
    columns: tuple[str, ...] = ()
    labels: tuple[str | None, ...] = ()
    """Commonest first. None is a blank."""
    ranges: tuple[tuple[float | None, float | None], ...] = ()
    """Of a number, with both ends included. None is an open end."""


def describe_unsupported(nuisances: Nuisances, estimator: Aipw, rows: int) -> Iterator[Unsupported]:
    """Intervention by intervention, for each of the estimator's `rows`."""
    batch, interventions = nuisances.training, estimator.estimand.interventions
    population, weight = estimator.estimand.population, nuisances.fitter.weight
    weight = divide(weight, (weight * population(batch).member).sum(), 0.0)

    def by_run(place: int) -> Iterator[tuple[Floats, Weights]]:
        for run, part in nuisances.parts(population.arms):
            yield weight[run], estimator.weights(part)[place]

    for place, intervention in enumerate(interventions, 1):
        columns = [key for key in intervention.history if key not in (GROUP, OUTCOME)]
        shares = sum((step.trimmed @ own for own, step in by_run(place)), np.zeros(rows))
        if not (short := np.flatnonzero(shares > NOTABLE_LACK_OF_OVERLAP).tolist()):
            continue
        amounts = [
            [np.broadcast_to(it, (rows, len(own)))[short] * own for it in (at.trimmed, at.retained)]
            for own, at in by_run(place)
        ]
        for index, row in enumerate(short):
            trimmed, retained = (np.concatenate([it[k][index] for it in amounts]) for k in (0, 1))
            yield from _by_column(batch.cases, columns, row, trimmed, retained)


def _by_column(
    cases: Cases, columns: list[str], row: int, trimmed: Floats, retained: Floats
) -> Iterator[Unsupported]:
    """Greedily: the column that describes the most, then the same for those who are left."""
    for _ in range(min(len(columns), _MOST_COLUMNS)):
        found: Mapping[Unsupported, Bools] = dict(
            _described(cases, column, row, trimmed, retained) for column in columns
        )
        best = max(found, key=lambda it: it.share)
        if best.share <= NOTABLE_LACK_OF_OVERLAP:
            break
        yield best
        trimmed, retained = trimmed * ~found[best], retained * ~found[best]
    if (rest := float(trimmed.sum())) > NOTABLE_LACK_OF_OVERLAP:
        yield Unsupported(row, rest, None, tuple(columns))


def _described(
    cases: Cases, column: str, row: int, trimmed: Floats, retained: Floats
) -> tuple[Unsupported, Bools]:
    """With the cases that the description covers."""
    values, index = np.unique(cases[column], return_inverse=True)
    lacking, levels = totals(index, trimmed), cases.columns[column].levels
    excess, blank = lacking - totals(index, retained), np.isnan(values)
    chosen = (excess > 0) & (blank | (levels is not None))
    labels = tuple(
        None if blank[place] or levels is None else levels[int(values[place])]
        for place in np.flatnonzero(chosen)[np.argsort(-lacking[chosen], kind="stable")]
    )
    ranges, count = [], int((~blank).sum())
    for start, stop in (
        sorted(runs(excess[:count], NOTABLE_LACK_OF_OVERLAP / 2)) if levels is None else ()
    ):
        chosen[start:stop] = True
        low, high = float(values[start]), float(values[stop - 1])
        ranges.append((low if start else None, high if stop < count else None))
    share = float(lacking[chosen].sum())
    return Unsupported(row, share, column, (), labels, tuple(ranges)), chosen[index]
