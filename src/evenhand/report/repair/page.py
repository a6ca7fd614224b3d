"""The report of a repair as one file: a page of finding, then the appendix."""

from collections.abc import Iterator

from evenhand.report import words
from evenhand.report.charts import CAUSAL, SEEN, Block, Curve, Dots, Mark
from evenhand.report.figures import MOST_GROUPS
from evenhand.report.finding import NO_RULING
from evenhand.report.html import render_page
from evenhand.report.repair import rule as the_rule
from evenhand.report.repair import tables
from evenhand.report.repair.finding import NUMBERS, RepairFinding
from evenhand.report.section import Bullets, Chart, Code, Entries, Section
from evenhand.report.text import series
from evenhand.schema.audit import Error, Verdict
from evenhand.schema.policy import Rule, TableAccount

MOST_ON_FIRST_PAGE = 6
"""Groups. The appendix has them all."""

_NEXT: dict[Verdict, str] = {
    "satisfied": "Weigh who pays, and take legal advice. If the rule is adopted, audit its "
    "decisions on new records.",
    "violated": "Do not adopt this rule as a remedy. Try other features, a target risk, or the "
    "other kind of rule.",
    "inconclusive": "Do not describe this rule as shown to be equal. Weigh who pays, and audit its "
    "decisions on more records.",
}


def repair_page(rule: Rule, account: TableAccount) -> str:
    """The whole report. It needs no other file, no script and no network."""
    finding, most = RepairFinding(rule, account), MOST_ON_FIRST_PAGE
    # Those who lose most come first, where not all fit.
    harmed = sorted(finding.shifts(), key=lambda it: it.before - it.after)
    first = list(dict.fromkeys([*(it.group for it in harmed), *account.groups]))[:most]
    preface = list(finding.preface())
    answers = {
        "What it reads": the_rule.reads(rule, account),
        "Who pays": finding.who_pays(most),
        "Who gains": finding.who_gains(most),
        "How it was checked": finding.how_checked(),
        "What to do next": ["Settle the warning above first."] * bool(preface)
        + [_NEXT[account.after.verdict]],
    }
    return render_page(
        "repair.html",
        account=account,
        finding=finding,
        preface=preface,
        table=tables.at_a_glance(finding, [it for it in account.groups if it in first]),
        key=words.left_out(len(first), len(account.groups), "the appendix has them all"),
        answers=Entries([(term, " ".join(said)) for term, said in answers.items()]),
        small_print=[*finding.terms(), NO_RULING],
        sections=list(_appendix(finding)),
    )


def _appendix(finding: RepairFinding) -> Iterator[Section]:
    rule, account = finding.rule, finding.account
    yield Section(
        title="The rule",
        anchor="rule",
        body=[
            the_rule.in_words(rule),
            "Nothing is left to chance: two people who are alike in what it reads are decided "
            "alike.",
            *the_rule.tables(rule, account),
        ],
    )
    caption = (
        "Each group's risk before (diamonds) and after (dots). Lines are "
        f"{words.level(account.standard)} intervals: the range that chance leaves open."
    )
    yield Section(
        title="Before and after",
        anchor="check",
        body=[
            Chart([_risks(finding, error) for error in finding.errors], caption),
            *(tables.risks(finding, error) for error in finding.errors),
        ],
    )
    yield Section(
        title="Who pays",
        anchor="price",
        body=[
            Bullets(list(finding.who_pays(len(account.groups)))),
            tables.changes(account),
            tables.overall(account),
            '"When set aside" is the test in which nobody was decided by a rule fitted to their '
            "own record. It is the better guide to how the rule will do on new people."
            if account.cross_check
            else None,
        ],
    )
    if choices := list(tables.choices(account)):
        curves = [_curve(account)] if len(account.curve) > 1 else []
        caption = "What errors cost, against the gap that is left. Both vary by chance."
        yield Section(
            title="What else could be had",
            anchor="choices",
            body=[Chart(curves, caption), *choices],
        )
    yield Section(
        title="To apply the rule",
        anchor="apply",
        body=[
            "Save it as policy.json, by adding --out policy.json to the command that made it or by "
            'calling policy.save("policy.json"). Then, for a table of new people:',
            Code("evenhand apply policy.json new.csv --out decided.csv"),
            f"The table needs {series([*rule.inputs, *rule.group], 20)}. Every row is kept, with a "
            'new column "adverse" that is true where the rule decides against the person. A blank, '
            "an unknown label or a number far outside those seen here stops the run, and its row "
            "is named. The rule holds for people like those in these records: audit it again when "
            "they, or the score, change.",
        ],
    )
    yield Section(
        title="What this rests on",
        anchor="assumptions",
        body=[Bullets(account.assumptions + account.notes)],
    )


def _risks(finding: RepairFinding, error: Error) -> Dots:
    account = finding.account
    marks: dict[str, list[Mark]] = {group: [] for group in account.groups[:MOST_GROUPS]}
    for label, look, each in (("Before", SEEN, account.before), ("After", CAUSAL, account.after)):
        for risk in each.risks:
            if risk.error == error and risk.group in marks:
                said = "" if risk.estimate is None else NUMBERS.percent(risk.estimate)
                shares = risk.estimate, risk.low, risk.high
                marks[risk.group].append(Mark.of_shares(label, look, shares, said))
    return Dots(
        words.capital(finding.risk(error)), "Per cent", [Block(*it) for it in marks.items()]
    )


def _curve(account: TableAccount) -> Curve:
    gaps, costs = zip(*sorted((100 * it.gap, 100 * it.cost) for it in account.curve), strict=True)
    return Curve("Cost against gap", "Gap in points", "Cost for 100 people", gaps, costs, costs)
