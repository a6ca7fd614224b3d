"""A table that has been opened but not read, wherever it is held."""

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import narwhals as nw
from narwhals.dtypes import DType

from evenhand.errors import LimitError, OptionError, TableError, listed, unknown
from evenhand.schema.columns import ColumnReading
from evenhand.table.engine import Frame, collect, count_rows, escaped, reading, renamed, select
from evenhand.table.field import PADDING, Field, storage_of
from evenhand.table.labels import MAX_LEVELS, labels_of, one_spelling, with_dates
from evenhand.table.options import UNDECIDED, ReadOptions

# A thousand and more under one decimal mark, and a fraction under the other.
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def column_names(header: Iterable[object]) -> tuple[str, ...]:
    """A distinct name for each column: unpadded, and numbered where it is absent or repeated."""
    names: dict[str, None] = {}
    for place, written in enumerate(header, start=1):
        name = str(written).strip(PADDING) or f"column {place}"
        while name in names:
            name = f"{name} (column {place})"
        names[name] = None
    return tuple(names)


@dataclass(frozen=True, eq=False)
class Table:
    """Made by `open_table`."""

    name: str
    header: tuple[str, ...]
    """The column names as written."""
    read: Callable[[Sequence[str]], Frame]
    """Gives a query with at least these of `columns`."""
    options: ReadOptions
    paths: tuple[Path, ...] = ()
    """The file or folder that it comes from."""
    native: Any = None
    """The user's own frame, if it comes from one."""
    in_memory: bool = False
    """Whether that frame is an eager one."""
    separator: str | None = None
    notes: tuple[str, ...] = ()
    value_labels: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)
    """For a column of codes, the label of each code, which is written as tidy text such as "9"."""
    excluded: int = 0
    """The rows that `restricted` has removed."""
    tested: tuple[ColumnReading, ...] = ()
    """How `restricted` and `derived` have read the columns of their conditions."""

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return column_names(self.header)

    def fingerprint(self) -> str | None:
        """The SHA-256 of the file."""
        if not self.paths:
            return None
        (path,) = self.paths
        with reading(self.name):
            return digest(path)

    def query(self, columns: Sequence[str] | None = None) -> Frame:
        """At least these columns, or all of them, under their `escaped` names."""
        columns = self.columns if columns is None else columns
        return renamed(self.read(columns), columns, map(escaped, columns))

    def field(self, column: str) -> Field:
        return self.fields([column])[column]

    def fields(self, columns: Sequence[str]) -> dict[str, Field]:
        with reading(self.name):
            for column in columns:
                if column not in self.columns:
                    raise OptionError(unknown("column", column, self.columns))
                if column in self._repeated:
                    self._check_copies(column)
            frame = self.query(columns)
            dtypes = frame.collect_schema()
            fields = {it: self._field(it, dtypes[escaped(it)], frame) for it in columns}
            if self.options.decimal == UNDECIDED:
                self._check_decimal_mark(fields.values(), frame)
        return fields

    def numeric_field(self, column: str) -> Field:
        """The field, to be read as dates if its first values are dates."""
        with reading(self.name):
            return with_dates(self.field(column), self.query([column]))

    def number(self, column: str) -> nw.Expr:
        """The column as floats: null where it is blank or spells no number."""
        return self.numeric_field(column).number()

    def label(self, column: str, known: Iterable[str] = ()) -> nw.Expr:
        """The column as labels: null where it is blank. Looks up its distinct values at once.

        Where case is ignored, labels take their spelling from those already `known`.
        """
        field = self.field(column)
        with reading(self.name):
            distinct = self.query([column]).select(field.text().alias("text")).unique()
            stored = collect(distinct.head(MAX_LEVELS + 1)).to_series()
        if len(stored) > MAX_LEVELS:
            raise LimitError(f"{column!r} holds more than {MAX_LEVELS:,} different labels.")
        labels = one_spelling(field, labels_of(field, stored), known)
        if not labels:
            return nw.when(field.text().is_null()).then(field.text())
        return field.text().replace_strict(labels, default=nw.lit(None, nw.String))

    def _field(self, column: str, dtype: DType, frame: Frame) -> Field:
        named = self.options.blanks_by_column(self.columns)
        own = named.get(column, [])
        all_real = "" in own
        return Field(
            column,
            storage_of(column, dtype),
            self.options,
            frame.implementation,
            blanks=tuple(filter(None, own if all_real else own + named[None])),
            all_real=all_real,
            value_labels=self.value_labels.get(column, {}),
        )

    @cached_property
    def _unambiguous(self) -> set[str]:
        """The columns that `_check_decimal_mark` has passed."""
        return set(self.options.categorical)

    def _check_decimal_mark(self, fields: Iterable[Field], frame: Frame) -> None:
        unchecked = [it for it in fields if it.is_text and it.name not in self._unambiguous]
        if not unchecked:
            return
        texts = {it.name: it.text().str.strip_chars(PADDING) for it in unchecked}
        found = {
            it: nw.when(text.str.contains(_AMBIGUOUS)).then(text) for it, text in texts.items()
        }
        examples = collect(select(frame, found).select(nw.all().max())).row(0)
        for name, example in zip(texts, examples, strict=True):
            if example is not None:
                raise TableError(
                    f"{name!r} holds {listed([example])}, and nothing in {self.name} shows whether "
                    "that mark sets off thousands or decimals. Set `decimal` to the decimal mark "
                    "of the file: '.' or ','."
                )
        self._unambiguous.update(texts)

    @cached_property
    def _repeated(self) -> set[str]:
        written = Counter(name.strip(PADDING) for name in self.header)
        return {name for name, times in written.items() if times > 1}

    def _check_copies(self, column: str) -> None:
        pairs = zip(self.columns, self.header, strict=True)
        copies = [name for name, written in pairs if written.strip(PADDING) == column]
        first, *others = (
            nw.col(escaped(name)).cast(nw.String).str.strip_chars().fill_null("") for name in copies
        )
        differs = nw.any_horizontal((first != other for other in others), ignore_nulls=True)
        if count_rows(self.query(copies).filter(differs)):
            raise TableError(
                f"{self.name} has {len(copies)} columns called {column!r}, and they differ. "
                "Rename or remove all but one."
            )


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def suffix_of(path: Path) -> str:
    """The ending that tells a file's format, packed or not."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
