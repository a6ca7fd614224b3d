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

FEWEST_STEPS = 1_000
"""Across the score's range. A step then holds about 0.4% of a normal score at most."""
MOST_ON_A_STEP = 0.005
"""The share of a group. Past it the grid is too coarse, or the score has ties of its own."""

_STEPS = "\x01steps"
_A_FEW = 10  # No more people than this on a step may be a small group's own coarseness.
_NUDGE = 1e-7  # 0.29 / 0.01 falls just short of 29.


def load_on_grid(table: Table, layout: Layout, score: str, sign: int, seed: int) -> Dataset | None:
    """None where the table is better read as it stands."""
    if not (step := _step(table, score)):
        return None
    steps = (table.number(score) * (sign / step) + _NUDGE).floor()
    covariates = tuple(_STEPS if name == score else name for name in layout.covariates)
    dataset = load(_with_steps(table, score, steps), replace(layout, covariates=covariates), seed)
    cases, shares = dataset.cases, dict(dataset.tally.blank_shares)
    group = cases[GROUP].astype(np.int64)
    cell = np.unique(cases[_STEPS], return_inverse=True)[1] * (group.max() + 1) + group
    crowd = np.bincount(cell, cases.weight)[cell] / np.bincount(group, cases.weight)[group]
    shared = (np.bincount(cell, cases.people)[cell] > _A_FEW) & ~np.isnan(cases[_STEPS])
    if (crowd[shared] > MOST_ON_A_STEP).any():
        return None
    shares[score] = shares.pop(_STEPS)
    dataset = replace(dataset, tally=replace(dataset.tally, blank_shares=shares))
    return dataset.changed(partial(_as_score, score, sign * step))


def _as_score(score: str, step: float, cases: Cases) -> Cases:
    columns = dict(cases.columns)
    values = step * columns.pop(_STEPS).values
    columns[score] = Column(values.round(-math.floor(math.log10(abs(step)))))
    return replace(cases, columns=columns)


def _step(table: Table, score: str) -> float | None:
    """1, 2 or 5 times a power of ten."""
    field, number = table.field(score), table.number(score)
    # Text needs every value looked at, and a code for a blank could be mistaken for a step.
    if field.is_text or field.is_categorical or table.options.blanks:
        return None
    with reading(table.name):
        ends = number.min().alias("low"), number.max().alias("high")
        low, high, rows = collect(table.query([score]).select(*ends, nw.len())).row(0)
    if rows <= FEWEST_ROWS or low is None or not 1e-9 * max(-low, high) < high - low < math.inf:
        return None
    widest = (high - low) / FEWEST_STEPS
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
