"""The levels of the column by which an audit is broken down: labels, bands or periods."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.condition import date_text
from evenhand.errors import LimitError
from evenhand.table.cases import Cases
from evenhand.table.dataset import Layout
from evenhand.table.scale import as_labels, cut_points, distinct, holds_dates, read_column, written
from evenhand.table.source import Table

MOST_LEVELS = 1_000
MOST_ORDERED = 24
"""The hours of a day, or the months of two years. An ordered column with more is banded."""
FEW_BANDS, MANY_BANDS, PEOPLE_FOR_MANY_BANDS = 5, 10, 20_000
"""With 2,000 people in a band, its gap is known to about the default tolerance."""
PEOPLE_PER_CODE = 5
"""Many whole numbers that are each held by fewer people than this are amounts, not codes."""
BLANK = "(blank)"

# The values alone cannot tell ages from precincts. Codes must never be banded, while an amount
# that is taken for codes only has wider intervals. So it takes a name to band numbers that repeat.
_AMOUNTS = re.compile(
    r"(?:age|year|yr|quarter|qtr|month|week|day|hour|minute|period|wave|tenure|term|duration|income"
    r"|salary|wage|amount|amt|price|cost|balance|limit|size|count|prior|score|fico|rate|ratio"
    r"|percent|experience|distance|length)s?"
)
_CODES = frozenset(["id", "code", "type", "zip"])
_PERIOD = re.compile(r"(?:FY ?)?[0-9]{4}(?:[-/ ]?[QHMW]?[0-9]{1,2})?|[QH][1-4]", re.IGNORECASE)


@dataclass(frozen=True)
class Levels:
    name: str
    read_as: Literal["labels", "numbers", "bands", "periods"]
    ordered: bool
    labels: tuple[str, ...]
    """A blank is one more level, after these."""
    starts: tuple[float, ...] = ()
    """Unless it is read as labels, the least value of each level but the first."""

    def label(self, level: int) -> str:
        return self.labels[level] if level < len(self.labels) else BLANK

    def index(self, cases: Cases) -> Ints:
        """Each case's level, shape (cases,)."""
        column, blank = cases.columns[self.name], len(self.labels)
        if column.levels is None:
            found = np.searchsorted(self.starts, column.values, side="right")
            return np.where(np.isnan(column.values), blank, found)
        places = {label: place for place, label in enumerate(self.labels)}
        by_code = np.array([*(places.get(label, blank) for label in column.levels), blank])
        return by_code[np.nan_to_num(column.values, nan=-1).astype(np.int64)]


@dataclass(frozen=True)
class Stratum:
    """The people of one level."""

    levels: Levels
    level: int

    @property
    def column(self) -> str:
        return self.levels.name

    def __call__(self, cases: Cases) -> Bools:
        return np.asarray(self.levels.index(cases) == self.level)


def read_levels(table: Table, name: str, layout: Layout, seed: int) -> tuple[Table, Levels]:
    """The levels of a column, and the table, in which codes are from now on read as labels."""
    dataset = read_column(table, name, layout, seed)
    cases = dataset.held().cases
    if (labels := cases.columns[name].levels) is not None:
        if len(labels) > MOST_LEVELS:
            raise LimitError(
                f"`by` takes at most {MOST_LEVELS:,} levels, and {name!r} has {len(labels):,}. "
                "Merge them into broader ones, or keep some with `where`."
            )
        periods = not any(map(str.isdigit, labels)) and all(map(_PERIOD.fullmatch, labels))
        return table, Levels(name, "labels", periods, tuple(sorted(labels, key=_naturally)))
    values, sizes = distinct(cases[name], cases.weight)
    people = dataset.tally.people
    if not len(values):
        return table, Levels(name, "labels", False, ())
    if holds_dates(dataset):
        return table, _periods(name, values)
    if _are_codes(name, values, people, name == layout.cluster):
        return read_levels(as_labels(table, name), name, layout, seed)
    if len(values) <= MOST_ORDERED:
        return table, Levels(name, "numbers", True, tuple(map(written, values)), tuple(values[1:]))
    starts = cut_points(values, sizes, FEW_BANDS if people < PEOPLE_FOR_MANY_BANDS else MANY_BANDS)
    ends = list(map(written, starts))
    between = (f"{low} to under {high}" for low, high in pairwise(ends))
    bands = (f"under {ends[0]}", *between, f"{ends[-1]} or more")
    return table, Levels(name, "bands", True, bands, starts)


def _are_codes(name: str, values: Floats, people: float, is_cluster: bool) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if any(map(_AMOUNTS.fullmatch, words)) and _CODES.isdisjoint(words):
        return False
    repeat = len(values) <= MOST_ORDERED or people >= PEOPLE_PER_CODE * len(values)
    return is_cluster or bool(repeat and len(values) <= MOST_LEVELS and (values % 1 == 0).all())


def _periods(name: str, days: Floats) -> Levels:
    """The shortest calendar periods of which there are not too many; else years."""
    dates = np.floor(days).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    quarters = months - months.astype(np.int64) % 3
    for unit in (dates, months, quarters, dates.astype("datetime64[Y]")):
        if len(firsts := np.unique(unit)) <= MOST_ORDERED:
            break
    starts = firsts.astype("datetime64[D]").astype(np.float64).tolist()
    labels = list(map(date_text, starts) if unit is dates else map(str, firsts))
    if unit is quarters:
        labels = [f"{month[:-3]} Q{int(month[-2:]) // 3 + 1}" for month in labels]
    return Levels(name, "periods", True, tuple(labels), tuple(starts[1:]))


def _naturally(label: str) -> list[str | tuple[int, str]]:
    """Sorts `ward 9` before `ward 10`."""
    parts = re.split(r"([0-9]+)", label)
    return [(len(it.lstrip("0")), it.lstrip("0")) if k % 2 else it for k, it in enumerate(parts)]
