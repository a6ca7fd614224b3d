"""Open a dataframe. Lazy ones stay in their engine; those in memory are queried with Polars."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.errors import OptionError
from evenhand.table.cells import Converted, Form, copied_column
from evenhand.table.engine import Frame, reading, renamed
from evenhand.table.options import ReadOptions
from evenhand.table.source import Table, column_names

NAME = "the table"


def open_frame(native: Any, options: ReadOptions) -> Table:
    if nw.dependencies.is_pandas_dataframe(native):
        return _open_pandas(native, options)
    with reading(NAME):
        frame = nw.from_native(native, pass_through=True)
        if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
            raise OptionError(
                "Expected a path or a pandas, Polars, Arrow, DuckDB or Spark frame, "
                f"not {type(native).__name__}."
            )
        header = tuple(frame.columns)
    if isinstance(frame, nw.LazyFrame):
        query = renamed(frame, header, column_names(header))
        return Table(NAME, header, lambda _: query, options, native=native)
    read = _reader(header, lambda place: frame.get_column(header[place]).to_polars())
    return Table(NAME, header, read, options, native=native, in_memory=True)


def _reader(
    header: tuple[str, ...], convert: Callable[[int], pl.Series]
) -> Callable[[Sequence[str]], Frame]:
    """Converts each column when it is first needed."""
    places = {name: place for place, name in enumerate(column_names(header))}
    column = cache(lambda name: convert(places[name]).alias(name))

    def read(columns: Sequence[str]) -> Frame:
        return nw.from_native(pl.DataFrame([column(name) for name in columns]).lazy())

    return read


def _open_pandas(native: Any, options: ReadOptions) -> Table:
    # A named index, such as the one that `groupby` leaves, is read as columns.
    levels = [name for name in native.index.names if name is not None and name not in native]
    header = tuple(str(name) for name in (*native.columns, *levels))

    def column(place: int) -> Any:
        if (level := place - native.shape[1]) < 0:
            return native.iloc[:, place]
        return native.index.get_level_values(levels[level]).to_series()

    def copy(form: Form) -> pl.LazyFrame:
        names = enumerate(column_names(header))
        return pl.LazyFrame([_copied(name, column(place), form) for place, name in names])

    read = _reader(header, lambda place: _from_pandas(column(place)))
    return Converted(NAME, header, read, options, native=native, in_memory=True, copy=copy)


def _copied(name: str, series: Any, form: Form) -> pl.Series:
    if series.dtype.kind in "biuf":
        numbers = _from_pandas(series).alias(name)
        return numbers.fill_nan(None) if numbers.dtype.is_float() else numbers
    cells = [
        None if is_blank else cell.to_pydatetime() if hasattr(cell, "to_pydatetime") else cell
        for cell, is_blank in zip(series.tolist(), series.isna(), strict=True)
    ]
    return copied_column(NAME, name, cells, form)


def _from_pandas(series: Any) -> pl.Series:
    """Unlike `polars.from_pandas`, this takes mixed objects and does not need PyArrow."""
    dtype = getattr(series.dtype, "numpy_dtype", series.dtype)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        if dtype is series.dtype:
            return pl.Series(series.to_numpy())
        filled = pl.Series(series.to_numpy(dtype, na_value=dtype.type(0)))
        return filled.scatter(np.flatnonzero(series.isna()), None)
    if getattr(series.dtype, "storage", None) == "pyarrow":
        return pl.Series(series)
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError):  # Lists and dictionaries cannot be hashed.
        codes, distinct = series.map(str).factorize()
    labels = pl.Series([*map(str, distinct.tolist()), None], dtype=pl.String)
    if series.dtype.name == "category":
        labels = labels.cast(pl.Categorical)
    return labels.gather(codes)
