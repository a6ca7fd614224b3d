"""The rows of a repair: those that a rule can decide, and the same under its decisions."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.repairs.applying import decisions
from evenhand.schema.policy import Rule
from evenhand.table import DECISION, Cases, Column
from evenhand.table.codebook import SIDES

_OLD_DECISION = "\0old decision"


def with_decision(cases: Cases, adverse: Bools | Floats, key: str = DECISION) -> Cases:
    column = Column(adverse.astype(np.float64), SIDES)
    return replace(cases, columns={**cases.columns, key: column})


def decidable(inputs: Iterable[str], cases: Cases) -> Cases:
    """Those with every input, and with a decision, which the estimators expect of any case."""
    if not (complete := cases.complete(inputs)).all():
        cases = cases.take(complete)
    return cases if DECISION in cases.columns else with_decision(cases, np.zeros(len(cases)))


def decided(rule: Rule | bool | None, needed: Collection[str] | None, cases: Cases) -> Cases:
    """The cases under a rule, one decision for all, or the old one, with only `needed` columns.

    None keeps them all, and the old decision too: it may have settled whose outcome was recorded.
    """
    adverse: Bools | Floats = cases[DECISION]
    if rule is not None:
        adverse = decisions(rule, cases) if isinstance(rule, Rule) else np.full(len(cases), rule)
    if needed is None:
        return with_decision(with_decision(cases, cases[DECISION], _OLD_DECISION), adverse)
    columns = {key: column for key, column in cases.columns.items() if key in needed}
    return with_decision(replace(cases, columns=columns), adverse)
