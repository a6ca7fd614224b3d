"""One column's stored values, and what they spell: a number, a date, a label or a blank."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dtypes import DType

from evenhand.arrays import Floats
from evenhand.condition import DAY, NUMBER, ORDERINGS, Condition, as_number, as_seconds
from evenhand.errors import OptionError, TableError
from evenhand.table.dates import day_cut, spelled_seconds, stored_seconds
from evenhand.table.engine import escaped
from evenhand.table.options import ReadOptions

PADDING = " \t\r\n\u00a0\u200b\u202f\ufeff"

# What R, Stata, SAS, Excel, pandas and databases write for a missing value, in lower case.
MARKERS = frozenset(
    ["na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "."]
    + [f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
)

# Under each decimal mark, a number whose digits the other mark sets in groups of three.
_GROUPED = {
    ".": r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?",
    ",": r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]*)?",
}
_THOUSANDS = {".": ",", ",": "."}
_MIDNIGHT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]00:00(?::00(?:\.0+)?)?$"


class Storage(Enum):
    NUMBER = auto()
    SINGLE = auto()
    """A float of less than double precision."""
    DECIMAL = auto()
    BOOLEAN = auto()
    CATEGORY = auto()
    TEXT = auto()
    DATE = auto()
    """A date, or a date and time without a time zone."""
    INSTANT = auto()
    """A date and time with a time zone."""


def storage_of(name: str, dtype: DType) -> Storage:
    if dtype.is_nested() or dtype in (nw.Binary, nw.Object):
        raise TableError(f"{name!r} holds {dtype} values. Give a column of numbers or labels.")
    if dtype.is_integer() or dtype == nw.Float64:
        return Storage.NUMBER
    if dtype.is_numeric():
        return Storage.SINGLE if dtype.is_float() else Storage.DECIMAL
    if dtype in (nw.Date, nw.Datetime):
        return Storage.INSTANT if getattr(dtype, "time_zone", None) else Storage.DATE
    if dtype == nw.String:
        return Storage.TEXT
    return Storage.BOOLEAN if dtype == nw.Boolean else Storage.CATEGORY


@dataclass(frozen=True)
class Field:
    """A column. Its expressions mean the same in every engine."""

    name: str
    storage: Storage
    options: ReadOptions
    engine: nw.Implementation = nw.Implementation.POLARS
    blanks: tuple[str, ...] = ()
    """The values, or their labels, that the user calls blank in this column."""
    all_real: bool = False
    """Whether the user vouches for every other value."""
    value_labels: Mapping[str, str] = dataclasses.field(default_factory=dict)
    spells_dates: bool = False
    """Whether its text is to be read as dates, not as numbers."""

    @property
    def is_date(self) -> bool:
        return self.spells_dates or self.storage in (Storage.DATE, Storage.INSTANT)

    @property
    def is_text(self) -> bool:
        return self.storage in (Storage.TEXT, Storage.CATEGORY)

    @property
    def is_categorical(self) -> bool:
        """Whether it was declared to hold labels, by its type or by the user."""
        declared = self.storage in (Storage.BOOLEAN, Storage.CATEGORY)
        return declared or self.name in self.options.categorical

    def stored(self) -> nw.Expr:
        return nw.col(escaped(self.name))

    def text(self) -> nw.Expr:
        return self.stored().cast(nw.String)

    def compared_in(self, condition: Condition) -> "Field":
        """The field as a threshold reads it: as dates, or as numbers."""
        if self.is_text:
            return replace(self, spells_dates=condition.is_dated)
        if self.is_date != condition.is_dated:
            held = "dates, such as 2020-01-31" if self.is_date else "numbers"
            raise OptionError(f"'{condition}' does not fit {self.name!r}, which holds {held}.")
        return self

    def number(self) -> nw.Expr:
        """The value as a float, a date as days since 1970, and null for a blank or a word."""
        if self.is_date:
            seconds = (
                spelled_seconds(self.text().str.strip_chars(PADDING))
                if self.is_text
                else stored_seconds(self.stored(), self.engine, self.storage is Storage.INSTANT)
            )
            return self._unless_blank(seconds) / DAY
        if self.is_text:
            return self._unless_blank(self._spelled_number())
        # Widened directly, a single-precision 5.7 would become 5.6999998.
        by_digits = self.storage in (Storage.SINGLE, Storage.DECIMAL)
        return self._unless_blank(self._widened(self.text() if by_digits else self.stored()))

    def stray(self) -> nw.Expr:
        """The text where there is no number."""
        return nw.when(self.number().is_null()).then(self.text())

    def ordered(self) -> nw.Expr:
        """`number`, or something quicker in the same order, which `restore` turns into it."""
        return self._widened(self.stored()) if self._is_plain_single else self.number()

    def restore(self, ordered: float) -> float:
        return float(str(np.float32(ordered))) if self._is_plain_single else ordered

    def side(self, condition: Condition) -> nw.Expr:
        """Whether the number passes a threshold, and null where there is no number."""
        cut = day_cut(condition) if self.is_date else float(condition.values[0])
        if self._is_plain_single:
            cut = _single_precision_cut(cut)
        passed: nw.Expr = ORDERINGS[str(condition.operator)](self.ordered(), cut)
        return passed

    def numbers(self, values: pl.Series) -> Floats:
        """`number` of some stored values, with NaN for null."""
        frame = nw.from_native(values.to_frame(escaped(self.name)), eager_only=True)
        number = replace(self, engine=nw.Implementation.POLARS).number()
        return frame.select(number).to_native().to_series().to_numpy()

    @cached_property
    def blank_codes(self) -> frozenset[str]:
        """The `tidy` texts that are blank, whether the user named them or their value labels."""
        if not self.blanks:
            return frozenset([""])
        named = {*self.blanks, *self.tidy(pl.Series(self.blanks, dtype=pl.String))}
        labelled = (code for code, label in self.value_labels.items() if label in named)
        return frozenset(["", *named, *labelled])

    def label_for(self, value: str) -> str:
        """The label that a user means by a label or by its code."""
        if value in self.value_labels.values():
            return value
        code = self.tidy(pl.Series([value])).item() if self.value_labels else value
        return self.value_labels.get(code, value)

    def tidy(self, values: pl.Series) -> pl.Series:
        """Some stored values as text: unpadded, with `1` for `1.0`, and a day for its midnight."""
        text = pl.first().cast(pl.String).str.strip_chars(PADDING).str.normalize("NFC")
        if self.is_text and (mark := self.options.decimal) in _GROUPED:
            plain = text.str.replace_all(_THOUSANDS[mark], "", literal=True)
            text = pl.when(text.str.contains(f"^{_GROUPED[mark]}$")).then(plain).otherwise(text)
            if mark == ",":
                text = text.str.replace(r"^([+-]?[0-9]+),([0-9]+)$", "${1}.${2}")
        if self.is_text or self.is_date:
            text = text.str.replace(_MIDNIGHT, "${1}")
        else:
            text = text.str.replace(r"^-?(?i:nan)$", "")
        text = text.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
        return values.to_frame("text").select_seq(text).to_series()

    @property
    def _is_plain_single(self) -> bool:
        return self.storage is Storage.SINGLE and not self.blanks

    def _spelled_number(self) -> nw.Expr:
        text, mark = self.text().str.strip_chars(PADDING), self.options.decimal
        if mark not in _GROUPED:
            return nw.when(text.str.contains(f"^(?:{NUMBER})$")).then(text).cast(nw.Float64)
        plain = NUMBER.replace(r"\.", f"[{mark}]")
        spelled = text.str.contains(f"^(?:{plain}|{_GROUPED[mark]})$")
        text = text.str.replace_all(_THOUSANDS[mark], "", literal=True)
        if mark == ",":
            text = text.str.replace_all(",", ".", literal=True)
        return nw.when(spelled).then(text).cast(nw.Float64)

    def _widened(self, values: nw.Expr) -> nw.Expr:
        """As double precision, with null for NaN."""
        number = values.cast(nw.Float64)
        if not self.engine.is_duckdb():
            return number.fill_nan(None)
        # DuckDB answers `isnan` from a Parquet file's statistics, which most writers keep NaN
        # out of. It does work out a difference, which is zero for all but NaN and infinity.
        return nw.when((number - number == 0) | (number.abs() == math.inf)).then(number)

    def _unless_blank(self, number: nw.Expr) -> nw.Expr:
        spelled = map(as_seconds if self.is_date else as_number, self.blank_codes)
        codes = sorted(float(code) for code in spelled if code is not None)
        return nw.when(~number.is_in(codes)).then(number) if codes else number


def _single_precision_cut(threshold: float) -> float:
    """The cut that splits widened single-precision numbers as `threshold` splits their digits."""
    with np.errstate(over="ignore"):
        nearest = np.float32(threshold)
    digits = float(str(nearest))
    if digits == threshold:
        return float(nearest)
    return math.nextafter(float(nearest), math.copysign(math.inf, threshold - digits))
