"""A rule and the account of its repair, as plain data. These classes are a policy's JSON."""

import math
from dataclasses import dataclass, field
from typing import Literal

from evenhand.schema.audit import ERRORS, Error, Risk, Standard, Verdict

Direction = Literal["high", "low"]
Cut = float | Literal["nobody", "everybody"]

EVERYONE = "all"
"""The one key of the thresholds of a rule that does not read the group."""


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Adverse where the sum of weighted numbers and of labels' points reaches a threshold."""

    group: tuple[str, ...] = ()
    """The columns that choose the threshold. None, where the rule does not read the group."""
    weights: dict[str, float]
    points: dict[str, dict[str, float]] = field(default_factory=dict)
    adverse: Direction
    """Whether a sum at or above the threshold is adverse, or one at or below it."""
    thresholds: dict[str, Cut]

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.weights, *self.points)

    @property
    def sign(self) -> int:
        return sign_of(self.adverse)

    def signed_thresholds(self) -> dict[str, float]:
        """What the sum, times `sign`, must reach."""
        ends = {"nobody": math.inf, "everybody": -math.inf}
        return {
            group: ends[cut] if isinstance(cut, str) else self.sign * cut
            for group, cut in self.thresholds.items()
        }


def sign_of(adverse: Direction) -> int:
    return 1 if adverse == "high" else -1


@dataclass(frozen=True, kw_only=True)
class Aim:
    errors: tuple[Error, ...]
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    target_risk: float | None = None
    max_gap: float = 0.0
    """0 asks for risks as nearly equal as a useful rule can make them."""
    never_raise: bool = False

    @property
    def outcomes(self) -> list[int]:
        """The outcomes under which the chance of the adverse decision is to be equal."""
        return [ERRORS.index(error) for error in self.errors]

    @property
    def target_chance(self) -> float | None:
        """The target, as a chance of the adverse decision."""
        if self.target_risk is None:
            return None
        return 1 - self.target_risk if self.outcomes == [1] else self.target_risk


@dataclass(frozen=True, kw_only=True)
class Performance:
    """A decision's audit on the held-out rows. Without an outcome it has no accuracy or cost."""

    verdict: Verdict
    reason: str
    verdicts: dict[Error, Verdict]
    risks: tuple[Risk, ...]
    accuracy: float | None
    cost: float | None
    """The mean cost of errors for one person."""
    adverse_rate: float

    def gap(self, error: Error) -> float | None:
        """The highest risk less the lowest."""
        risks = [risk.estimate for risk in self.risks if risk.error == error]
        known = [risk for risk in risks if risk is not None]
        return max(known) - min(known) if len(known) == len(risks) else None


@dataclass(frozen=True)
class Change:
    """The held-out people of one group, and how many of them are decided differently."""

    group: str
    people: float
    to_adverse: float
    to_favourable: float


@dataclass(frozen=True)
class Tradeoff:
    """The cheapest rule within an allowed gap, and its gap and cost on the held-out rows."""

    allowed: float
    gap: float
    cost: float


@dataclass(frozen=True)
class Alternative:
    """The best rule on some of the evidence, and its gap and cost on the held-out rows."""

    inputs: tuple[str, ...]
    gap: float
    cost: float | None
    chosen: bool


@dataclass(frozen=True, kw_only=True)
class Account:
    """What a repair aimed at, and how a rule fitted on part of the rows did on the others."""

    source: str
    group: str
    groups: tuple[str, ...]
    outcome: str | None
    baseline: str
    """The decision that `before` is about."""
    aim: Aim
    standard: Standard
    people: float
    held_out: float
    seed: int
    checked: Rule
    """The rule that `after` is about: the one fitted without the held-out rows."""
    before: Performance
    after: Performance
    changes: tuple[Change, ...]
    curve: tuple[Tradeoff, ...]
    alternatives: tuple[Alternative, ...]
    fitted_gap: float
    """The gap that the final rule leaves on the rows that it was fitted on."""
    useless: Literal["nobody", "everybody"] | None
    """Whom the final rule decides against, if it decides alike for all."""
    idle_cost: float | None
    """On the held-out rows, that of deciding against nobody or everybody, whichever is less."""
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
