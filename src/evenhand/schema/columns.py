"""How each column of a table was read.

Every count is of people: rows, or the sum of `counts` over rows. Sampling weights are not applied.
"""

from dataclasses import dataclass
from typing import Literal

Role = Literal[
    "group", "decision", "outcome", "covariate", "counts", "weights", "cluster", "where", "derived"
]
Kind = Literal["number", "date", "labels"]


@dataclass(frozen=True)
class ValueCount:
    value: str
    """Empty for an empty cell, a null or NaN."""
    people: float | None


@dataclass(frozen=True)
class Side:
    """The values that meet a condition, or those that do not."""

    name: str
    """`adverse` or `not adverse`; for a filter, `kept` or `excluded`; else a derived label."""
    people: float | None
    """None, here and in `values`, where it would give away a rate that is withheld."""
    values: tuple[ValueCount, ...] = ()
    """The commonest labels, commonest first. Empty under a threshold."""
    unlisted: int = 0
    """How many rarer labels there are besides."""
    low: float | str | None = None
    """Under a threshold, the least value on this side. A date or an infinity is text."""
    high: float | str | None = None


@dataclass(frozen=True)
class ColumnReading:
    """One column in one role. A column with two roles has two of these."""

    name: str
    role: Role
    kind: Kind
    blanks: tuple[ValueCount, ...] = ()
    """The values read as blank, commonest first."""
    levels: int | None = None
    """The number of labels of a group or a covariate."""
    condition: str | None = None
    """The settled condition, if the column was tested."""
    sides: tuple[Side, ...] = ()
    """The side that meets the condition, then the other."""
