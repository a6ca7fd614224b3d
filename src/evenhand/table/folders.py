"""Open a folder of Parquet files as one table, with a column for each `key=value` level."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import narwhals as nw
import polars as pl

from evenhand.errors import FileError, listed
from evenhand.table.cells import Converted, Form, mixed_column
from evenhand.table.engine import Frame, reading
from evenhand.table.options import ReadOptions
from evenhand.table.source import Table, column_names, digest, suffix_of

PARQUET_SUFFIXES = (".parquet", ".pq")

_MAGIC = b"PAR1"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FILE = "%file"


@dataclass(frozen=True, eq=False, kw_only=True)
class Folder(Converted):
    files: tuple[Path, ...]

    def fingerprint(self) -> str:
        """The SHA-256 of the names and digests of the files that are read."""
        (folder,) = self.paths
        listing = hashlib.sha256()
        with reading(self.name):
            for name in sorted(file.relative_to(folder).as_posix() for file in self.files):
                line = f"{digest(folder / name)}  {name}\n"
                listing.update(line.encode(errors="surrogateescape"))
        return listing.hexdigest()


def open_folder(path: Path, options: ReadOptions, table_suffixes: Collection[str]) -> Table:
    """A file that ends in one of `table_suffixes` may hold rows, so it is never passed over."""
    files, notes = _parquet_files(path, table_suffixes)
    parts = _scan(path, files)
    schemas = [part.collect_schema() for part in parts]
    header = tuple(dict.fromkeys(name for schema in schemas for name in schema))
    written = dict(zip(column_names(header), header, strict=True))
    # Parts that disagree on a column's kind are joined as text, as their CSV files would be.
    mixed = [it for it in header if len({_kind(s[it]) for s in schemas if it in s} - {None}) > 1]

    def joined(columns: Sequence[str]) -> pl.LazyFrame:
        def column(name: str, schema: pl.Schema) -> pl.Expr:
            if written[name] not in schema:
                return pl.repeat(None, pl.len()).alias(name)
            stored = pl.nth(schema.names().index(written[name])).alias(name)
            return stored.cast(pl.String) if written[name] in mixed else stored

        selected = (
            part.select(column(name, schema) for name in dict.fromkeys(columns))
            for part, schema in zip(parts, schemas, strict=True)
        )
        return pl.concat(selected, how="vertical_relaxed")

    def read(columns: Sequence[str]) -> Frame:
        return nw.from_native(joined(columns))

    def copy(form: Form) -> pl.LazyFrame:
        if mixed and form is Form.TYPED:
            raise mixed_column(str(path), mixed[0])
        return joined(list(written))

    name = path.name or str(path)
    return Folder(name, header, read, options, (path,), notes=notes, copy=copy, files=tuple(files))


def _parquet_files(
    folder: Path, table_suffixes: Collection[str]
) -> tuple[list[Path], tuple[str, ...]]:
    """The files to read, and a note that names the others."""
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise FileError(
            f"{folder} is a Delta or Iceberg table, whose files include deleted rows. "
            "Open it with Polars, DuckDB or Spark, and pass the frame."
        )
    found = sorted(_visible_files(folder, set()))
    if not (files := list(filter(_is_parquet, found))):
        raise FileError(f"The folder {folder} holds no Parquet files.")
    others = [file.relative_to(folder) for file in sorted(set(found) - set(files))]
    if tables := [str(file) for file in others if suffix_of(file) in table_suffixes]:
        raise FileError(
            f"Only Parquet is read from a folder, so the rows of {listed(tables)} in {folder} "
            "would be left out. Save them as Parquet, or move them elsewhere."
        )
    note = f"Not read, since they are not Parquet files: {listed([str(it) for it in others])}."
    return files, (note,) if others else ()


def _visible_files(folder: Path, seen: set[str]) -> Iterator[Path]:
    """Each file once, however many links lead to it, without the markers that writers leave."""
    for entry in sorted(folder.iterdir(), key=lambda entry: (entry.is_symlink(), entry)):
        is_marker = entry.name.startswith((".", "_")) and not (entry.is_dir() and "=" in entry.name)
        if not is_marker and (real := os.path.realpath(entry)) not in seen:
            seen.add(real)
            yield from _visible_files(entry, seen) if entry.is_dir() else [entry]


def _is_parquet(path: Path) -> bool:
    """By its name as well as its first bytes, so that a damaged part is an error."""
    if {suffix.lower() for suffix in path.suffixes[-2:]} & {*PARQUET_SUFFIXES}:
        return path.suffix.lower() != ".crc"
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def _scan(folder: Path, files: Sequence[Path]) -> list[pl.LazyFrame]:
    """One query for each run of files with the same schema."""
    partitions = _partitions(folder, files)
    parts = []
    for schema, run in groupby(files, key=_schema):
        part = pl.scan_parquet(
            list(run), glob=False, hive_partitioning=False, include_file_paths=_FILE
        )
        levels = (
            pl.col(_FILE).replace_strict([it.as_posix() for it in files], values).alias(values.name)
            for values in partitions
            if values.name not in schema
        )
        parts.append(part.with_columns(levels).drop(_FILE))
    return parts


def _schema(file: Path) -> pl.Schema:
    with reading(str(file)):
        return pl.scan_parquet(file, glob=False, hive_partitioning=False).collect_schema()


def _partitions(folder: Path, files: Sequence[Path]) -> list[pl.Series]:
    """Each key's value for each file. Polars would also take keys from above the folder."""
    splits = ([it.partition("=") for it in file.relative_to(folder).parent.parts] for file in files)
    levels = [{unquote(key): unquote(value) for key, sign, value in it if sign} for it in splits]
    columns = []
    for key in dict.fromkeys(key for level in levels for key in level):
        found = (level.get(key) for level in levels)
        values = [None if value in ("", _NULL_PARTITION) else value for value in found]
        whole = all(value is None or _PLAIN_INTEGER.fullmatch(value) for value in values)
        columns.append(pl.Series(key, values, pl.String).cast(pl.Int64 if whole else pl.String))
    return columns


def _kind(dtype: pl.DataType) -> object:
    """Types of one kind widen to a common type with no value changed."""
    if dtype == pl.Null:
        return None
    return pl.Int64 if dtype.is_integer() else dtype.base_type()
