"""A repair's figures as tables, for the page and the summary alike."""

from collections.abc import Iterator, Sequence

from evenhand.report import words
from evenhand.report.numbers import WITHHELD, count, decimal
from evenhand.report.repair.finding import NUMBERS, RepairFinding, points
from evenhand.report.text import Cell, Table, series
from evenhand.schema.audit import Error
from evenhand.schema.policy import Performance, TableAccount, is_withheld


def at_a_glance(finding: RepairFinding, groups: Sequence[str]) -> Table:
    """Every risk before and after, without intervals."""
    account, head = finding.account, [Cell(words.attribute(finding.subject))]
    columns = []
    for error in finding.errors:
        head.append(Cell(words.capital(finding.risk(error)), "before → after"))
        columns.append([_cells(it, error) for it in (account.before, account.after)])
    rows = [[it, *(f"{old[it].text} → {new[it].text}" for old, new in columns)] for it in groups]
    return Table(head, rows, numeric=range(1, len(head)))


def risks(finding: RepairFinding, error: Error) -> Table:
    account = finding.account
    both = account.before, account.after
    cells = [_cells(it, error) for it in both]
    rows: list[list[str | Cell]] = [
        [group, *(it[group] for it in cells)] for group in account.groups
    ]
    rows.append(["Widest gap, in points", *(points(each.gap(error)) for each in both)])
    rows.append(["Verdict", *(each.verdicts[error] for each in both)])
    interval = f"{words.level(account.standard)} interval"
    head: list[str | Cell] = [account.group, Cell("Before", interval), Cell("After", interval)]
    return Table(head, rows, words.capital(finding.risk(error)), (1, 2))


def overall(account: TableAccount) -> Table:
    shown: dict[str, Performance] = {"Before": account.before, "After": account.after}
    if account.cross_check:
        shown["When set aside"] = account.cross_check.performance
    each = shown.values()
    rows = [["Decided against", *(NUMBERS.percent(it.adverse_rate) for it in each)]]
    if account.after.cost is not None:
        rows.append(["Decided rightly", *(NUMBERS.percent(it.accuracy) for it in each)])
        rows.append(["Cost for one person", *(decimal(it.cost, 4) for it in each)])
    return Table(["Overall", *shown], rows, numeric=range(1, len(shown) + 1))


def changes(account: TableAccount) -> Table:
    rows = [
        [it.group, count(it.people)]
        + [WITHHELD if n is None else count(n) for n in (it.to_adverse, it.to_favourable)]
        for it in account.changes
    ]
    head = [account.group, "People", "Now adverse", "No longer adverse"]
    return Table(head, rows, "Decisions that change", numeric=(1, 2, 3))


def choices(account: TableAccount) -> Iterator[Table]:
    """What else could have been had."""
    if len(account.alternatives) > 1:
        rows = [
            [series(it.inputs, 13), points(it.gap), decimal(it.cost, 4), "chosen" * it.chosen]
            for it in account.alternatives
        ]
        title = "The best rule on each choice of evidence"
        yield Table(["Reads", "Gap in points", "Cost", ""], rows, title, numeric=(1, 2))
    if len(account.curve) > 1:
        names = {0.0: "the default", 1.0: "any"}
        rows = [
            [names.get(it.allowed, points(it.allowed)), points(it.gap), decimal(it.cost, 4)]
            for it in account.curve
        ]
        title = "The cheapest rule for each gap that could be allowed"
        yield Table(["Gap allowed", "Gap in points", "Cost"], rows, title, (1, 2))


def _cells(performance: Performance, error: Error) -> dict[str, Cell]:
    return {
        it.group: Cell(WITHHELD)
        if is_withheld(it)
        else NUMBERS.rate_cell(it.estimate, it.low, it.high)
        for it in performance.risks
        if it.error == error
    }
