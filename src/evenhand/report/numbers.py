"""Numbers as people read them. Rounding never turns a little into none, or most into all."""

import math
from dataclasses import dataclass

from evenhand.report.text import Cell
from evenhand.schema.audit import Findings

UNKNOWN = "unknown"
WITHHELD = "withheld"
NOT_ESTIMABLE = "not estimable"

_RATE_NOISE = 1e-15
_GAP_NOISE = 1e-12
_MOST_DECIMALS = 13


@dataclass(frozen=True)
class Numbers:
    """Writes rates in per cent and gaps in percentage points."""

    decimals: int = 1
    intervals: bool = True

    @staticmethod
    def of(findings: Findings) -> "Numbers":
        """An exact model has no intervals, and as many decimals as tell its risks apart."""
        if findings.basis != "exact":
            return Numbers()
        gaps = (abs(pair.high) for pair in findings.pairs if pair.verdict == "violated")
        least = min((gap for gap in gaps if not is_nothing(gap)), default=1.0)
        return Numbers(max(_first_decimal(100 * least), 1), intervals=False)

    def percent(self, rate: float | None) -> str:
        return UNKNOWN if rate is None else self._rate(rate) + "%"

    def points(self, gap: float | None, sign: str = "+") -> str:
        if gap is None:
            return UNKNOWN
        if is_nothing(gap):
            return "0"
        return f"{100 * gap:{sign}.{max(self.decimals, _first_decimal(100 * abs(gap)))}f}"

    def rate_cell(self, rate: float | None, low: float | None, high: float | None) -> Cell:
        """A rate with its interval, or the bounds alone where there is no single estimate."""
        if low is None or high is None:
            return Cell(self.percent(rate))
        if rate is None:
            bounds = f"between {self.percent(low)} and {self.percent(high)}"
            return Cell(NOT_ESTIMABLE if high - low >= 1 else bounds)
        span = f"{self._rate(low)} to {self._rate(high)}"
        return Cell(self.percent(rate), span if self.intervals and low < high else "")

    def gap_cell(self, gap: float | None, low: float | None, high: float | None) -> Cell:
        if low is None or high is None:
            return Cell(self.points(gap))
        if gap is None:
            bounds = f"between {self.points(low)} and {self.points(high)}"
            return Cell(NOT_ESTIMABLE if high - low >= 2 else bounds)
        span = f"{self.points(low, '-')} to {self.points(high, '-')}"
        return Cell(self.points(gap), span if self.intervals and low < high else "")

    def _rate(self, rate: float) -> str:
        to_an_end = min(rate, 1 - rate)
        if to_an_end < _RATE_NOISE:
            return str(100 * round(rate))
        return f"{100 * rate:.{max(self.decimals, _first_decimal(100 * to_an_end))}f}"


def is_nothing(gap: float) -> bool:
    """Whether a gap is 0 but for the rounding of floating-point sums."""
    return abs(gap) < _GAP_NOISE


def decimal(value: float | None, places: int = 2) -> str:
    """A ratio, a strength or an effect."""
    if value is None:
        return UNKNOWN
    if abs(value) < _RATE_NOISE or math.isinf(value):
        return "infinite" if math.isinf(value) else "0"
    return f"{value:,.{max(places, _first_decimal(abs(value)))}f}"


def p_value(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def count(people: float | None) -> str:
    return UNKNOWN if people is None else decimal(people, places=0)


def _first_decimal(size: float) -> int:
    """The fewest decimals at which a positive number does not round to zero."""
    return min(max(math.ceil(-math.log10(size * 1.999)), 0), _MOST_DECIMALS)
