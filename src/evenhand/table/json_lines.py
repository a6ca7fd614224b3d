"""Open JSON Lines, in which each value has its own type."""

import glob
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import narwhals as nw
import polars as pl

from evenhand.errors import FileError
from evenhand.table.cells import Converted, Form, mixed_column
from evenhand.table.engine import BATCH_ROWS, cause_of, renamed
from evenhand.table.options import ReadOptions
from evenhand.table.source import Table, column_names


@dataclass(frozen=True, eq=False, kw_only=True)
class JsonLines(Converted):
    def with_member(self, name: str, values: pl.Series) -> pl.LazyFrame:
        """Each line as written, with one more member at the end of its object."""
        member = pl.struct(pl.nth(1).alias(name)).struct.json_encode().str.strip_prefix("{")
        opened = pl.first().str.strip_chars_end().str.strip_suffix("}")
        comma = pl.when(opened.str.contains(r"^\s*\{\s*$")).then(pl.lit("")).otherwise(pl.lit(","))
        both = [_lines(self.paths[0]), values.to_frame("value").lazy()]
        return pl.concat(both, how="horizontal").select(opened + comma + member)


def open_json_lines(path: Path, options: ReadOptions) -> Table:
    """An audit reads every value as text, as in CSV, so that no type is forced on any."""
    scan = partial(pl.scan_ndjson, glob.escape(str(path)))
    try:
        try:
            schema = scan(infer_schema_length=None).collect_schema()
        except pl.exceptions.SchemaError:
            schema = _schema_of_mixed_shapes(path)
    except (pl.exceptions.ComputeError, ValueError) as error:
        raise FileError(
            f"{path.name} is not JSON Lines: it must be UTF-8 and hold one JSON object on each "
            f"line, with null in place of NaN. The parser says: {cause_of(error)}"
        ) from None
    header = tuple(schema)
    texts = nw.from_native(scan(schema=dict.fromkeys(header, pl.String)))
    frame = renamed(texts, header, column_names(header))

    def copy(form: Form) -> pl.LazyFrame:
        if form is Form.TEXT:
            return _as_text(path, header)
        typed = scan(schema=schema, ignore_errors=True)
        _check_types(path, typed)
        return typed

    return JsonLines(path.name, header, lambda _: frame, options, (path,), copy=copy)


def _schema_of_mixed_shapes(path: Path) -> pl.Schema:
    """Polars infers nothing at all if one member holds both arrays and plain values."""
    dtypes = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64}
    schema: dict[str, type[pl.DataType]] = {}
    for batch in _lines(path).collect_batches(chunk_size=BATCH_ROWS):
        for line in batch.to_series():
            if not isinstance(members := json.loads(line), dict):
                raise ValueError("a line holds no object")
            schema |= {name: dtypes.get(type(it), pl.String) for name, it in members.items()}
    return pl.Schema(schema)


def _lines(path: Path) -> pl.LazyFrame:
    lines = pl.scan_lines(path, glob=False).select(pl.first().str.strip_prefix("\ufeff"))
    return lines.filter(pl.first().str.strip_chars() != "")


def _as_text(path: Path, header: tuple[str, ...]) -> pl.LazyFrame:
    """Numbers keep their digits, and arrays and objects stay JSON."""
    schema = dict.fromkeys(header, pl.String)

    def text(value: object, nested: object) -> object:
        return value if isinstance(value, str | None) else json.dumps(nested, ensure_ascii=False)

    def cells(line: str) -> list[object]:
        spelled, parsed = json.loads(line, parse_int=str, parse_float=str), json.loads(line)
        return [text(spelled.get(name), parsed.get(name)) for name in header]

    def convert(lines: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(list(map(cells, lines.to_series())), schema, orient="row")

    return _lines(path).map_batches(convert, schema=schema, streamable=True)


def _check_types(path: Path, typed: pl.LazyFrame) -> None:
    """Refuse if one type for each column has changed any value."""
    both = pl.concat([_lines(path), typed.select(row=pl.struct(pl.all()))], how="horizontal")
    for batch in both.collect_batches(chunk_size=BATCH_ROWS):
        for line, row in batch.iter_rows():
            for name, value in json.loads(line).items():
                if not _is_same(value, row[name]):
                    raise mixed_column(path.name, name, ".jsonl or .csv")


def _is_same(written: object, read: object) -> bool:
    if isinstance(written, dict) and isinstance(read, dict):
        return all(_is_same(written.get(key), read.get(key)) for key in {*written, *read})
    if isinstance(written, list) and isinstance(read, list):
        return len(written) == len(read) and all(map(_is_same, written, read))
    return written == read and isinstance(written, bool) == isinstance(read, bool)
