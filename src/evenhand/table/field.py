"""One column's stored values, and what they spell: a number, a label or a blank."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dtypes import DType

from evenhand.arrays import Floats
from evenhand.condition import NUMBER, ORDERINGS, Condition, as_number
from evenhand.errors import TableError
from evenhand.table.engine import escaped
from evenhand.table.options import ReadOptions

PADDING = " \t\r\n\u00a0\u200b\u202f\ufeff"

# What R, Stata, SAS, Excel, pandas and databases write for a missing value, in lower case.
MARKERS = frozenset(
    ["na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "."]
    + [f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
)


class Storage(Enum):
    NUMBER = auto()
    SINGLE = auto()
    DECIMAL = auto()
    BOOLEAN = auto()
    CATEGORY = auto()
    TEXT = auto()


def storage_of(name: str, dtype: DType) -> Storage:
    if dtype.is_nested() or dtype in (nw.Binary, nw.Object):
        raise TableError(f"{name!r} holds {dtype} values. Give a column of numbers or labels.")
    if dtype.is_integer() or dtype == nw.Float64:
        return Storage.NUMBER
    if dtype.is_numeric():
        return Storage.SINGLE if dtype.is_float() else Storage.DECIMAL
    if dtype == nw.String:
        return Storage.TEXT
    return Storage.BOOLEAN if dtype == nw.Boolean else Storage.CATEGORY


@dataclass(frozen=True)
class Field:
    """A column. Its expressions mean the same in every engine."""

    name: str
    storage: Storage
    options: ReadOptions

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

    def number(self) -> nw.Expr:
        """The value as a float, and null where it is blank or spells no number."""
        if self.is_text:
            return self._unless_blank(self._spelled_number())
        # Widened directly, a single-precision 5.7 would become 5.6999998.
        by_digits = self.storage in (Storage.SINGLE, Storage.DECIMAL)
        return self._unless_blank((self.text() if by_digits else self.stored()).cast(nw.Float64))

    def stray(self) -> nw.Expr:
        """The text where it spells no number."""
        return nw.when(self._spelled_number().is_null()).then(self.text())

    def side(self, condition: Condition) -> nw.Expr:
        """Whether the number passes a threshold, and null where there is no number."""
        compare, threshold = ORDERINGS[str(condition.operator)], float(condition.values[0])
        if self.storage is Storage.SINGLE and not self.options.blanks:
            number = self._unless_blank(self.stored().cast(nw.Float64))
            threshold = _single_precision_cut(threshold)
        else:
            number = self.number()
        passed: nw.Expr = compare(number, threshold)
        return passed

    def numbers(self, values: pl.Series) -> Floats:
        """`number` of some stored values, with NaN for null."""
        frame = nw.from_native(values.to_frame(escaped(self.name)), eager_only=True)
        return frame.select(self.number()).to_native().to_series().to_numpy()

    @property
    def blank_labels(self) -> list[str]:
        return ["", *self.options.blanks, *([] if self.is_text else ["NaN"])]

    def tidy(self, values: pl.Series) -> pl.Series:
        """Some stored values as text: unpadded, and with `1` for `1.0`."""
        text = pl.first().cast(pl.String).str.strip_chars(PADDING).str.normalize("NFC")
        if self.is_text and self.options.decimal == ",":
            text = text.str.replace(r"^([+-]?[0-9]+),([0-9]+)$", "${1}.${2}")
        text = text.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
        return values.to_frame("text").select_seq(text).to_series()

    def _spelled_number(self) -> nw.Expr:
        text = self.text().str.strip_chars(PADDING)
        if self.options.decimal == ",":
            spelled = text.str.contains(f"^(?:{NUMBER})$".replace(r"\.", ","))
            text = text.str.replace_all(",", ".", literal=True)
        else:
            spelled = text.str.contains(f"^(?:{NUMBER})$")
        return nw.when(spelled).then(text).cast(nw.Float64)

    def _unless_blank(self, number: nw.Expr) -> nw.Expr:
        codes = [code for code in map(as_number, self.options.blanks) if code is not None]
        if codes:
            number = nw.when(~number.is_in(codes)).then(number)
        return number if self.is_text else number.fill_nan(None)


def _single_precision_cut(threshold: float) -> float:
    """The cut that splits widened single-precision numbers as `threshold` splits their digits."""
    with np.errstate(over="ignore"):
        nearest = np.float32(threshold)
    digits = float(str(nearest))
    if digits == threshold:
        return float(nearest)
    return math.nextafter(float(nearest), math.copysign(math.inf, threshold - digits))
