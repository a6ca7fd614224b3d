"""The specification of a repair: its own options, checked once, and the audit that judges it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from evenhand.errors import LimitError, OptionError
from evenhand.schema.policy import Aim, Direction
from evenhand.spec import values as v
from evenhand.spec.audit import READING, AuditSpec, check_names

MAX_FEATURES = 12

AUDIT_OPTIONS = (
    *("group", "outcome", "decision", "where", "groups", "graph", "evidence", "confounders"),
    *("predictors", "counts", "weights", "cluster", "verified_by", "error", "tolerance"),
    *("ratio_tolerance", "level", "seed", "learner", "selected", "innocent", *READING),
)
"""These mean what they do in an audit, whose specification checks them."""

_FOR_TABLES = (
    *("score", "adverse", "target_risk", "never_raise", "held_out"),
    *("tolerance", "ratio_tolerance", "level"),
)


def _number(wanted: str, allowed: Callable[[float], bool]) -> v.Parser:
    def parse(option: str, given: object) -> float:
        if not allowed(value := v.number(option, given)):
            v.refuse(option, given, f"is {wanted}")
        return value

    return parse


_COST = _number("a number above 0", lambda it: 0 < it < math.inf)
_PARSERS: dict[str, v.Parser] = {
    "use_group": v.as_given,
    "score": v.text,
    "adverse": v.choice("high", "low"),
    "features": v.names,
    "false_positive_cost": _COST,
    "false_negative_cost": _COST,
    "target_risk": _number("a risk such as 0.1", lambda it: 0 < it < 1),
    "max_gap": _number("a gap such as 0.01", lambda it: 0 <= it < 1),
    "never_raise": v.flag,
    "held_out": _number("a share such as 0.5", lambda it: 0 < it < 1),
    "allow_chance": v.flag,
}


@dataclass(frozen=True, kw_only=True)
class RepairSpec:
    """Made by `RepairSpec.of`. `evenhand.repair` says what each option means."""

    audit: AuditSpec
    """For a table without a `decision`, the score stands in its place here."""
    has_decision: bool
    use_group: bool
    score: str = ""
    adverse: Direction = "high"
    features: tuple[str, ...] | None = None
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    target_risk: float | None = None
    max_gap: float = 0.0
    never_raise: bool = False
    held_out: float = 0.5
    allow_chance: bool = True

    @staticmethod
    def of(source: object, options: Mapping[str, object]) -> "RepairSpec":
        """Check the options, one by one and against each other. None means not given."""
        check_names(options, [*_PARSERS, *AUDIT_OPTIONS])
        if not isinstance(options.get("use_group"), bool):
            raise OptionError(
                "Say whether the rule may read the group: use_group is True or False. "
                "Reading it at decision time is unlawful in some settings."
            )
        given = {name: it for name, it in options.items() if it is not None}
        audit = AuditSpec.of(source, {name: given.get(name) for name in AUDIT_OPTIONS})
        own = {name: parse(name, given[name]) for name, parse in _PARSERS.items() if name in given}
        spec = RepairSpec(audit=audit, has_decision="decision" in given, **own)
        spec = spec._for_model(given) if audit.is_model else spec._for_table(given)
        spec.audit.check_question()
        return spec

    @property
    def aim(self) -> Aim:
        return Aim(
            errors=self.audit.standard().errors,
            false_positive_cost=self.false_positive_cost,
            false_negative_cost=self.false_negative_cost,
            target_risk=self.target_risk,
            max_gap=self.max_gap,
            never_raise=self.never_raise,
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a table's rule may weigh."""
        return (self.score, *(self.features or ()))

    def _for_model(self, given: Mapping[str, Any]) -> "RepairSpec":
        for name in _FOR_TABLES:
            if given.get(name, False) is not False:
                raise OptionError(f"`{name}` is for tables, not models.")
        if self.audit.decision is None or self.audit.outcome is None:
            raise OptionError("A model's repair needs its `decision` and its `outcome`.")
        return self

    def _for_table(self, given: Mapping[str, Any]) -> "RepairSpec":
        if "allow_chance" in given:
            raise OptionError("`allow_chance` is for models.")
        if not self.score:
            raise OptionError("Name the `score`: the column of numbers that the rule will cut.")
        if self.features and self.use_group:
            raise OptionError(
                "`features` are for a rule without the group. Leave them out, or do not read the "
                "group."
            )
        if len(self.features or ()) > MAX_FEATURES:
            raise LimitError(f"A readable rule has at most {MAX_FEATURES} features. Name fewer.")
        error = self.audit.error if "error" in given else "false_positive"
        if self.target_risk is not None and error == "both":
            raise OptionError("`target_risk` is the risk of one error. Name it in `error`.")
        decision = self.audit.decision or self.score
        return replace(self, audit=replace(self.audit, decision=decision, error=error))
