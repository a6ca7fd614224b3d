"""How each column was read, so that a reader can see that every value went to the right side."""

from collections.abc import Iterator, Sequence

from evenhand.report import words
from evenhand.report.numbers import WITHHELD, count
from evenhand.report.section import Heading, Item
from evenhand.report.text import Cell, Table, series
from evenhand.schema.columns import ColumnReading, Side, ValueCount

MOST_COLUMNS = 60
_ROLES = {"where": "filter", "derived": "group"}


def readings(columns: Sequence[ColumnReading]) -> Iterator[Item]:
    if not columns:
        return
    yield Heading("How each column was read")
    sides: list[list[str | Cell]] = [
        [Cell(column.name, _role(column)), side.name, _values(side), _people(side)]
        for column in columns
        for side in column.sides
    ]
    head = "Column", "Side", "Values", "People"
    yield Table(head, sides, "Which values went to each side", numeric=(3,)) if sides else None
    rows: list[list[str | Cell]] = [
        [Cell(column.name, _role(column)), _kind(column), _counted(column.blanks) or "none"]
        for column in columns[:MOST_COLUMNS]
    ]
    some = f": the first {len(rows)} of {len(columns):,}" * (len(rows) < len(columns))
    yield Table(("Column", "Read as", "Taken as blank"), rows, f"The columns used{some}")


def _people(side: Side) -> str:
    return WITHHELD if side.people is None else count(side.people)


def _role(column: ColumnReading) -> str:
    return _ROLES.get(column.role, column.role)


def _kind(column: ColumnReading) -> str:
    if column.kind != "labels":
        return f"{column.kind}s"
    return "labels" if column.levels is None else words.counted(column.levels, "label")


def _values(side: Side) -> str:
    if side.low is None or side.high is None:
        rest = f", and {words.counted(side.unlisted, 'rarer value')}" * bool(side.unlisted)
        return (_counted(side.values) or ("none" if side.people == 0 else WITHHELD)) + rest
    ends = (end if isinstance(end, str) else f"{end:.10g}" for end in (side.low, side.high))
    return " to ".join(dict.fromkeys(ends))


def _counted(values: Sequence[ValueCount]) -> str:
    each = (
        (it.value or "empty cells") + f" ({count(it.people)})" * (it.people is not None)
        for it in values
    )
    return series(each, most=20)
