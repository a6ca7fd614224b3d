"""Count what went where, for the records of how each column was read."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats
from evenhand.condition import Condition, date_text
from evenhand.schema.columns import ColumnReading, Kind, Role, Side, ValueCount
from evenhand.table.engine import Block
from evenhand.table.field import Field
from evenhand.table.labels import Coding, all_labels_of, look_up
from evenhand.table.query import HIGH, LOW, STRAYS, people_in

LISTED_VALUES = 50


def people_by_label(
    labels: Mapping[str, str], values: pl.Series, people: Floats
) -> dict[str, float]:
    """The people who hold each label, given the label of each stored text that is to count."""
    places = {label: place for place, label in enumerate(dict.fromkeys(labels.values()))}
    found = look_up(values, {text: places[label] for text, label in labels.items()})
    known = ~np.isnan(found)
    sums = np.bincount(found[known].astype(np.int64), people[known], len(places))
    return dict(zip(places, sums.tolist(), strict=True))


def describe_values(
    field: Field,
    role: Role,
    levels: Collection[str] | None,
    values: pl.Series,
    people: Floats,
    blank: Bools,
) -> ColumnReading:
    """Of a group or a covariate, which is a number unless it has `levels`."""
    blanks = _counts(field, values.filter(blank), people[blank])
    if levels is None:
        return ColumnReading(field.name, role, _kind(field), blanks)
    return ColumnReading(field.name, role, "labels", blanks, len(levels))


def describe_sides(
    read: Coding, condition: Condition, cells: Block, key: str, role: Role, names: Sequence[str]
) -> ColumnReading:
    """Of a column that is tested under `key` in the cells. `names` are those of its sides."""
    field, people, coded = read.field, people_in(cells), read(cells[key]).values
    sides = []
    for code, name in zip((1, 0), names, strict=True):
        on_side = (coded == code) & (people > 0)
        size = float(people[on_side].sum())
        if condition.is_threshold:
            low, high = (cells[end[key]].filter(on_side) for end in (LOW, HIGH))
            ends = _shown(field, low.min()), _shown(field, high.max())
            sides.append(Side(name, size, low=ends[0], high=ends[1]))
        else:
            counts = _counts(field, cells[key].filter(on_side), people[on_side])
            sides.append(Side(name, size, counts[:LISTED_VALUES], len(counts[LISTED_VALUES:])))
    blank = np.isnan(coded)
    written = cells.get(STRAYS[key], cells[key]).filter(blank)
    kind = _kind(field) if condition.is_threshold else "labels"
    blanks = _counts(field, written, people[blank])
    return ColumnReading(field.name, role, kind, blanks, None, str(condition), tuple(sides))


def _counts(field: Field, values: pl.Series, people: Floats) -> tuple[ValueCount, ...]:
    if not len(values):
        return ()
    sizes = people_by_label(all_labels_of(field, values), values, people)
    if values.has_nulls():
        sizes[""] = sizes.get("", 0.0) + float(people[values.is_null().to_numpy()].sum())
    ranked = sorted(sizes.items(), key=lambda item: (-item[1], item[0]))
    return tuple(ValueCount(label, size) for label, size in ranked if size > 0)


def _kind(field: Field) -> Kind:
    return "date" if field.is_date else "number"


def _shown(field: Field, end: object) -> float | str | None:
    if not isinstance(end, float):
        return None
    if not math.isfinite(end):
        return str(end)  # JSON has no infinity.
    return date_text(end) if field.is_date else field.restore(end)
