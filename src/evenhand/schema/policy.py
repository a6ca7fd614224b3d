"""A rule and the account of its repair, as plain data. `SavedPolicy` is a policy's JSON.

A field that is added later needs a default, so that saved policies keep opening.
"""

import math
from dataclasses import dataclass, field
from itertools import product
from typing import Literal

from evenhand.schema.audit import ERRORS, Error, Interval, Provenance, Risk, Standard, Verdict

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
    def costs(self) -> tuple[float, float]:
        return self.false_positive_cost, self.false_negative_cost

    @property
    def outcomes(self) -> list[int]:
        """The outcomes under which P(adverse) is to be equal."""
        return [ERRORS.index(error) for error in self.errors]

    @property
    def target_rate(self) -> float | None:
        """The target as P(adverse), which is 1 less a false-negative risk."""
        if self.target_risk is None:
            return None
        return 1 - self.target_risk if self.outcomes == [1] else self.target_risk


def uniform(adverse_rate: float | None) -> Literal["nobody", "everybody"] | None:
    """Whom a rule decides against, if it decides alike for all."""
    if adverse_rate is None or min(adverse_rate, 1 - adverse_rate) >= 1e-12:
        return None
    return "everybody" if round(adverse_rate) else "nobody"


def is_withheld(risk: Risk) -> bool:
    """A risk of too few people has no numbers. One that is unknown still has its bounds."""
    return risk.estimate is None and risk.low is None


@dataclass(frozen=True, kw_only=True)
class Performance:
    """How a decision does. Without an outcome it has no accuracy or cost.

    The overall figures leave out any group that has a withheld risk.
    """

    risks: tuple[Risk, ...]
    accuracy: float | None
    cost: float | None
    """The mean cost of errors for one person."""
    adverse_rate: float | None

    def gap(self, error: Error) -> float | None:
        """The highest risk less the lowest, of those that are not withheld."""
        risks = [it.estimate for it in self.risks if it.error == error and not is_withheld(it)]
        known = [risk for risk in risks if risk is not None]
        return round(max(known) - min(known), 12) if len(known) == len(risks) > 1 else None


@dataclass(frozen=True, kw_only=True)
class AuditedPerformance(Performance):
    """A table's risks are estimates, so they come with an audit's verdict."""

    verdict: Verdict
    reason: str
    verdicts: dict[Error, Verdict]


@dataclass(frozen=True, kw_only=True)
class CrossCheck:
    """The audit in which each fold is decided by a rule that was fitted on the other folds."""

    folds: int
    performance: AuditedPerformance
    disagreement: float
    """The share of people whom those rules decide otherwise than the policy's does."""


@dataclass(frozen=True)
class NetEffect:
    """Which way more of a feature goes, or a label against the baseline.

    1 is toward the adverse decision or the outcome, -1 away from it, and 0 not clear.
    """

    feature: str
    label: str | None
    baseline: str | None
    on_decision: int
    """Through the score too, with the other features held fixed."""
    with_outcome: int
    """Taken alone. Where there is no outcome, with the adverse end of the score."""

    @property
    def is_reversed(self) -> bool:
        return self.on_decision * self.with_outcome < 0


@dataclass(frozen=True)
class Change:
    """The people of one group, and how many are decided differently. None where withheld."""

    group: str
    people: float
    to_adverse: float | None
    to_favourable: float | None


@dataclass(frozen=True)
class Tradeoff:
    """The cheapest rule within an allowed gap, and its gap and cost."""

    allowed: float
    gap: float
    cost: float


@dataclass(frozen=True)
class Alternative:
    """The best rule on some of the evidence, and its gap and cost."""

    inputs: tuple[str, ...]
    gap: float
    cost: float | None
    chosen: bool


@dataclass(frozen=True, kw_only=True)
class Account:
    """What a repair aimed at, and how the decision did before and after."""

    group: str
    groups: tuple[str, ...]
    outcome: str | None
    baseline: str
    """The decision that `before` is about."""
    aim: Aim
    before: Performance
    after: Performance
    useless: Literal["nobody", "everybody"] | None
    """Whom the rule decides against, if it decides alike for all."""


@dataclass(frozen=True, kw_only=True)
class TableAccount(Account):
    """Without a `cross_check`, as saved by 0.1.0, the figures are those of the held-out rows."""

    before: AuditedPerformance
    after: AuditedPerformance
    source: str
    standard: Standard
    people: float
    held_out: float
    """The people in the check: all of them, or a large table's sample."""
    seed: int
    checked: Rule
    """The rule that `after` is about. With a `cross_check` it is the policy's own."""
    changes: tuple[Change, ...]
    curve: tuple[Tradeoff, ...]
    alternatives: tuple[Alternative, ...]
    fitted_gap: float
    """The gap that the final rule leaves on the rows that it was fitted on."""
    idle_cost: float | None
    """The cost of deciding against nobody or everybody, whichever is less."""
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    """What would make a pass worthless, such as a reversed feature. Read these first."""
    cross_check: CrossCheck | None = None
    net_effects: tuple[NetEffect, ...] = ()
    forecast: bool = False
    """Whether the outcome has no influence on what the rule reads."""
    score: str | None = None
    signs: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    provenance: Provenance | None = field(default=None, compare=False)


@dataclass(frozen=True)
class EvidenceWeight:
    """The rise in an innocent person's risk when the decision is shown a state, not the baseline.

    The group is a piece of evidence too, where the decision reads it.
    """

    evidence: str
    state: str
    baseline: str
    group: str
    before: float
    after: float


@dataclass(frozen=True, kw_only=True)
class ModelAccount(Account):
    inputs: tuple[str, ...]
    uses_group: bool
    rule: dict[tuple[str, ...], float]
    """The probability of the adverse decision for each combination of the inputs' states."""
    weights: tuple[EvidenceWeight, ...]
    unconstrained: Performance
    """The rule of least cost on the same inputs, where the risks may differ."""
    without_chance: Performance
    """The best deterministic rule that meets the constraint."""
    search_complete: bool
    """Whether no better deterministic rule can exist."""
    needs_chance: bool
    """Whether the least cost under the constraint was reached only by a randomized rule."""
    exact: bool


@dataclass(frozen=True)
class Reading:
    """What the values meant when the rule was fitted. A code for a blank must stay one."""

    blanks: tuple[str, ...]
    categorical: tuple[str, ...]
    ignore_case: bool
    ranges: dict[str, Interval] = field(default_factory=dict)
    """The least and greatest value of each number. Policies saved by 0.1.0 have none."""


@dataclass(frozen=True, kw_only=True)
class SavedPolicy:
    # A policy decides about people, so a slip in editing one is refused and never passed over.
    __pydantic_config__ = {"extra": "forbid", "strict": True, "allow_inf_nan": False}  # noqa: RUF012

    format: int = 1
    rule: Rule
    reading: Reading
    account: TableAccount

    def is_whole(self) -> bool:
        """Whether its rule, groups and risks fit together."""
        rule, account = self.rule, self.account
        checks = [account.cross_check.performance] if account.cross_check else []
        lines = set(product(account.groups, ERRORS))
        return (
            bool(account.groups and account.aim.errors and account.standard.errors)
            and all(
                each.inputs
                and each.group == rule.group
                and all(each.points.values())
                and set(each.thresholds) == (set(account.groups) if rule.group else {EVERYONE})
                for each in (rule, account.checked)
            )
            and all(
                {(risk.group, risk.error) for risk in each.risks} == lines
                and set(each.verdicts) == set(ERRORS)
                for each in (account.before, account.after, *checks)
            )
        )
