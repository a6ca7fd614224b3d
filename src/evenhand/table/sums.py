"""Refuse rows that sum other rows, and so would count their people twice.

A label is one of sums if, wherever it stands beside other labels of its column, it holds as many
people as they do together, and chance does not explain that.
"""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from evenhand.arrays import Bools
from evenhand.errors import TableError, listed
from evenhand.table.cases import DECISION, OUTCOME
from evenhand.table.engine import Block
from evenhand.table.field import Field
from evenhand.table.labels import folded, labels_of
from evenhand.table.query import HIGH, PEOPLE, ROWS, SUM, WEIGHT, Query

TOLERANCE = 1e-3
"""Relative. Published tables round their cells and their sums apart."""
CHANCE = 1e-3
"""That any label of a column matches by accident, taking 1/n for each match of n people."""
MOST_WEIGHTED_ROWS = 10_000
"""Without `counts`, a longer table is one of people, whose weights nobody adds up in rows."""
FEWEST_SUMMED_ROWS = 5

_TOTALS = ["total", "totals", "subtotal", "grand total"]


def refuse_sums(query: Query, cells: Block, among: Bools) -> None:
    layout = query.layout
    _refuse_sum_of_scores(query, cells, among)
    if not (layout.counts or (layout.weights and cells[ROWS].sum() <= MOST_WEIGHTED_ROWS)):
        return
    tested = {role: condition.name for role, condition in layout.conditions.items()}
    covariates = [it for it in layout.covariates if it in cells and it not in tested.values()]
    keys = list(dict.fromkeys([*layout.group, *tested, *covariates]))
    fields = [query.fields[tested.get(key, key)] for key in keys]
    names = [f"c{place}" for place in range(len(keys))]
    amount = cells[PEOPLE if layout.counts else WEIGHT]
    frame = pl.DataFrame([*map(pl.Series.alias, map(cells.__getitem__, keys), names)])
    frame = frame.with_columns(n=amount, rows=cells[ROWS]).filter(among & (amount > 0).to_numpy())
    if DECISION in keys:
        place = keys.index(DECISION)
        decided = labels_of(fields[place], frame[names[place]])
        frame = frame.filter(pl.col(names[place]).cast(pl.String).is_in(list(decided)))
    frame = frame.group_by(names).agg(pl.col("n", "rows").sum())
    # Sums may be given for each combination of the other columns, or only for coarser ones.
    depths = {0, *range(len(layout.group), len(layout.group) + len(tested) + 1), len(names)}
    for key, field, name in zip(keys, fields, names, strict=True):
        if _is_vouched_for(field) or frame[name].n_unique() < 3:
            continue
        for strata in {tuple(it for it in names[:depth] if it != name) for depth in depths}:
            found = _labels_of_sums(frame, name, strata)
            # Where every second person is verified, the blank outcomes match by design.
            if labels_of(field, found) if key == OUTCOME else len(found):
                raise _error(field, found)


def _labels_of_sums(frame: pl.DataFrame, column: str, strata: Sequence[str]) -> pl.Series:
    n, by = pl.col("n"), [*map(pl.col, strata)] or [pl.lit(0)]
    rest = n.sum().over(by) - n
    beside = frame.with_columns(
        rest=rest,
        alone=pl.len().over([*strata, column]) == 1,
        labels=pl.col(column).n_unique().over(by),
        other_rows=pl.col("rows").sum().over(by) - pl.col("rows"),
    ).filter(pl.col("labels") > 1)
    rest, several = pl.col("rest"), pl.col("labels") > 2
    labels = beside.group_by(column).agg(
        equal=(pl.col("alone") & ((n - rest).abs() <= TOLERANCE * n)).all(),
        covers=(pl.col("alone") & (n >= rest)).all(),
        matches=several.sum(),
        surprise=n.clip(1, 0.5 / TOLERANCE).log().filter(several).sum(),
        grand=(pl.col("rows").sum() == 1) & (pl.col("other_rows").max() >= FEWEST_SUMMED_ROWS),
    )
    matches, surprise = pl.col("matches"), pl.col("surprise")
    repeated = (matches > 1) & (surprise >= math.log(frame[column].n_unique() / CHANCE))
    grand = pl.col("grand") & (matches > 0) & (surprise >= math.log(100)) & (not strata)
    found = labels.filter(pl.col("equal") & (repeated | grand))[column]
    # Where small cells are withheld, a sum exceeds what is left. Only its name can show that.
    covering = labels.filter(pl.col("covers") & (matches > 0))[column]
    named = [folded(label or "") in _TOTALS for label in covering.cast(pl.String)]
    return pl.concat([found, covering.filter(pl.Series(named, dtype=pl.Boolean))])


def _refuse_sum_of_scores(query: Query, cells: Block, among: Bools) -> None:
    """Below one row for each person: a group of one row, whose score is the sum of all others."""
    rows = cells[ROWS].to_numpy()
    for role, condition in query.layout.conditions.items():
        if not condition.is_threshold or rows.sum() <= FEWEST_SUMMED_ROWS:
            continue
        scores, half = cells[HIGH[role]].to_numpy(), float(cells[SUM[role]].sum()) / 2
        is_half = np.isclose(scores, half, rtol=1e-9, atol=0) & (half != 0)
        for place in np.flatnonzero(among & (rows == 1) & is_half)[:2].tolist():
            for name in query.layout.group:
                field, label = query.fields[name], cells[name][place : place + 1]
                if (cells[name] == label).sum() == 1 and not _is_vouched_for(field):
                    raise _error(field, label)


def _is_vouched_for(field: Field) -> bool:
    return field.all_real or field.name in field.options.categorical


def _error(field: Field, values: pl.Series) -> TableError:
    label = listed(sorted(labels_of(field, values).values())[:1]) or "blank"
    return TableError(
        f"Where {field.name!r} is {label}, a row is the sum of other rows, so their people would "
        "count twice. Remove those rows, or leave them out with `where`. If they are people of "
        f'their own, give `blanks` "{field.name}=", which says that all its values are real.'
    )
