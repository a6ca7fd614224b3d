"""Read a large table with its score on a fine grid, so that the engine can count it.

Rounding towards the favourable end changes no decision of a threshold that lies on the grid.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import narwhals as nw
import numpy as np

from evenhand.table import GROUP, Cases, Column, Dataset, Layout, Table, load
from evenhand.table.engine import Frame, collect, escaped, reading, renamed
from evenhand.table.sampling import FEWEST_ROWS

FEWEST_STEPS, MOST_STEPS = 900, 10_000
"""Across the score's range. That of a million normal scores is 10 standard deviations, so one of
900 steps holds 0.44% at most. A skewed score needs more, up to where counting saves little."""
MOST_ON_A_STEP = 0.005
"""Of a group: a tenth of the default tolerance. Past it the grid is too coarse, or has ties."""

_STEPS = "\x01steps"
_A_FEW = 10
"""In a group of under 200, one person is more than that share. So few on a step do not count."""
_NUDGE = 1e-7  # 0.29 / 0.01 falls just short of 29.


def load_on_grid(table: Table, layout: Layout, score: str, sign: int, seed: int) -> Dataset | None:
    """None where the table is better read as it stands."""
    span = _span(table, score)
    widest, last = span / FEWEST_STEPS, math.inf
    while widest > span / MOST_STEPS:
        step = _round_down(widest)
        dataset = _load(table, layout, score, sign, step, seed)
        if (crowd := _most_on_a_step(dataset.cases)) <= MOST_ON_A_STEP:
            shares = dict(dataset.tally.blank_shares)
            shares[score] = shares.pop(_STEPS)
            dataset = replace(dataset, tally=replace(dataset.tally, blank_shares=shares))
            return dataset.changed(partial(_as_score, score, sign * step))
        if crowd >= last:
            break  # They are ties, which no grid parts.
        widest, last = step * MOST_ON_A_STEP / crowd, crowd
    return None


def _load(table: Table, layout: Layout, score: str, sign: int, step: float, seed: int) -> Dataset:
    steps = (table.number(score) * (sign / step) + _NUDGE).floor()
    covariates = tuple(_STEPS if name == score else name for name in layout.covariates)
    return load(_with_steps(table, score, steps), replace(layout, covariates=covariates), seed)


def _most_on_a_step(cases: Cases) -> float:
    """As a share of its group."""
    group = cases[GROUP].astype(np.int64)
    cell = np.unique(cases[_STEPS], return_inverse=True)[1] * (group.max() + 1) + group
    crowd = np.bincount(cell, cases.weight)[cell] / np.bincount(group, cases.weight)[group]
    shared = (np.bincount(cell, cases.people)[cell] > _A_FEW) & ~np.isnan(cases[_STEPS])
    return float(crowd[shared].max(initial=0))


def _as_score(score: str, step: float, cases: Cases) -> Cases:
    columns = dict(cases.columns)
    values = step * columns.pop(_STEPS).values
    columns[score] = Column(values.round(-math.floor(math.log10(abs(step)))))
    return replace(cases, columns=columns)


def _span(table: Table, score: str) -> float:
    """The width of the score's range, or 0 where no grid is to be tried."""
    field, number = table.field(score), table.number(score)
    # Text needs every value looked at, and a code for a blank could be mistaken for a step.
    if field.is_text or field.is_categorical or table.options.blanks:
        return 0.0
    with reading(table.name):
        ends = number.min().alias("low"), number.max().alias("high")
        low, high, rows = collect(table.query([score]).select(*ends, nw.len())).row(0)
    if rows <= FEWEST_ROWS or low is None or not 1e-9 * max(-low, high) < high - low < math.inf:
        return 0.0
    return float(high - low)


def _round_down(widest: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(widest))
    return max(
        multiple * power for multiple in (1, 2, 5) if multiple == 1 or multiple * power <= widest
    )


def _with_steps(table: Table, score: str, steps: nw.Expr) -> Table:
    def read(columns: Sequence[str]) -> Frame:
        own = list(dict.fromkeys([score, *(name for name in columns if name != _STEPS)]))
        frame = table.query(own).select(*map(escaped, own), steps.alias(_STEPS))
        return renamed(frame, map(escaped, own), own)

    return replace(table, header=(*table.header, _STEPS), read=read)
