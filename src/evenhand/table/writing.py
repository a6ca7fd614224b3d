"""Write a table, whole or not at all, and never over an input."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import narwhals as nw
import polars as pl

from evenhand.errors import FileError, TableError, listed
from evenhand.files import PathLike, check_destination, replacing
from evenhand.table.cells import Form
from evenhand.table.deciding import extended, new_column
from evenhand.table.engine import cause_of, reading
from evenhand.table.json_lines import JsonLines
from evenhand.table.panics import panics_unprinted
from evenhand.table.source import Table

SUFFIXES = {".csv": Form.TEXT, ".tsv": Form.TEXT, ".parquet": Form.TYPED, ".jsonl": Form.TYPED}

# What a spreadsheet would run as a formula; a signed number or a lone sign is safe.
_FORMULA = r"^\s*[=+\-@]"
_SIGNED_NUMBER = r"^\s*[+-][0-9.,\s]*([0-9][eE][+-]?[0-9]+|%)?\s*$"


def write_table(
    frame: pl.DataFrame | pl.LazyFrame, path: PathLike, inputs: Iterable[PathLike] = ()
) -> None:
    """Write a frame in the format that the name of `path` asks for."""
    _write(frame.lazy(), path, inputs, frame.collect_schema().names(), ",")


def write_with_column(
    table: Table, name: str, rule: nw.Expr, path: PathLike, inputs: Iterable[PathLike] = ()
) -> None:
    """Write every row and column of the table, in order, and then the rule's answer."""
    inputs, suffix = [*table.paths, *inputs], _suffix(path)
    check_destination(path, inputs)
    with reading(table.name):
        if isinstance(table, JsonLines) and suffix == ".jsonl":
            lines = table.with_member(name, new_column(table, name, rule))
            with _writing(path, inputs) as file:
                lines.sink_csv(file, include_header=False, quote_style="never")
            return
        frame = extended(table, name, rule, SUFFIXES[suffix])
        if not frame.implementation.is_polars():
            raise TableError(
                f"A {frame.implementation} frame is written by its own engine: "
                "add the column to the frame, and save that."
            )
        # Decimal commas are copied as they are, so their semicolons must stay too.
        separator = ";" if table.separator == ";" else ","
        _write(frame.to_native(), path, inputs, [*table.header, name], separator)


def _suffix(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise FileError(f"Cannot write {path}: its name must end in one of {listed(SUFFIXES)}.")
    return suffix


@contextmanager
def _writing(path: PathLike, inputs: Iterable[PathLike]) -> Iterator[IO[bytes]]:
    try:
        with replacing(path, inputs) as scratch, scratch.open("wb") as file, panics_unprinted():
            yield file
    except pl.exceptions.PolarsError as error:
        raise FileError(f"Cannot write {path}: {cause_of(error)}") from error


def _write(
    frame: pl.LazyFrame,
    path: PathLike,
    inputs: Iterable[PathLike],
    header: Sequence[str],
    csv_separator: str,
) -> None:
    suffix = _suffix(path)
    with _writing(path, inputs) as file:
        if suffix == ".parquet":
            frame.sink_parquet(file)
        elif lost := _not_kept(frame, suffix):
            raise FileError(
                f"Cannot write {path}: a {suffix} file cannot keep {lost}. Write .parquet instead."
            )
        elif suffix == ".jsonl":
            frame.sink_ndjson(file)
        else:
            separator = "\t" if suffix == ".tsv" else csv_separator
            # The header goes as a row of its own, since its names may repeat.
            for part in (pl.LazyFrame([header], orient="row"), frame):
                _inert(part).sink_csv(file, separator=separator, include_header=False)


def _not_kept(frame: pl.LazyFrame, suffix: str) -> str | None:
    """The first values that a text format would lose, in words."""
    is_json = suffix == ".jsonl"
    for name, dtype in frame.collect_schema().items():
        if dtype == pl.Binary or (not is_json and (dtype.is_nested() or dtype == pl.Duration)):
            return f"the {'nested' if dtype.is_nested() else dtype.base_type()} values of {name!r}"
    if is_json:
        finite = frame.select(pl.selectors.float().is_finite().all()).collect(engine="streaming")
        for column in finite:
            if not column.item():
                return f"the NaN or infinite values of {column.name!r}"
    return None


def _inert(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Put an apostrophe before any text that a spreadsheet would otherwise run."""
    texts = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    text = texts.cast(pl.String)
    live = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return frame.with_columns(pl.when(live).then("'" + text).otherwise(text).name.keep())
