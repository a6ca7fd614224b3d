"""Open Stata, SPSS and SAS files: their codes, and the labels of those codes."""

import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.errors import FileError, MissingExtraError
from evenhand.table.cells import Converted, Form, as_text, copied_column
from evenhand.table.engine import Frame
from evenhand.table.field import PADDING
from evenhand.table.options import ReadOptions
from evenhand.table.source import Table, is_packed, suffix_of

# The name of each format's reader in pyreadstat.
READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
# The formats in which a value can be declared missing and still keep its code.
_WITH_MISSING_CODES = (".dta", ".sav", ".zsav", ".sas7bdat")


def open_statistical(path: Path, options: ReadOptions) -> Table:
    try:
        import pyreadstat
    except ImportError:
        raise MissingExtraError(f"Reading {path.name}", "stats") from None
    file = _File(pyreadstat, path, options.encoding)

    @cache
    def query(columns: tuple[str, ...]) -> Frame:
        return nw.from_native(
            pl.LazyFrame([file.column(*it) for it in file.cells(columns).items()])
        )

    return Converted(
        path.name,
        tuple(file.about.column_names),
        lambda columns: query(tuple(columns)),
        options,
        (path,),
        value_labels=file.value_labels(),
        copy=file.copy,
    )


@dataclass(frozen=True)
class _File:
    pyreadstat: ModuleType
    path: Path
    encoding: str | None

    @cached_property
    def about(self) -> Any:
        return self._read(metadataonly=True)[1]

    def cells(self, columns: Sequence[str], **settings: bool) -> dict[str, list[Any]]:
        """A column with a date beyond the calendar stays as the numbers that it stores."""
        try:
            cells: dict[str, list[Any]] = self._read(usecols=list(columns), **settings)[0]
        except OverflowError:
            if len(columns) == 1:
                return self.cells(columns, disable_datetime_conversion=True, **settings)
            return {name: self.cells([name], **settings)[name] for name in columns}
        return cells

    def column(self, name: str, cells: list[Any]) -> pl.Series:
        """In the precision in which it was stored."""
        column = pl.Series(name, cells)
        return (
            column.cast(pl.Float32) if self._is_single(name) and column.dtype.is_float() else column
        )

    def copy(self, form: Form) -> pl.LazyFrame:
        keep = {"user_missing": True} if suffix_of(self.path) in _WITH_MISSING_CODES else {}
        return pl.LazyFrame(
            [
                copied_column(self.path.name, name, self._as_typed_in(name, cells), form)
                for name, cells in self.cells(self.about.column_names, **keep).items()
            ]
        )

    def value_labels(self) -> dict[str, dict[str, str]]:
        labels: Mapping[str, Mapping[Any, str]] = self.about.variable_value_labels
        # SAS keeps value labels in a catalogue of their own.
        catalogues = [self.path.with_suffix(".sas7bcat"), self.path.with_name("formats.sas7bcat")]
        found = next(filter(Path.is_file, catalogues), None)
        if found and suffix_of(self.path) == ".sas7bdat":
            formats = self.pyreadstat.read_sas7bcat(found, output_format="dict")[1].value_labels
            named = self.about.variable_to_label
            labels = {column: formats[it] for column, it in named.items() if it in formats}
        return {
            column: {str(as_text(code)).strip(PADDING): text for code, text in own.items() if text}
            for column, own in labels.items()
        }

    def _as_typed_in(self, name: str, cells: list[Any]) -> list[Any]:
        """With 5.7 for a single-precision 5.6999998, and `.a` for the missing value called a."""
        if self.about.readstat_variable_types[name] == "string":
            return cells
        if self._is_single(name):
            cells = [float(str(np.float32(it))) if type(it) is float else it for it in cells]
        return [f".{cell}" if isinstance(cell, str) else cell for cell in cells]

    def _is_single(self, name: str) -> bool:
        return bool(self.about.readstat_variable_types[name] == "float")

    def _read(self, **settings: object) -> Any:
        suffix = suffix_of(self.path)
        if self.encoding and suffix != ".por":  # A portable file carries its own character table.
            settings["encoding"] = self.encoding
        reader = getattr(self.pyreadstat, READERS[suffix])
        try:
            with (gzip.open if is_packed(self.path) else open)(self.path, "rb") as file:
                return reader(file, output_format="dict", **settings)
        except UnicodeError:
            raise FileError(
                f"The text in {self.path.name} is not {self.encoding or 'UTF-8'}. "
                "Name its `encoding`, such as cp1252."
            ) from None
