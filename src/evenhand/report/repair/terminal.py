"""A repair as text."""

from collections.abc import Iterable

from evenhand.report.repair import rule as the_rule
from evenhand.report.repair import tables
from evenhand.report.repair.finding import RepairFinding
from evenhand.report.text import screen_width, text_table, wrap
from evenhand.schema.policy import Rule, TableAccount

MOST_NAMED = 8


def summary(rule: Rule, account: TableAccount) -> str:
    width, finding = screen_width(), RepairFinding(rule, account)

    def entry(name: str, sentences: Iterable[str]) -> list[str]:
        return wrap(" ".join(sentences), width, f"{name:<11}")

    figures = [tables.risks(finding, error) for error in finding.errors]
    figures += [tables.overall(account), tables.changes(account), *tables.choices(account)]
    blocks = [
        entry("WARNING", finding.preface()),
        wrap(f"{account.after.verdict.upper()}: {finding.headline()}", width)
        + wrap(" ".join(finding.result()), width),
        entry("Who pays", finding.who_pays(MOST_NAMED))
        + entry("Who gains", finding.who_gains(MOST_NAMED)),
        wrap(" ".join([*the_rule.reads(rule, account), the_rule.in_words(rule)]), width),
        *(text_table(table, width) for table in (*the_rule.tables(rule, account), *figures)),
        entry("Checked", finding.how_checked())
        + entry("Terms", finding.terms())
        + entry("Assumes", account.assumptions)
        + entry("Caution", account.notes),
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)
