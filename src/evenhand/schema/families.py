"""Families of gaps as plain data: a score's cut-offs, a column's levels, a second decision."""

from dataclasses import dataclass
from typing import Literal

from evenhand.schema.terms import Error, Verdict


@dataclass(frozen=True, kw_only=True)
class GapRow:
    """A quantity of a group, less that of the reference."""

    group: str
    reference: str
    error: Error
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    p_value: float | None = None
    """Two-sided, against 0, and not corrected for the number of comparisons."""
    shown: bool | None = None
    """Whether it differs from 0 beyond chance, allowing for the number of comparisons."""


@dataclass(frozen=True, kw_only=True)
class JudgedGap(GapRow):
    """A gap between two risks."""

    verdict: Verdict | None = None
    risk: float | None = None
    reference_risk: float | None = None
    ratio: float | None = None


@dataclass(frozen=True, kw_only=True)
class CutOffGap(JudgedGap):
    """The intervals of one group and error hold at all the cut-offs at once."""

    cut_off: float | str
    """This number or tier is adverse, and so are all that are worse."""


@dataclass(frozen=True, kw_only=True)
class LevelGap(JudgedGap):
    """The intervals of one group and error hold in all the levels at once."""

    level: str
    people: float | None
    """Of the level, in the two groups. None where that would tell the size of a withheld one."""


@dataclass(frozen=True)
class Score:
    name: str
    adverse: Literal["high", "low"]
    tiers: tuple[str, ...]
    """From the least adverse to the most, one unit apart in `means`. Empty for a number."""
    cut_offs: tuple[float | str, ...]
    """From the one that is adverse for most people to the one that is for fewest."""
    verdicts: tuple[Verdict, ...]
    """At each of the cut-offs, over all the pairs and errors that are judged."""
    leading: float | str
    """The cut-off that the rest of the audit is about."""


@dataclass(frozen=True)
class Stratification:
    name: str
    read_as: Literal["labels", "numbers", "bands", "periods"]
    ordered: bool
    levels: tuple[str, ...]
    verdicts: tuple[Verdict, ...]
    """In each of the levels, over all the pairs and errors that are judged."""


@dataclass(frozen=True, kw_only=True)
class Heterogeneity:
    """Whether one group's gap is the same in all the levels."""

    group: str
    reference: str
    error: Error
    p_value: float | None
    """None where fewer than two levels can be compared."""
    levels: int
    """How many were compared."""
    shown: bool
    """Whether they differ beyond chance, allowing for the number of groups and errors."""
    opposite: bool
    """Whether the gap is shown to be above 0 in one level, and below 0 in another."""
    trend: float | None = None
    """For ordered levels, the mean change of the gap from one to the next."""
    trend_p_value: float | None = None
    trend_shown: bool = False


@dataclass(frozen=True)
class SecondDecision:
    decision: str
    verdict: Verdict
    gaps: tuple[JudgedGap, ...]
    first_gaps: tuple[JudgedGap, ...]
    """The first decision's, among the same people."""
    blank_share: float
    """Of the people: those without a second decision, whom the comparison leaves out."""
