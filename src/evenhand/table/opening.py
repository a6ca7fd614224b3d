"""Open any table, given as a path or as a frame."""

import os
from collections.abc import Callable
from pathlib import Path

import narwhals as nw
import polars as pl

from evenhand.errors import FileError, listed
from evenhand.files import expanded
from evenhand.table.delimited import SUFFIXES, open_delimited
from evenhand.table.engine import reading, renamed
from evenhand.table.folders import PARQUET_SUFFIXES, open_folder
from evenhand.table.frames import open_frame
from evenhand.table.json_lines import open_json_lines
from evenhand.table.options import ReadOptions
from evenhand.table.panics import panics_unprinted
from evenhand.table.source import Table, column_names, suffix_of
from evenhand.table.statistical import READERS, open_statistical
from evenhand.table.workbooks import open_workbook

NO_OPTIONS = ReadOptions()


def open_table(source: object, options: ReadOptions = NO_OPTIONS) -> Table:
    """Find a table's columns. Its rows are read when they are needed."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        table = _open_path(expanded(source), options)
    else:
        table = open_frame(source, options)
    for column in options.categorical:
        table.field(column)
    return table


def _open_path(path: Path, options: ReadOptions) -> Table:
    with reading(str(path)[:200]), panics_unprinted():
        if path.is_dir():
            return open_folder(path, options, _READERS.keys() - {".txt"})
        if not path.is_file():
            raise FileError(f"There is no file {path}.")
        suffix = suffix_of(path)
        if suffix not in _READERS:
            raise FileError(
                f"Cannot tell what kind of table {path.name} is. "
                f"Its name must end in one of {listed(_READERS, len(_READERS))}."
            )
        return _READERS[suffix](path, options)


def _open_parquet(path: Path, options: ReadOptions) -> Table:
    query = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    header = tuple(query.collect_schema())
    frame = renamed(nw.from_native(query), header, column_names(header))
    return Table(path.name, header, lambda _: frame, options, (path,))


_READERS: dict[str, Callable[[Path, ReadOptions], Table]] = {
    **dict.fromkeys([*SUFFIXES, ".zip"], open_delimited),
    **dict.fromkeys(PARQUET_SUFFIXES, _open_parquet),
    **dict.fromkeys([".jsonl", ".ndjson"], open_json_lines),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], open_workbook),
    **dict.fromkeys(READERS, open_statistical),
}
