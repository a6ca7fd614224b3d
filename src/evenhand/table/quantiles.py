"""Find the quantile that a condition names, exactly, where the table is held.

It is definition 2 of Hyndman and Fan (1996), "Sample quantiles in statistical packages": the
inverse of the weighted distribution function, and the midpoint where that is flat. So the median
is the usual one, and a row with a count of 3 is three rows.
"""

import math
from dataclasses import replace

import narwhals as nw
import numpy as np

from evenhand.arrays import Floats
from evenhand.condition import DAY, Condition, date_text
from evenhand.errors import TableError
from evenhand.table.dataset import Layout
from evenhand.table.engine import Frame, collect, reading
from evenhand.table.query import PEOPLE, WEIGHT, Query
from evenhand.table.source import Table

MOST_VALUES = 500_000
"""The distinct values fetched at once. Past it, further passes narrow the search first."""

_PIVOTS = 32
_TIE = 1e-11  # Relative: engines add weights in different orders.


def resolved(
    table: Table, condition: Condition, counts: str | None = None, weights: str | None = None
) -> Condition:
    """The condition with the value of its quantile, among all rows that have a value."""
    if (share := condition.unresolved_share) is None:
        return condition
    field = table.numeric_field(condition.name)
    with reading(table.name):
        query = Query.of(table, Layout(covariates=(field.name,), counts=counts, weights=weights))
        amounts = query.amounts()
        weight = amounts.get(WEIGHT, amounts.get(PEOPLE, nw.lit(1.0, nw.Float64)))
        rows = query.frame.select(value=field.number(), weight=weight)
        rows = rows.filter(~nw.col("value").is_null(), nw.col("weight") > 0)
        values, sizes = _around(rows, share)
    if not len(values):
        raise TableError(f"'{condition}' needs numbers or dates, but {field.name!r} holds none.")
    cumulative = np.cumsum(sizes) / sizes.sum()
    places = np.searchsorted(cumulative, [share - _TIE, share + _TIE])
    low, high = values[np.minimum(places, len(values) - 1)].tolist()
    if not math.isfinite(low + high):
        raise TableError(f"The {condition.quantile} of {field.name!r} is infinite.")
    if not field.is_date:
        return replace(condition, values=(_between(low, high),))
    text = date_text((low + high) / 2)
    # Among times of day, a date alone would stand for the whole day.
    has_times = (np.round(values[np.isfinite(values)] * DAY) % DAY).any()
    if has_times and " " not in text:
        text += " 00:00:00"
    return replace(condition, values=(text,))


def _around(rows: Frame, share: float) -> tuple[Floats, Floats]:
    """Sorted distinct values and their weights. Those far from the quantile may be pooled."""
    value, weight = nw.col("value"), nw.col("weight")
    pooled, low, high = rows, -math.inf, math.inf
    while True:
        found = collect(pooled.group_by("value").agg(weight.sum()).head(MOST_VALUES + 1))
        values, sizes = (found.sort("value")[it].to_numpy() for it in ("value", "weight"))
        if len(found) <= MOST_VALUES:
            return values, sizes
        pivots = values[np.linspace(1, len(values) - 2, _PIVOTS).astype(np.int64)].tolist()
        sums = (
            (weight * (value <= pivot).cast(nw.Float64)).sum().alias(f"c{place}")
            for place, pivot in enumerate(pivots)
        )
        *below, total = collect(rows.select(*sums, weight.sum())).row(0)
        for pivot, size in zip(pivots, below, strict=True):
            if size / total < share - _TIE:
                low = max(low, pivot)
            elif size / total > share + _TIE:
                high = min(high, pivot)
        ends = (end if math.isfinite(end) else None for end in (low, high))
        pooled = rows.with_columns(value.clip(*ends))


def _between(low: float, high: float) -> str:
    """The midpoint, without the noise of binary arithmetic where that changes no side."""
    middle = (low + high) / 2
    short = float(f"{middle:.15g}")
    return repr(short if low < short < high else middle).removesuffix(".0")
