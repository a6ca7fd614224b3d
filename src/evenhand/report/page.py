"""The report of an audit as one file: a page of finding, then the appendix."""

from typing import Any

from evenhand.report import focus, tables, words
from evenhand.report.appendix import appendix, explanation, risks
from evenhand.report.finding import NO_RULING, FirstPage, selection
from evenhand.report.html import render_page
from evenhand.report.providers import sections
from evenhand.report.section import Entries, Section
from evenhand.report.text import series
from evenhand.schema.audit import ERRORS, Findings

MOST_GROUPS = 4
MOST_LINES = 7
MOST_CAUTIONS = 3
"""These keep the finding to one printed page. The appendix has the rest."""


def audit_page(findings: Findings) -> str:
    """The whole report. It needs no other file, no script and no network."""
    added = sections(findings)
    return render_page(
        "audit.html", **_first_page(findings, added), sections=appendix(findings, added)
    )


def notebook_view(findings: Findings) -> str:
    """The finding, the risks and the principles, with styles that apply to them alone."""
    added = sections(findings)
    shown = filter(None, [risks.risks(findings), *added, explanation.principles(findings)])
    return render_page("notebook.html", **_first_page(findings, added), sections=list(shown))


def _first_page(findings: Findings, added: list[Section]) -> dict[str, Any]:
    finding, groups = FirstPage.of(findings), focus.groups_that_matter(findings, MOST_GROUPS)
    passed = findings.verdict == "satisfied"
    cautions = list(finding.cautions[:MOST_CAUTIONS])
    if more := len(finding.cautions) - len(cautions):
        cautions.append(
            f'"What was audited", in the appendix, has {words.counted(more, "more caution")}.'
        )
    rest = [words.named(findings.subject, it) for it in findings.subject.groups if it not in groups]
    some = f"The appendix also has {series(rest, 4)}." * bool(rest)
    table = tables.leading(findings, groups)
    key, limit = f"{tables.key(findings, table)} {some}", "The tolerance"
    if selection.leads(findings):
        table = selection.table(
            findings, max(2, MOST_LINES // len(selection.by_attribute(findings)))
        )
        key = "The appendix begins with the full tables."
        limit = "Four-fifths"
    # What could undo a pass stands in the verdict's own box, where it cannot be missed.
    beside_verdict = [*finding.raw, *finding.turns] * passed
    how_sure = [*finding.how_sure, *finding.on_forecasts]
    errors = "Errors as seen" if focus.is_forecast(findings) else "The other error"
    is_in_table = table and all(words.spoken(error) in table.head for error in ERRORS)
    answers = {
        "Comparable people": finding.comparable,
        errors: () if is_in_table else finding.other_error,
        "Other groups": finding.others,
        "Raw rates": () if passed else finding.raw,
        "What is counted": finding.counted,
        "What carries it": finding.carried,
        "What it turns on": () if passed else finding.turns,
        "What it rests on": finding.rests_on,
        "What to do next": finding.next_steps,
    }
    return {
        "audit": findings,
        "finding": finding,
        "conditional": focus.is_conditional(findings),
        "preface": [said for section in added for said in section.preface],
        "paragraphs": [
            " ".join(sentences)
            for sentences in (how_sure, *(each.finding for each in added), beside_verdict)
            if sentences
        ],
        "cautions": cautions,
        "table": table,
        "key": key,
        "answers": Entries([(term, " ".join(said)) for term, said in answers.items()]),
        "small_print": [
            f"{NO_RULING} {limit} is a convention, and no verdict says that a system is "
            "lawful or unlawful.",
            *dict.fromkeys([words.adverse(findings.subject), *finding.basis]),
        ],
    }
