"""The report of a repair as one page."""

from evenhand.report import words
from evenhand.report.charts import CAUSAL, SEEN, Block, Curve, Dots, Mark
from evenhand.report.figures import MOST_GROUPS
from evenhand.report.html import render_page
from evenhand.report.numbers import Numbers
from evenhand.report.repair import text
from evenhand.schema.audit import ERRORS, Error
from evenhand.schema.policy import Rule, TableAccount


def repair_page(rule: Rule, account: TableAccount) -> str:
    return render_page(
        "repair.html",
        rule=rule,
        account=account,
        repair=text,
        risk_panels=[_risks(account, error) for error in ERRORS],
        curves=[_curve(account)] if len(account.curve) > 1 else [],
    )


def _risks(account: TableAccount, error: Error) -> Dots:
    marks: dict[str, list[Mark]] = {group: [] for group in account.groups[:MOST_GROUPS]}
    for label, look, each in (("Before", SEEN, account.before), ("After", CAUSAL, account.after)):
        for risk in each.risks:
            if risk.error == error and risk.group in marks:
                said = "" if risk.estimate is None else Numbers().percent(risk.estimate)
                shares = risk.estimate, risk.low, risk.high
                marks[risk.group].append(Mark.of_shares(label, look, shares, said))
    return Dots(f"{words.spoken(error)}s", "Per cent", [Block(*item) for item in marks.items()])


def _curve(account: TableAccount) -> Curve:
    gaps, costs = zip(*sorted((100 * it.gap, 100 * it.cost) for it in account.curve), strict=True)
    return Curve("Cost against gap", "Gap in points", "Cost for 100 people", gaps, costs, costs)
