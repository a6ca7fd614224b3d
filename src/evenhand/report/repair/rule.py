"""A rule in words and tables: what it reads, and which way each thing pushes it."""

from collections.abc import Iterator
from decimal import Decimal

from evenhand.report.text import Table, series
from evenhand.schema.policy import EVERYONE, Cut, NetEffect, Rule, TableAccount

_PUSH = {1: "toward it", -1: "away from it", 0: "no clear effect"}
_RELATION = {1: "more often", -1: "less often", 0: "no clear link"}


def in_short(rule: Rule) -> str:
    """A rule that does not read the group, such as `score >= 5`."""
    return _test(rule, rule.thresholds[EVERYONE])


def in_words(rule: Rule) -> str:
    if rule.group:
        return f"Each group has its own threshold, and a {rule.adverse} {_sum(rule)} is adverse."
    return f"The decision is adverse for: {in_short(rule)}"


def reads(rule: Rule, account: TableAccount) -> Iterator[str]:
    yield f"The rule reads {series([*rule.inputs, *rule.group], 20)}, and nothing else."
    if account.score and account.score not in rule.inputs:
        yield f"It no longer reads {account.score} at all."
    if rule.group:
        yield (
            "It reads the group at decision time, which is unlawful in some settings, such as US "
            "hiring tests and credit."
        )
    else:
        yield "It does not read the group."
    for sign, way in (("+", "toward"), ("-", "away from")):
        if names := [name for name, its in account.signs.items() if its == sign]:
            yield f"More {series(names, 20, 'or')} may only push {way} the adverse decision."


def reversals(account: TableAccount) -> Iterator[str]:
    """A validator would refuse a rule that rewards being late, however equal its risks."""
    for direction, verb, link in ((-1, "rewards", "more"), (1, "penalizes", "less")):
        effects = [it for it in account.net_effects if it.is_reversed]
        if names := [_more_of(it) for it in effects if it.on_decision == direction]:
            yield (
                f"This rule {verb} {series(names, 12)}, although in these records that goes with "
                f"{link} of {_outcome(account)}. A model validator is unlikely to accept that. "
                "Fix the direction with the option --signs, or leave the feature out."
            )


def tables(rule: Rule, account: TableAccount) -> Iterator[Table]:
    if rule.group:
        versions = {"Adverse for": rule}
        if account.checked != rule:
            versions["In the version that was tested"] = account.checked
        rows = [
            [group, *(_test(it, it.thresholds[group]) for it in versions.values())]
            for group in rule.thresholds
        ]
        yield Table([account.group, *versions], rows)
    for name, points in rule.points.items():
        rows = [[label, _exact(value)] for label, value in points.items()]
        yield Table([name, "Points"], rows, numeric=(1,))
    if account.net_effects:
        rows = [
            [
                _more_of(it),
                _PUSH[it.on_decision],
                _RELATION[it.with_outcome],
                "reversed" * it.is_reversed,
            ]
            for it in account.net_effects
        ]
        head = ["Feature", "Pushes the adverse decision", f"Goes with {_outcome(account)}", ""]
        yield Table(head, rows, "Net effects, which count what a feature does through the score")


def _outcome(account: TableAccount) -> str:
    known = account.idle_cost is not None
    return f'"{account.outcome}"' if known else f"the adverse end of {account.score}"


def _more_of(effect: NetEffect) -> str:
    if effect.label is None:
        return f"a higher {effect.feature}"
    return f"{effect.feature} = {effect.label} (against {effect.baseline})"


def _test(rule: Rule, cut: Cut) -> str:
    if isinstance(cut, str):
        return cut
    return f"{_sum(rule)} {'>=' if rule.adverse == 'high' else '<='} {_exact(cut)}"


def _sum(rule: Rule) -> str:
    terms = [
        f"{'-' if weight < 0 else '+'} {f'{_exact(abs(weight))} * ' * (abs(weight) != 1)}{name}"
        for name, weight in rule.weights.items()
    ]
    terms += [f"+ the points of {name}" for name in rule.points]
    return " ".join(terms).removeprefix("+ ")


def _exact(value: float) -> str:
    return format(Decimal(repr(float(value))), "f").removesuffix(".0")
