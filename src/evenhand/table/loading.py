"""The one path from any table to the estimators."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evenhand.arrays import Ints
from evenhand.errors import OptionError, TableError, listed, unknown
from evenhand.schema.columns import ColumnReading
from evenhand.table.cases import DECISION, OUTCOME, Cases
from evenhand.table.codebook import Codebook, learn
from evenhand.table.dataset import Dataset, Layout, Sample, Tally
from evenhand.table.engine import Block, as_block, batches, collect, count_rows, reading, select
from evenhand.table.groups import check_group_count, count_groups
from evenhand.table.merging import merge
from evenhand.table.quantiles import resolved
from evenhand.table.query import Query
from evenhand.table.sampling import FEWEST_ROWS, draw, is_crowded, looks_crowded
from evenhand.table.sides import read_sides
from evenhand.table.source import Table

FIRST_ROWS = 20_000

_MANY_VALUES = 1_000
_FOR_A_COLUMN = re.compile(r"([^\W\d][^=<>!]*)=.*")


def load(table: Table, layout: Layout, seed: int = 0) -> Dataset:
    """Count the table's distinct rows where it is held, or draw a sample if they are too many."""
    if not (layout.group or layout.conditions or layout.covariates):
        raise OptionError("No column was named.")
    if len(set(layout.group)) < len(layout.group):
        raise OptionError(f"The group names a column twice: {listed(layout.group)}.")
    with reading(table.name):
        decision, outcome = (
            condition and resolved(table, condition, layout.counts, layout.weights)
            for condition in (layout.decision, layout.outcome)
        )
        query = Query.of(table, replace(layout, decision=decision, outcome=outcome))
        rows = len(table.native) if table.in_memory else count_rows(query.frame)
        if not rows:
            raise TableError(f"{table.name} has no rows.")
        if rows <= FEWEST_ROWS or not looks_crowded(query, _peek(query), rows):
            cells = query.cells(query.keys())
            if cells is not None and not is_crowded(query, cells, rows):
                book, tally = learn(query, cells, ((name, cells) for name in layout.covariates))
                return _dataset(table, query, book, tally, merge([book.code(cells)]), None)
        return _dataset(table, query, *draw(query, table.name, rows, seed))


def _peek(query: Query) -> Block:
    """The first rows. A column with far too many values is refused here, before the long work."""
    layout, columns = query.layout, query.stored(*query.fields)
    first = as_block(collect(select(query.frame, columns).head(FIRST_ROWS)), columns)
    if layout.group and layout.groups is None:
        check_group_count(
            layout.group, count_groups([query.fields[it] for it in layout.group], first)
        )
    for condition in layout.conditions.values():
        values = first[condition.name]
        if condition.operator is None and values.n_unique() > _MANY_VALUES:
            read_sides(query.fields[condition.name], condition, values, np.ones(len(values)))
    return first


def _dataset(
    table: Table, query: Query, book: Codebook, tally: Tally, cases: Cases, sample: Sample | None
) -> Dataset:
    columns = table.tested + book.columns
    _check_blanks(table, columns)
    parts = book.grouping.parts if book.grouping else {}
    return Dataset(
        cases,
        sample,
        groups=tuple(parts),
        group_parts=tuple(parts.values()),
        group_people=book.grouping.people if book.grouping else np.zeros(0),
        decision=book.conditions.get(DECISION),
        outcome=book.conditions.get(OUTCOME),
        tally=replace(tally, excluded=table.excluded),
        rows=partial(_rows, table.name, query, book),
        notes=tuple(dict.fromkeys(table.notes + book.notes)),
        pools_groups=bool(book.grouping and book.grouping.pooled),
        columns=columns,
        largest_undecided_group=book.grouping.largest_undecided if book.grouping else 0.0,
        group_value_labels=book.grouping.value_labels if book.grouping else (),
    )


def _rows(name: str, query: Query, book: Codebook) -> tuple[Ints, Cases]:
    with reading(name):
        frame = pl.concat(batches(select(query.frame, query.keys() | query.amounts())))
    block = as_block(frame, query.row_names())
    return np.flatnonzero(book.uses(block)), book.code(block)


def _check_blanks(table: Table, columns: tuple[ColumnReading, ...]) -> None:
    """An item such as `scor=-999` that is no value of the table is meant for some column."""
    found = {blank.value for column in columns for blank in column.blanks}
    for item in table.options.blanks_by_column(table.columns)[None]:
        if item not in found and (match := _FOR_A_COLUMN.fullmatch(item)):
            missing = unknown("column", match[1].strip(), table.columns)
            raise OptionError(f"`blanks` has {listed([item])}. {missing}")
