"""The specification of a repair: its own options, checked once, and the audit that judges it."""

import math
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from evenhand.condition import join_list
from evenhand.errors import LimitError, OptionError, listed
from evenhand.schema.policy import Aim, Direction
from evenhand.spec import values as v
from evenhand.spec.audit import READING, AuditSpec, check_names
from evenhand.spec.command import command_line, python_call

MAX_FEATURES = 12
MAX_FOLDS = 20
SIGNS = {"+": 1, "-": -1}

AUDIT_OPTIONS = (
    *("group", "outcome", "decision", "where", "groups", "graph", "evidence", "confounders"),
    *("predictors", "counts", "weights", "cluster", "verified_by", "error", "tolerance"),
    *("ratio_tolerance", "level", "seed", "learner", "selected", "innocent"),
    *("labels", "min_group_size", "blank_as_level", *READING),
)
"""These mean what they do in an audit, whose specification checks them."""

_FOR_TABLES = (
    *("score", "adverse", "target_risk", "never_raise", "held_out", "signs", "labels"),
    *("tolerance", "ratio_tolerance", "level"),
)
_PLAIN_VALUES = (
    *("adverse", "false_positive_cost", "false_negative_cost", "target_risk", "max_gap"),
    "held_out",
)


def _number(wanted: str, allowed: Callable[[float], bool]) -> v.Parser:
    def parse(option: str, given: object) -> float:
        if not allowed(value := v.number(option, given)):
            v.refuse(option, given, f"is {wanted}")
        return value

    return parse


def _sign(option: str, given: object) -> object:
    if not (isinstance(given, str) and given in SIGNS):
        v.refuse(option, given, 'gives each feature "+" or "-"')
    return given


_COST = _number("a number above 0", lambda it: 0 < it < math.inf)
_PARSERS: dict[str, v.Parser] = {
    "use_group": v.as_given,
    "score": v.text,
    "adverse": v.choice("high", "low"),
    "features": v.names,
    "signs": v.mapping(_sign, "late_payments=+,income=-"),
    "false_positive_cost": _COST,
    "false_negative_cost": _COST,
    "target_risk": _number("a risk such as 0.1", lambda it: 0 < it < 1),
    "max_gap": _number("a gap such as 0.01", lambda it: 0 <= it < 1),
    "never_raise": v.flag,
    "held_out": _number("a share such as 0.2", lambda it: 0 < it < 1),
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
    signs: Mapping[str, str] = field(default_factory=dict)
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    target_risk: float | None = None
    max_gap: float = 0.0
    never_raise: bool = False
    held_out: float = 0.2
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

    @property
    def folds(self) -> int:
        """Each is held out in turn."""
        return max(2, round(min(1 / self.held_out, MAX_FOLDS)))

    def command_line(self, source: str) -> str:
        """The command that repeats a table's repair."""
        audit = replace(
            self.audit,
            decision=self.audit.decision if self.has_decision else None,
            score=self.score,
            features=self.features or (),
        )
        if audit.objects():
            own = {name: getattr(self, name) for name in ("use_group", "never_raise", "signs")}
            own |= {name: getattr(self, name) for name in _PLAIN_VALUES}
            return python_call("repair", source, audit.changed() | {"error": audit.error} | own)
        words = ["evenhand", "repair", *shlex.split(command_line(audit, source))[2:]]
        words += ["--error", "both"] * (audit.error == "both")
        words += ["--use-group" if self.use_group else "--no-use-group"]
        words += ["--never-raise"] * self.never_raise
        for name, sign in self.signs.items():
            words += ["--signs", join_list([f"{name}={sign}"])]
        for name in _PLAIN_VALUES:
            if (value := getattr(self, name)) != getattr(RepairSpec, name):
                words += [f"--{name.replace('_', '-')}", str(value)]
        return shlex.join(words)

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
        if stray := [name for name in self.signs if name not in (self.features or ())]:
            raise OptionError(
                f"`signs` names {listed(stray)}, which is not among the `features`. It is for what "
                "a rule without the group reads beside the score."
            )
        error = self.audit.error if "error" in given else "false_positive"
        if self.target_risk is not None and error == "both":
            raise OptionError("`target_risk` is the risk of one error. Name it in `error`.")
        decision = self.audit.decision or self.score
        return replace(self, audit=replace(self.audit, decision=decision, error=error))
