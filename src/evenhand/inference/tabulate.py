"""From estimates to the rows of an audit. Tables and models both come through here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, divide
from evenhand.inference.contrasts import DIFFERENCE, Risks, difference_limits, p_values
from evenhand.inference.envelope import hull, largest_p_value
from evenhand.inference.estimate import bonferroni_level, critical_value
from evenhand.inference.influence import Statistic
from evenhand.inference.verdict import Judgement
from evenhand.schema.audit import ERRORS, Gap, Interval, Risk

_ROUNDING_ERROR = 1e-8
"""A variance that is 0 but for rounding has a root of up to this, the root of a float's epsilon."""


@dataclass(frozen=True)
class Component:
    """One part or channel of every group's gap, shape (groups,). NaN where it cannot be known."""

    value: Floats
    margin: Floats
    """Half the width of its interval."""

    @staticmethod
    def of(
        statistic: Statistic, level: float, degrees_of_freedom: Floats | float = np.inf
    ) -> "Component":
        t = critical_value(level, np.broadcast_to(degrees_of_freedom, statistic.value.shape))
        error = statistic.standard_error()
        return Component(statistic.value, t * np.where(error < _ROUNDING_ERROR, 0, error))

    def widened(self, bias_bound: Floats) -> "Component":
        """A bound of NaN makes the component unknown."""
        value = np.where(np.isnan(bias_bound), np.nan, self.value)
        return Component(value, self.margin + bias_bound)


Decomposition = Sequence[Mapping[str, Component]]
"""The components of the gap in P(adverse) by name, under do(innocent) and then do(guilty)."""


def number(value: float) -> float | None:
    return float(value) + 0.0 if math.isfinite(value) else None


def split_seen_gap(
    risk: Statistic, among_actual: Statistic, seen: Statistic, reference: int
) -> dict[str, Statistic]:
    """The three parts of a seen gap. `among_actual` is P(C=1 | do(a), Y=y)."""
    return {
        "unmediated": risk.gap(reference),
        "composition": (among_actual - risk).gap(reference),
        "confounding": (seen - among_actual).gap(reference),
    }


def risk_rows(
    risks: Risks | None,
    seen: Risks,
    level: float,
    *,
    identified: bool = True,
    readings: Sequence[Risks] = (),
) -> tuple[Risk, ...]:
    """`risks` is None without a causal assumption. The intervals cover other `readings` too."""
    groups, observed = seen.comparisons.groups, seen.by_group
    known = np.where(np.isnan(observed.point), np.nan, 1.0)
    columns = {
        "observed": observed.point,
        "observed_low": known * observed.limits(level).low,
        "observed_high": known * observed.limits(level).high,
    }
    columns |= dict.fromkeys(["estimate", "low", "high"], known * np.nan)
    if risks:
        own, limits = risks.by_group, [it.by_group.limits(level) for it in (risks, *readings)]
        low, high = hull((each.low, each.high) for each in limits)
        columns |= {
            "estimate": own.point,
            "low": low,
            "high": high,
            "effective_size": own.effective_size,
            "unsupported": (own.upper - own.lower) * (1 if identified else np.nan),
            "standard_error": own.standard_error(np.eye(len(groups))) + 0 * own.point,
        }
    return tuple(
        Risk(group, error, **{name: number(it[e, g]) for name, it in columns.items()})
        for e, error in enumerate(ERRORS)
        for g, group in enumerate(groups)
    )


def gap_rows(
    risks: Risks | None,
    judgement: Judgement | None,
    level: float,
    *,
    seen: Risks | None = None,
    equal: bool = False,
    readings: Sequence[Risks] = (),
) -> tuple[Gap, ...]:
    """Each group against the reference. `equal` says that the graph alone makes every gap 0."""
    either = risks or seen
    assert either is not None
    comparisons, unknown = either.comparisons, np.full(either.by_pair.point.shape[:-1], np.nan)
    columns = dict.fromkeys(["estimate", "low", "high"], unknown)
    if seen:
        columns["observed"] = seen.by_pair.point @ DIFFERENCE
    if risks:
        family = judgement.standard.family if judgement else 1
        columns |= _gap_columns(risks, readings, bonferroni_level(level, family))
    if risks and equal:
        zero = np.zeros_like(unknown)
        columns |= dict.fromkeys(["estimate", "low", "high", "standard_error"], zero)
        columns |= {"p_value": unknown, "ratio": zero + 1}
    reference, rows = comparisons.groups[comparisons.reference], []
    for e, error in enumerate(ERRORS):
        for p, group in enumerate(comparisons.groups[index] for index in comparisons.others):
            numbers = {name: number(it[e, p]) for name, it in columns.items()}
            row = Gap(group, reference, error, **numbers)  # type: ignore[arg-type]
            if judgement:
                pair = judgement.on(group, reference, error)
                row = replace(row, verdict=pair.verdict, shown=pair.shown and not equal)
            rows.append(row)
    return tuple(rows)


def _gap_columns(risks: Risks, readings: Sequence[Risks], level: float) -> dict[str, Floats]:
    own, each = risks.by_pair, [it.by_pair for it in (risks, *readings)]
    intervals = [difference_limits(it, level) for it in each]
    gap, (low, high) = own.point @ DIFFERENCE, hull(intervals)
    p_value = largest_p_value((p_values(it, level) for it in each), intervals)
    p_value[np.isinf(own.effective_size).all(axis=-1)] = np.nan
    return {
        "estimate": gap,
        "low": low,
        "high": high,
        "standard_error": own.standard_error(DIFFERENCE) + 0 * gap,
        "p_value": p_value,
        "ratio": divide(own.point[..., 0], own.point[..., 1]),
        "risk": own.point[..., 0],
        "reference_risk": own.point[..., 1],
    }


def decomposed(
    gaps: Sequence[Gap], groups: Sequence[str], field: str, decomposition: Decomposition
) -> tuple[Gap, ...]:
    """The gaps with `parts`, `channels` or `inputs` filled in, and their intervals.

    One quantity has one interval, so a component that is the whole gap takes the gap's.
    """
    rows, places = [], {group: place for place, group in enumerate(groups)}
    for gap in gaps:
        outcome, place = ERRORS.index(gap.error), places[gap.group]
        values: dict[str, float | None] = {}
        intervals: dict[str, Interval | None] = {}
        for name, component in decomposition[outcome].items():
            # A false negative is the complement of the adverse decision.
            value = values[name] = number((-1) ** outcome * component.value[place])
            margin = min(float(component.margin[place]), 2.0)
            intervals[name] = None if value is None else (value - margin, value + margin)
        if (
            (whole := _whole_gap(values, intervals))
            and gap.low is not None
            and gap.high is not None
        ):
            intervals[whole] = (gap.low, gap.high)
        rows.append(replace(gap, **{field: values, f"{field}_intervals": intervals}))  # type: ignore[arg-type]
    return tuple(rows)


def _whole_gap(
    values: Mapping[str, float | None], intervals: Mapping[str, Interval | None]
) -> str | None:
    """The unmediated part, or the only component that is not exactly 0."""
    live = [name for name, interval in intervals.items() if interval != (0, 0)]
    whole = "unmediated" if "unmediated" in values else live[0] if len(live) == 1 else None
    return whole if whole and values[whole] is not None else None
