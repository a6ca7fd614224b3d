"""A rule's decisions: on coded cases, and as an expression in the engine that holds a table."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import add

import narwhals as nw
import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.condition import JOINER
from evenhand.errors import RepairError, listed
from evenhand.schema.audit import Interval
from evenhand.schema.policy import EVERYONE, Reading, Rule
from evenhand.table import GROUP, Cases, Table, find_rows
from evenhand.table.deciding import extremes
from evenhand.table.unknowns import SENTINELS, far_sentinels

# The largest of a million lognormal incomes (sigma 1) lies about 3 widths beyond the range of
# 3,000 of them, so 10 widths spares real tails.
FAR_WIDTHS = 10
# A policy that saved no range is taken to span this many times its largest threshold, and the
# shorter sentinels pass, since 99 may be a percentage.
FAR_CUTS = 10
LEAST_SURE_SENTINEL = 999


def total_of(rule: Rule, cases: Cases) -> Floats:
    """The rule's sum of weighted numbers and points, shape (cases,)."""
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


def reading_of(rule: Rule, table: Table) -> Reading:
    """How the table that the rule was fitted on was read."""
    options, read = table.options, (*rule.group, *rule.inputs)
    labels = tuple(name for name in options.categorical if name in read)
    ranges = {name: extremes(table, table.number(name)) for name in rule.weights}
    return Reading(options.blanks, labels, bool(options.ignore_case), ranges)


def expression(rule: Rule, table: Table, fitted: Mapping[str, Interval]) -> nw.Expr:
    """True where the decision is adverse. Rows that the rule cannot decide are refused first.

    `fitted` has the range of each number in the rows that the rule was fitted on, where known.
    """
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
    for name in rule.weights:
        if not table.field(name).all_real:
            _refuse_outliers(rule, table, name, fitted.get(name))
    return reduce(add, terms) * rule.sign >= cut


def _refuse_outliers(rule: Rule, table: Table, name: str, fitted: Interval | None) -> None:
    number = table.number(name)
    if fitted:
        low, high = fitted
        reach = FAR_WIDTHS * ((high - low) or max(abs(high), 1.0))
        # One row is enough here, where an audit would wait for a sentinel to repeat.
        codes = [it for it in SENTINELS if far_sentinels({it: 2}, fitted, whole=False)]
        far = (number < low - reach) | (number > high + reach) | number.is_in(codes)
        usual = f"the {low:g} to {high:g} that the rule was fitted on"
    else:
        cuts = [abs(cut) for cut in rule.thresholds.values() if not isinstance(cut, str)]
        codes = [it for it in SENTINELS if abs(it) >= LEAST_SURE_SENTINEL]
        size = (number * rule.weights[name]).abs()
        far = number.is_in(codes) & (size > FAR_CUTS * max(cuts, default=0))
        usual = "the scale of the rule's thresholds"
    if (rows := find_rows(table, far)).count:
        values = dict.fromkeys(extremes(table, nw.when(far).then(number)))
        raise RepairError(
            f"{name!r} has values such as {' and '.join(f'{it:.15g}' for it in values)} in {rows} "
            f"of {table.name}, far outside {usual}. They may be codes for a blank, or in another "
            "unit. Correct those rows or, if the values are real, say so by giving `blanks` "
            f"as {name + '='!r}."
        )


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
