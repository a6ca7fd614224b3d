"""Apply a rule, given as an expression, to every row of a table where it is held."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.arrays import Bools
from evenhand.errors import OptionError, TableError
from evenhand.table.cells import Converted, Form
from evenhand.table.engine import (
    Frame,
    batches,
    collect,
    count_rows,
    escaped,
    is_ordered,
    reading,
    renamed,
)
from evenhand.table.source import Table

SHOWN_ROWS = 5

_ANSWER = "%answer"  # No column is escaped to this name.


@dataclass(frozen=True)
class FoundRows:
    count: int
    first: tuple[int, ...]
    """Counted from 1, below the header. Empty on Spark, whose rows have no order."""

    def __str__(self) -> str:
        if not self.first:
            return f"{self.count:,} of the rows"
        more = f" and {self.count - len(self.first):,} more" if self.count > len(self.first) else ""
        return f"row{'s' if self.count > 1 else ''} {', '.join(map(str, self.first))}{more}"


def find_rows(table: Table, test: nw.Expr) -> FoundRows:
    """The rows where `test` is true."""
    with reading(table.name):
        found = _answers(table, test.fill_null(False))
        if not is_ordered(found):
            return FoundRows(count_rows(found.filter(nw.col(_ANSWER))), ())
        count, passed = 0, 0
        first: list[int] = []
        for batch in batches(found):
            places = batch[_ANSWER].arg_true()
            first += [passed + place + 1 for place in places.head(SHOWN_ROWS - len(first))]
            count, passed = count + len(places), passed + len(batch)
    return FoundRows(count, tuple(first))


def extremes(table: Table, number: nw.Expr) -> tuple[float, float]:
    """The least and the greatest of some numbers, at least one of which is not null."""
    with reading(table.name):
        answer = nw.col(_ANSWER)
        ends = _answers(table, number).select(low=answer.min(), high=answer.max())
        low, high = collect(ends).row(0)
    return low, high


def decide(table: Table, rule: nw.Expr) -> Bools:
    """The rule's answer for each row, in order."""
    with reading(table.name):
        answers = collect(_answers(table, rule)).to_series()
    if answers.has_nulls():
        raise TableError(f"The rule gives no answer for {find_rows(table, rule.is_null())}.")
    return answers.to_numpy().astype(np.bool_)


def with_column(table: Table, name: str, rule: nw.Expr) -> Any:
    """The user's own kind of frame with one more column. A file gives a lazy Polars frame."""
    with reading(table.name):
        if not table.in_memory:
            return extended(table, name, rule, Form.TYPED).to_native()
        values = new_column(table, name, rule)
        if nw.dependencies.is_pandas_dataframe(table.native):
            return table.native.assign(**{name: values.to_numpy()})
        own = nw.from_native(table.native, eager_only=True)
        column = values if own.implementation.is_polars() else values.to_arrow()
        return own.with_columns(nw.new_series(name, column, backend=own.implementation)).to_native()


def new_column(table: Table, name: str, rule: nw.Expr) -> pl.Series:
    _check_name(table, name)
    return collect(_answers(table, rule)).to_series().alias(name)


def extended(table: Table, name: str, rule: nw.Expr, form: Form) -> Frame:
    """A query for the table's columns as they are stored, and then the rule's answer."""
    distinct = len(set(table.header)) == len(table.header)
    names = [*(table.header if distinct else table.columns), name]
    if isinstance(table, Converted):
        answers = new_column(table, name, rule).to_frame().lazy()
        copy = table.copy(form)
        copy = copy.rename(dict(zip(copy.collect_schema(), names[:-1], strict=True)))
        return nw.from_native(pl.concat([copy, answers], how="horizontal"))
    _check_name(table, name)
    frame = table.query().select(*map(escaped, table.columns), rule.alias(escaped(name)))
    return renamed(frame, map(escaped, [*table.columns, name]), names)


def _check_name(table: Table, name: str) -> None:
    # DuckDB and Spark would replace a column whose name differs only in case.
    if name.casefold() in map(str.casefold, (*table.columns, *table.header)):
        raise OptionError(
            f"{table.name} already has a column {name!r}. Choose another name for the new one."
        )


def _answers(table: Table, rule: nw.Expr) -> Frame:
    # Adding the column first gives every row an answer even where the rule is a constant.
    return table.query().with_columns(rule.alias(_ANSWER)).select(_ANSWER)
