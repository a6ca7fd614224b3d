"""From rates to the rows of an audit. Tables and models both come through here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats
from evenhand.condition import match_label
from evenhand.inference.influence import Estimate
from evenhand.inference.rates import Rates, quantile
from evenhand.inference.verdict import Risks
from evenhand.schema.audit import ERRORS, Error, Gap, Interval, Risk


@dataclass(frozen=True)
class Piece:
    """One part or channel of every group's gap, NaN where it cannot be known."""

    value: Floats
    margin: Floats
    """Half the width of its interval."""

    @staticmethod
    def of(estimate: Estimate, level: float, freedom: Floats | float = np.inf) -> "Piece":
        multiple = quantile(level, np.broadcast_to(freedom, estimate.value.shape))
        return Piece(estimate.value, multiple * estimate.standard_error())

    def widened(self, slack: Floats) -> "Piece":
        """A slack of NaN makes the piece unknown."""
        return Piece(np.where(np.isnan(slack), np.nan, self.value), self.margin + slack)

    def __neg__(self) -> "Piece":
        return Piece(-self.value, self.margin)


Pieces = Mapping[Error, Mapping[str, Piece]]


def number(value: float) -> float | None:
    return float(value) + 0.0 if math.isfinite(value) else None


def by_error(if_innocent: Rates, if_guilty: Rates) -> Risks:
    """The two errors, from the chances of the adverse decision under each outcome."""
    return {ERRORS[0]: if_innocent, ERRORS[1]: if_guilty.complement()}


def pieces_by_error(if_innocent: Mapping[str, Piece], if_guilty: Mapping[str, Piece]) -> Pieces:
    return {ERRORS[0]: if_innocent, ERRORS[1]: {name: -piece for name, piece in if_guilty.items()}}


def find_group(label: object, groups: Sequence[str]) -> int:
    return groups.index(match_label(label, groups))


def split_seen_gap(
    risk: Estimate, among_actual: Estimate, seen: Estimate, reference: int
) -> dict[str, Estimate]:
    """The three parts of a seen gap. `among_actual` is P(C=1 | do(a), Y=y)."""
    return {
        "unmediated": risk.gap(reference),
        "composition": (among_actual - risk).gap(reference),
        "confounding": (seen - among_actual).gap(reference),
    }


def risk_rows(
    groups: Sequence[str],
    risks: Risks | None,
    seen: Risks,
    level: float,
    bounded: bool = False,
    readings: Sequence[Risks] = (),
) -> tuple[Risk, ...]:
    """`risks` is None without a causal assumption. The intervals cover other `readings` too."""
    rows = []
    for error in ERRORS:
        observed, rates = seen[error], (risks or seen)[error]
        seen_limits = observed.limits(level)
        limits = [each.limits(level) for each in (rates, *(it[error] for it in readings))]
        for index, group in enumerate(groups):
            row = Risk(group, error, None, None, None, number(observed.point[index]))
            if row.observed is not None:
                low, high = number(seen_limits.low[index]), number(seen_limits.high[index])
                row = replace(row, observed_low=low, observed_high=high)
            if risks:
                row = replace(
                    row,
                    estimate=number(rates.point[index]),
                    low=number(min(each.low[index] for each in limits)),
                    high=number(max(each.high[index] for each in limits)),
                    effective_size=number(rates.size[index]),
                    unsupported=None
                    if bounded
                    else number(rates.upper[index] - rates.lower[index]),
                )
            rows.append(row)
    return tuple(rows)


def gap_rows(
    groups: Sequence[str],
    reference: int,
    risks: Risks | None,
    seen: Risks,
    level: float,
    *,
    equal: bool = False,
    readings: Sequence[Risks] = (),
    parts: Pieces | None = None,
    channels: Pieces | None = None,
) -> tuple[Gap, ...]:
    """`equal` says that the graph alone makes every gap 0."""
    rows = []
    for error in ERRORS:
        rates = (risks or seen)[error]
        limits = (each.limits(level) for each in (rates, *(it[error] for it in readings)))
        least = np.min([each.least_difference for each in limits], axis=0)
        for index, group in enumerate(groups):
            if index == reference:
                continue
            gap = rates.point[index] - rates.point[reference]
            values = (
                (0, 0, 0) if equal else (gap, least[index, reference], -least[reference, index])
            )
            estimate, low, high = map(number, values) if risks else (None, None, None)
            observed = number(seen[error].point[index] - seen[error].point[reference])
            split = _at(index, parts[error] if parts else None)
            if split[1] and split[1]["unmediated"] and low is not None and high is not None:
                split[1]["unmediated"] = (low, high)
            routes = _at(index, channels[error] if channels else None)
            pair = (group, groups[reference])
            rows.append(Gap(*pair, error, estimate, low, high, observed, *split, *routes))
    return tuple(rows)


def _at(
    index: int, pieces: Mapping[str, Piece] | None
) -> tuple[dict[str, float | None] | None, dict[str, Interval | None] | None]:
    if pieces is None:
        return None, None
    values = {name: number(piece.value[index]) for name, piece in pieces.items()}
    intervals: dict[str, Interval | None] = {}
    for name, value in values.items():
        margin = min(float(pieces[name].margin[index]), 2.0)
        intervals[name] = None if value is None else (value - margin, value + margin)
    return values, intervals
