"""Cells that each have their own type, and the forms in which a table is copied unchanged."""

import datetime as dt
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import polars as pl

from evenhand.errors import TableError
from evenhand.table.source import Table

# Above this, a float no longer tells one whole number from the next.
LARGEST_EXACT = 2**53


class Form(Enum):
    TEXT = auto()
    """For CSV and TSV, whose cells have no type."""
    TYPED = auto()
    """For Parquet, JSON Lines and frames, where 1 and "1" differ."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Converted(Table):
    """A table whose `read` serves an audit, but is no faithful copy of its cells."""

    copy: Callable[[Form], pl.LazyFrame]
    """The same rows and columns as stored. Refuses where the form would change a cell."""


def as_text(cell: object, decimal: str | None = None) -> str | None:
    """A cell as a spreadsheet would save it in CSV, with all its digits."""
    match cell:
        case None | str():
            return cell
        case bool():
            return str(cell).upper()
        case float() if _is_whole(cell):
            return str(int(cell))
        case float():
            return str(cell).replace(".", ",") if decimal == "," else str(cell)
        case dt.timedelta():
            hours, rest = divmod(abs(cell), dt.timedelta(hours=1))
            return f"{'-' if cell < dt.timedelta() else ''}{hours}{str(rest).removeprefix('0')}"
    return str(cell)


def text_column(name: str, cells: Iterable[object], decimal: str | None = None) -> pl.Series:
    return pl.Series(name, [as_text(cell, decimal) for cell in cells], dtype=pl.String)


def typed_column(name: str, cells: Sequence[Any]) -> pl.Series | None:
    """The cells under the one type that holds them all exactly, if there is one."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {int, float}:
        if all(cell is None or _is_whole(cell) for cell in cells):
            return pl.Series(name, cells, dtype=pl.Float64).cast(pl.Int64)
        if len(kinds) > 1 and all(type(it) is float or not it or _is_whole(it) for it in cells):
            return pl.Series(name, cells, dtype=pl.Float64)
    if kinds == {dt.date, dt.datetime}:  # A workbook gives midnight as a date.
        return pl.Series(name, cells, dtype=pl.Datetime("us"), strict=False)
    if len(kinds) > 1:
        return None
    column = pl.Series(name, cells, dtype=None if kinds else pl.String)
    return None if column.dtype == pl.Object else column


def copied_column(table: str, name: str, cells: Sequence[Any], form: Form) -> pl.Series:
    if form is Form.TEXT:
        return text_column(name, cells)
    if (column := typed_column(name, cells)) is None:
        raise mixed_column(table, name)
    return column


def mixed_column(table: str, name: str, instead: str = ".csv or .tsv") -> TableError:
    return TableError(
        f"The column {name!r} of {table} holds values of several kinds, such as numbers and text. "
        f"Giving them one type would change some. Write the table as {instead}, which keeps them."
    )


def _is_whole(number: float) -> bool:
    return abs(number) <= LARGEST_EXACT and number % 1 == 0
