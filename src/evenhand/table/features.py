"""A table's columns as a fitted model reads them, and its answers as a further column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.condition import as_number
from evenhand.errors import LimitError
from evenhand.table.cases import Column
from evenhand.table.cells import LARGEST_EXACT
from evenhand.table.engine import Frame, collect, count_rows, escaped, reading, renamed
from evenhand.table.field import MARKERS, Field, Storage
from evenhand.table.source import Table

MAX_CELLS_HELD = 500_000_000
"""4 GB of numbers."""

_PLACE = "\0place"


@dataclass(frozen=True)
class Features:
    """Some columns of every audited row, in memory and with their own types."""

    names: tuple[str, ...]
    """As the table calls them. The frame keeps the names as they were written."""
    frame: Any
    """A pandas or Polars frame."""

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def is_pandas(self) -> bool:
        return not isinstance(self.frame, pl.DataFrame)

    def take(self, rows: Ints | slice) -> "Features":
        return replace(self, frame=self.frame.iloc[rows] if self.is_pandas else self.frame[rows])

    def mixed(self, rows: Sequence[Ints]) -> "Features":
        """Rows that take each column from a row of its own: one array of rows for each column."""
        if not self.is_pandas:
            columns = zip(self.frame.get_columns(), rows, strict=True)
            return replace(self, frame=pl.DataFrame([it.gather(own) for it, own in columns]))
        frame, pandas = self.frame, nw.dependencies.get_pandas()
        taken = {
            name: pandas.Series(column.array.take(own), dtype=column.dtype, copy=False)
            for (name, column), own in zip(frame.items(), rows, strict=True)
        }
        return replace(self, frame=pandas.DataFrame(taken, copy=False))

    def holding(self, values: Mapping[str, object], order: Sequence[str]) -> "Features":
        """The columns in `order`. Those in `values`, new or not, hold that value in every row."""
        frame, labels = self.frame, dict(zip(self.names, self.frame.columns, strict=True))
        if self.is_pandas:
            frame = frame.copy(deep=False)
            for name, value in values.items():
                frame[labels.get(name, name)] = value
        else:
            frame = frame.with_columns(**{labels.get(n, n): pl.lit(v) for n, v in values.items()})
        return Features(tuple(order), frame[[labels.get(name, name) for name in order]])

    def as_pandas(self) -> "Features":
        import pandas as pd

        if self.is_pandas:
            return self
        columns = {
            it.name: pd.Categorical(it.to_numpy()) if _is_category(it) else it.to_numpy()
            for it in self.frame.get_columns()
        }
        return replace(self, frame=pd.DataFrame(columns))

    def coded(self) -> list[Column]:
        """Each column as numbers, or as codes of its labels."""
        columns = []
        for series in nw.from_native(self.frame, eager_only=True).iter_columns():
            if series.dtype.is_numeric():
                values = series.cast(nw.Float64).to_numpy().astype(np.float64)
                columns.append(Column(np.where(np.isfinite(values), values, np.nan)))
            else:
                levels, codes = np.unique(series.to_numpy().astype(str), return_inverse=True)
                columns.append(Column(codes.astype(np.float64), tuple(levels)))
        return columns


def numbered(table: Table) -> Table:
    """The table with each row's place, which `read_features` needs once rows have been left out.

    DuckDB and Spark promise no order from one query to the next, so their rows are copied.
    """
    with reading(table.name):
        if not table.query(table.columns[:1]).implementation.is_polars():
            _check_size(table, count_rows(table.query()), len(table.columns))
            copy = nw.from_native(collect(table.read(table.columns)).lazy())
            table = replace(table, read=lambda _: copy)
    if not nw.dependencies.is_pandas_dataframe(table.native):
        return table
    return with_values(table, _PLACE, np.arange(len(table.native)))


def read_features(table: Table, names: Sequence[str]) -> tuple[Table, Features]:
    """From a `numbered` table, which is given back without its numbers."""
    with reading(table.name):
        if _PLACE in table.columns:
            places = collect(table.query([_PLACE]).select(escaped(_PLACE))).to_series().to_numpy()
            header = tuple(name for name in table.header if name != _PLACE)
            native = table.native
            positions = [table.columns.index(name) for name in names]
            if max(positions) >= native.shape[1]:
                levels = [it for it in native.index.names if it is not None and it not in native]
                native = native.assign(**{it: native.index.get_level_values(it) for it in levels})
            frame = native.iloc[:, positions].iloc[places]
            return replace(table, header=header), Features(tuple(names), frame)
        fields, query = table.fields(names), table.query(names)
        _check_size(table, count_rows(query), len(names))
        stored = collect(query.select(*map(escaped, names))).get_columns()
    written = dict(zip(table.columns, table.header, strict=True))
    columns = [
        (_typed(fields[name], it) if table.paths else it).alias(written[name])
        for name, it in zip(names, stored, strict=True)
    ]
    return table, Features(tuple(names), pl.DataFrame(columns))


def with_values(table: Table, name: str, values: Floats | Ints) -> Table:
    """A `numbered` table with one value for each row under `name`, in place of any it had."""
    added = pl.DataFrame({name: values}).lazy()

    def read(columns: Sequence[str]) -> Frame:
        own = [column for column in dict.fromkeys(columns) if column != name]
        if name not in columns:
            return table.read(own)
        if not own:
            return nw.from_native(added)
        rest = renamed(table.query(own).select(*map(escaped, own)), map(escaped, own), own)
        return nw.from_native(pl.concat([rest.to_native(), added], how="horizontal"))

    header = table.header if name in table.columns else (*table.header, name)
    return replace(table, header=header, read=read)


def free_name(table: Table, name: str) -> str:
    """`name`, in as many brackets as set it apart from the table's columns."""
    while name in table.columns:
        name = f"({name})"
    return name


def _typed(field: Field, stored: pl.Series) -> pl.Series:
    """A file's text as the numbers or truth values that it spells, if all of it does.

    A number that `blanks` names stays a number, since the system saw it as one.
    """
    if field.storage is not Storage.TEXT or field.name in field.options.categorical:
        return stored
    field = replace(field, blanks=tuple(it for it in field.blanks if as_number(it) is None))
    numbers = pl.Series(field.numbers(stored)).fill_nan(None)
    words = set(field.tidy(stored.filter(numbers.is_null()).unique().drop_nulls()))
    words = {it.casefold() for it in words - field.blank_codes} - MARKERS
    if not words:
        whole = (
            not numbers.has_nulls() and ((numbers % 1 == 0) & (numbers.abs() < LARGEST_EXACT)).all()
        )
        return numbers.cast(pl.Int64) if whole else numbers
    text = field.tidy(stored)
    if words <= {"true", "false"} and numbers.is_null().all():
        return text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    return stored.set(text.is_in(list(field.blank_codes)).fill_null(False), None)


def _is_category(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.Categorical | pl.Enum)


def _check_size(table: Table, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS_HELD:
        raise LimitError(
            f"To call the system, {rows:,} rows of {columns:,} columns of {table.name} would be "
            f"held in memory, and the limit is {MAX_CELLS_HELD:,} cells. Give a sample, or score "
            "the table where it is and audit that column as the `decision`."
        )
