"""A rule's decisions: on coded cases, and as an expression in the engine that holds a table."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import add

import narwhals as nw
import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.condition import JOINER
from evenhand.errors import RepairError, listed
from evenhand.schema.policy import EVERYONE, Rule
from evenhand.table import GROUP, Cases, Table, find_rows


def total_of(rule: Rule, cases: Cases) -> Floats:
    terms = [weight * cases[name] for name, weight in rule.weights.items()]
    for name, points in rule.points.items():
        terms.append(_coded(points, cases, name))
    return reduce(add, terms)


def decisions(rule: Rule, cases: Cases) -> Bools:
    cuts = rule.signed_thresholds()
    return rule.sign * total_of(rule, cases) >= (
        _coded(cuts, cases, GROUP) if rule.group else cuts[EVERYONE]
    )


def _coded(numbers: Mapping[str, float], cases: Cases, key: str) -> Floats:
    """Each case's number, by its label. Those pooled as other groups have none."""
    by_code = np.array([numbers.get(level, np.nan) for level in cases.columns[key].levels or ()])
    return by_code[cases[key].astype(np.int64)]


def expression(rule: Rule, table: Table) -> nw.Expr:
    """True where the decision is adverse. Rows that the rule cannot decide are refused first."""
    terms, faults = [], {}
    for name, weight in rule.weights.items():
        terms.append(table.number(name) * weight)
        faults[f"{name!r} is blank or not a finite number"] = ~table.number(name).is_finite()
    for name, points in rule.points.items():
        terms.append(_looked_up(points, table, [name]))
        faults[_unseen([name], points)] = terms[-1].is_null()
    cuts = rule.signed_thresholds()
    cut = _looked_up(cuts, table, rule.group) if rule.group else nw.lit(cuts[EVERYONE])
    if rule.group:
        faults[_unseen(rule.group, cuts)] = cut.is_null()
    if found := list(_found(faults, table)):
        raise RepairError(
            f"The policy cannot decide every row of {table.name}: {'; '.join(found)}. "
            "Correct those rows, or decide them another way."
        )
    return reduce(add, terms) * rule.sign >= cut


def _looked_up(numbers: Mapping[str, float], table: Table, columns: Sequence[str]) -> nw.Expr:
    known = [part for label in numbers for part in (label, *label.split(JOINER))]
    first, *others = (table.label(name, known) for name in columns)
    label = nw.concat_str(first, *others, separator=JOINER) if others else first
    return label.replace_strict(numbers, default=nw.lit(None, nw.Float64), return_dtype=nw.Float64)


def _unseen(columns: Sequence[str], known: Mapping[str, float]) -> str:
    return f"{JOINER.join(columns)!r} is blank or not one of {listed(known)}"


def _found(faults: Mapping[str, nw.Expr], table: Table) -> Iterator[str]:
    for fault, test in faults.items():
        if (rows := find_rows(table, test.fill_null(True))).count:
            yield f"{fault} in {rows}"
