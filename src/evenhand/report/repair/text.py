"""A repair in words and tables, for the terminal and the page alike."""

import math
from collections.abc import Iterator

from evenhand.report import words
from evenhand.report.numbers import Numbers, count, decimal
from evenhand.report.text import Cell, Table, screen_width, series, text_table, wrap
from evenhand.schema.audit import ERRORS, Error
from evenhand.schema.policy import EVERYONE, Cut, Rule, TableAccount

NEARLY_EQUAL = 0.01
READS_THE_GROUP = (
    "This rule reads the group at decision time, which is unlawful in some settings, such as US "
    "hiring tests and credit."
)

_NUMBERS = Numbers()


def summary(rule: Rule, account: TableAccount, width: int | None = None) -> str:
    width = screen_width(width)
    remarks = {"Assumes": account.assumptions, "Caution": account.notes}
    blocks = [
        wrap(f"{account.after.verdict.upper()}: {headline(rule, account)}", width)
        + wrap(" ".join(finding(rule, account)), width),
        wrap(rule_in_words(rule), width),
        *(text_table(table, width) for table in rule_tables(rule, account)),
        wrap(method(rule, account), width),
        *(text_table(table, width) for table in (*checks(account), *choices(account))),
        [
            line
            for name, said in remarks.items()
            for line in wrap(" ".join(said), width, f"{name:<11}")
        ],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def headline(rule: Rule, account: TableAccount) -> str:
    kind = "a threshold for each group" if rule.group else "one rule for everybody"
    return f"{kind}, aimed at equal {_errors(account)} risks by {account.group}"


def finding(rule: Rule, account: TableAccount) -> Iterator[str]:
    before, after, aim = account.before, account.after, account.aim
    if account.useless:
        yield (
            f"This rule is useless: it decides against {account.useless}. No cheaper rule that "
            "meets the aim was found. Change the costs, set a target risk or allow a gap."
        )
    elif aim.target_risk is None and (after.cost or 0) >= (account.idle_cost or math.inf):
        yield (
            "This rule may be useless: on held-out rows it cost no less than deciding alike for "
            "everybody. Change the costs, set a target risk or allow a gap."
        )
    for error in aim.errors:
        yield (
            f"On held-out rows the widest {words.hyphenated(error)} gap, in points, went from "
            f"{_points(before.gap(error))} to {_points(after.gap(error))}."
        )
    yield after.reason
    yield from _greatest_harm(account)
    if account.fitted_gap > (aim.max_gap or NEARLY_EQUAL) + 1e-9:
        yield (
            f"Even on the rows that it was fitted on, the rule leaves a gap of "
            f"{_points(account.fitted_gap)} points."
        )
        if aim.target_risk is None:
            yield (
                "The search came nearer only with rules that are useless, such as flagging "
                "nobody, or that give up much of what the rule saves."
            )
    for error in ERRORS:
        if error not in aim.errors and after.verdicts[error] == "violated":
            yield f"The {words.hyphenated(error)} risks, which were not aimed at, are unequal."
    yield READS_THE_GROUP if rule.group else "This rule does not read the group."


def _greatest_harm(account: TableAccount) -> Iterator[str]:
    """Equality can be bought by making someone worse off, and the reader must not miss that."""
    old = {(risk.group, risk.error): risk.estimate for risk in account.before.risks}
    rises = [
        (risk.estimate - was, was, risk)
        for risk in account.after.risks
        if risk.estimate is not None and (was := old[risk.group, risk.error]) is not None
    ]
    rise, was, risk = max(rises, key=lambda each: each[0], default=(0.0, 0.0, None))
    if risk and rise > NEARLY_EQUAL:
        yield (
            f"The price: the {words.hyphenated(risk.error)} risk of {risk.group} rises from "
            f"{_NUMBERS.percent(was)} to {_NUMBERS.percent(risk.estimate)}."
        )


def method(rule: Rule, account: TableAccount) -> str:
    aim = account.aim
    goal = (
        f"A false positive costs {aim.false_positive_cost:g} and a false negative "
        f"{aim.false_negative_cost:g}."
        if aim.target_risk is None
        else f"The target risk is {_NUMBERS.percent(aim.target_risk)}."
    )
    return " ".join(
        [
            f"The check is on {count(account.held_out)} of the {count(account.people)} people, "
            "with a rule fitted without them.",
            *["The rule above was then fitted again with them."] * (rule != account.checked),
            *(
                []
                if account.checked.group
                else [f'"After" means {rule_in_short(account.checked)}.']
            ),
            f'"Before" means {account.baseline}. {goal}',
            *[f"A gap of {_points(aim.max_gap)} points is allowed."] * (aim.max_gap > 0),
            *["No group's risk may rise on the rows that are fitted on."] * aim.never_raise,
            words.sentence(f"tolerance: {words.tolerance(account.standard)}"),
        ]
    )


def rule_in_short(rule: Rule) -> str:
    """A rule that does not read the group, such as `score >= 5`."""
    return _test(rule, rule.thresholds[EVERYONE])


def rule_in_words(rule: Rule) -> str:
    if rule.group:
        return f"A {rule.adverse} {_sum(rule)} is adverse."
    return f"The decision is adverse for: {rule_in_short(rule)}"


def rule_tables(rule: Rule, account: TableAccount) -> Iterator[Table]:
    if rule.group:
        rows = [
            [group, _test(rule, cut), _test(account.checked, account.checked.thresholds[group])]
            for group, cut in rule.thresholds.items()
        ]
        yield Table([account.group, "Adverse for", "Fitted without the held-out rows"], rows)
    for name, points in rule.points.items():
        rows = [[label, _exact(value)] for label, value in points.items()]
        yield Table([name, "Points"], rows, numeric=(1,))


def checks(account: TableAccount) -> Iterator[Table]:
    """Before and after, on the held-out rows."""
    both = account.before, account.after
    yield from (_risks(account, error) for error in ERRORS)
    rows = [["Decided against", *(_NUMBERS.percent(each.adverse_rate) for each in both)]]
    if account.after.cost is not None:
        rows.append(["Accuracy", *(_NUMBERS.percent(each.accuracy) for each in both)])
        rows.append(["Cost for one person", *(decimal(each.cost, 4) for each in both)])
    yield Table(["Overall", "Before", "After"], rows, numeric=(1, 2))
    yield Table(
        [account.group, "People", "Now adverse", "No longer adverse"],
        [
            [each.group, *map(count, (each.people, each.to_adverse, each.to_favourable))]
            for each in account.changes
        ],
        "Decisions that change",
        numeric=(1, 2, 3),
    )


def choices(account: TableAccount) -> Iterator[Table]:
    """What else could have been had."""
    if account.alternatives:
        rows = [
            [series(it.inputs, 13), _points(it.gap), decimal(it.cost, 4), "chosen" * it.chosen]
            for it in account.alternatives
        ]
        title = "The best rule on each choice of evidence"
        yield Table(["Reads", "Gap in points", "Cost", ""], rows, title, numeric=(1, 2))
    if len(account.curve) > 1:
        names = {0.0: "the default", 1.0: "any"}
        rows = [
            [names.get(it.allowed, _points(it.allowed)), _points(it.gap), decimal(it.cost, 4)]
            for it in account.curve
        ]
        title = "Cost against gap, on held-out rows, where both vary by chance"
        yield Table(["Gap allowed", "Gap in points", "Cost"], rows, title, (1, 2))


def _risks(account: TableAccount, error: Error) -> Table:
    both = account.before, account.after
    cells = [
        {
            r.group: _NUMBERS.rate_cell(r.estimate, r.low, r.high)
            for r in it.risks
            if r.error == error
        }
        for it in both
    ]
    rows: list[list[str | Cell]] = [
        [group, *(it[group] for it in cells)] for group in account.groups
    ]
    rows.append(["Widest gap, in points", *(_points(each.gap(error)) for each in both)])
    rows.append(["Verdict", *(each.verdicts[error] for each in both)])
    interval = f"{words.level(account.standard)} interval"
    head: list[str | Cell] = [account.group, Cell("Before", interval), Cell("After", interval)]
    return Table(head, rows, words.sentence(f"{words.hyphenated(error)} risk")[:-1], (1, 2))


def _errors(account: TableAccount) -> str:
    return series(map(words.hyphenated, account.aim.errors))


def _points(gap: float | None) -> str:
    return _NUMBERS.points(gap, sign="-")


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
    return repr(float(value)).removesuffix(".0")
