"""`evenhand.repair`: one call for tables and models."""

import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

from evenhand.api.repairing_policy import Policy, Reading
from evenhand.audits.problem import Problem
from evenhand.errors import LimitError, OptionError
from evenhand.repairs.problem import Setup
from evenhand.repairs.search import Search
from evenhand.repairs.table import repair_table
from evenhand.schema.policy import Aim
from evenhand.spec.audit import OPTIONS, READING, AuditSpec, check_names
from evenhand.spec.values import Names, names

if TYPE_CHECKING:
    from evenhand.repairs.model_rule import RepairedModel

MAX_FEATURES = 12
_OWN = {"score", "adverse", "features"}
_OF_MODELS = ("group", "outcome", "groups", "seed", "selected", "innocent")


def repair(
    source: object,
    *,
    group: Names,
    use_group: bool | None = None,
    score: str | None = None,
    outcome: str | None = None,
    decision: str | None = None,
    features: Names | None = None,
    adverse: Literal["high", "low"] | None = None,
    where: Names | None = None,
    graph: object = None,
    evidence: str | None = None,
    confounders: Names | None = None,
    predictors: Names | None = None,
    error: str | None = None,
    false_positive_cost: float = 1.0,
    false_negative_cost: float = 1.0,
    target_risk: float | None = None,
    max_gap: float = 0.0,
    never_raise: bool = False,
    held_out: float | None = None,
    groups: Iterable[object] | None = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    verified_by: Names | None = None,
    tolerance: float | None = None,
    ratio_tolerance: float | None = None,
    level: float | None = None,
    seed: int | None = None,
    learner: object = None,
    selected: Mapping[str, str] | None = None,
    innocent: str | None = None,
    allow_chance: bool | None = None,
    **reading: object,
) -> "Policy | RepairedModel":
    """Find the rule of least cost under which the groups' risks are equal.

    A table gives a `Policy`. With `use_group=True` it has a threshold on `score` for each group;
    with `use_group=False` it is one rule for everybody that reweighs the score and the `features`.
    The choice must be made: reading the group at decision time is unlawful in some settings.
    A model gives a model with a new table for its `decision`.

    The causes are stated as for `audit`. docs/repair.md describes every other keyword.
    """
    if not isinstance(use_group, bool):
        raise OptionError(
            "Say whether the rule may read the group: use_group is True or False. "
            "Reading it at decision time is unlawful in some settings."
        )
    options = {name: it for name, it in locals().items() if name in OPTIONS.keys() - _OWN}
    check_names(reading, [*inspect.signature(repair).parameters, *READING])
    costs = {"false_positive_cost": false_positive_cost, "false_negative_cost": false_negative_cost}
    spec = AuditSpec.of(source, options | reading)
    if spec.is_model:
        for_tables = {"score": score, "adverse": adverse, "target_risk": target_risk}
        standard = {"tolerance": tolerance, "ratio_tolerance": ratio_tolerance, "level": level}
        more = {"never_raise": never_raise or None, "held_out": held_out}
        for name in _set(for_tables | standard | more):
            raise OptionError(f"`{name}` is for tables, not models.")
        question = {name: getattr(spec, name) for name in _OF_MODELS}
        given: dict[str, object] = {
            "features": features and names("features", features),
            "error": error,
        }
        given |= {"max_gap": max_gap, "allow_chance": allow_chance}
        return _of_model(source, decision, use_group, question | _set(given | costs))

    if allow_chance is not None:
        raise OptionError("`allow_chance` is for models.")
    if not isinstance(score, str):
        raise OptionError("Name the `score`: the column of numbers that the rule will cut.")
    spec = replace(
        spec, decision=decision or score, error=spec.error if error else "false_positive"
    )
    spec.check_question()
    problem = Problem.of(spec)
    table = problem.table
    search = Search(
        score=score,
        adverse=_direction(adverse),
        features=_features(names("features", features), use_group),
        group=spec.group if use_group else (),
        aim=_aim(spec, costs, target_risk, max_gap, never_raise),
        has_decision=decision is not None,
    )
    share = 0.5 if held_out is None else _between("held_out", held_out, 1, "a share such as 0.5")
    rule, account = repair_table(Setup.of(problem, search), share)
    files = [*table.paths, *spec.inputs]
    inputs = tuple(path.resolve() for path in files)
    return Policy(
        rule=rule, reading=Reading.of(spec.reading, rule, table), account=account, inputs=inputs
    )


def _of_model(
    source: Any, decision: str | None, use_group: bool, options: dict[str, Any]
) -> "RepairedModel":
    from evenhand.model import Model, load_model
    from evenhand.repairs.model_rule import repair_model

    if decision is None or options["outcome"] is None:
        raise OptionError("A model's repair needs its `decision` and its `outcome`.")
    model = source if isinstance(source, Model) else load_model(source)
    return repair_model(model, decision=decision, use_group=use_group, **options)


def _set(options: Mapping[str, object]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _direction(adverse: object) -> Literal["high", "low"]:
    if adverse not in (None, "high", "low"):
        raise OptionError(
            f"`adverse` is high or low, the adverse end of the score, not {adverse!r}."
        )
    return "low" if adverse == "low" else "high"


def _features(features: tuple[str, ...], use_group: bool) -> tuple[str, ...]:
    if features and use_group:
        raise OptionError(
            "`features` are for a rule without the group. Leave them out, or do not read the group."
        )
    if len(features) > MAX_FEATURES:
        raise LimitError(f"A readable rule has at most {MAX_FEATURES} features. Name fewer.")
    return features


def _aim(
    spec: AuditSpec,
    costs: Mapping[str, float],
    target: float | None,
    max_gap: float,
    never_raise: bool,
) -> Aim:
    errors = spec.standard().errors
    if target is not None and len(errors) > 1:
        raise OptionError("`target_risk` is the risk of one error. Name it in `error`.")
    if target is not None:
        target = _between("target_risk", target, 1, "a risk such as 0.1")
    return Aim(
        errors=errors,
        target_risk=target,
        max_gap=0.0 if max_gap == 0 else _between("max_gap", max_gap, 1, "a gap such as 0.01"),
        never_raise=bool(never_raise),
        **{name: _between(name, it, math.inf, "a number above 0") for name, it in costs.items()},
    )


def _between(name: str, value: object, limit: float, kind: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < limit:
        raise OptionError(f"`{name}` is {kind}, not {value!r:.60}.")
    return float(value)
