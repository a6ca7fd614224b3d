"""The report of an audit as one page, and its short form for a notebook."""

from typing import Any

from markupsafe import Markup

from evenhand.report import explaining, figures, tables, words
from evenhand.report.html import render_page
from evenhand.report.numbers import Numbers
from evenhand.report.providers import sections
from evenhand.schema.audit import ERRORS, Findings

MOST_PAIRS = 30
MOST_EVIDENCE = 20
MOST_INDEPENDENCES = 20


def audit_page(findings: Findings) -> str:
    """The whole report. It needs no other file, no script and no network."""
    drawing = figures.causal_graph(findings)
    attributes = dict.fromkeys(line.attribute for line in findings.observed)
    observed = [[row for row in findings.observed if row.attribute == name] for name in attributes]
    numbers = Numbers.of(findings)
    return render_page(
        "audit.html",
        **_summary(findings),
        graph=drawing and {"svg": Markup(drawing.svg), "width": drawing.width},
        gap_panels=figures.CHARTS["gaps"](findings),
        pair_tables=[
            tables.pairs(findings, error, MOST_PAIRS)
            for error in ERRORS
            if findings.pairs and findings.basis != "observed"
        ],
        parts=_split(findings, "parts"),
        channels=_split(findings, "channels"),
        evidence=[
            (piece, explaining.evidence(findings, piece))
            for piece in sorted(findings.evidence, key=lambda e: not e.admitted)[:MOST_EVIDENCE]
        ],
        flips=tables.flips(findings),
        overlap=tables.overlap(findings),
        curves=figures.CHARTS["sensitivity"](findings),
        measured=tables.measured_strengths(findings),
        independences=tables.independences(findings, MOST_INDEPENDENCES),
        rivals=findings.rivals and tables.rivals(findings, findings.rivals.audits),
        complete_rows=tables.complete_rows(findings),
        ordinary=[
            table(lines, numbers)
            for lines in observed
            for table in (tables.decisions, tables.errors)
        ],
    )


def notebook_view(findings: Findings) -> str:
    """The finding, the risks and the principles, with styles that apply to them alone."""
    return render_page("notebook.html", **_summary(findings))


def _summary(findings: Findings) -> dict[str, Any]:
    return {
        "audit": findings,
        "sections": sections(findings),
        "subject": findings.subject,
        "causal": findings.basis != "observed",
        "risk_panels": figures.CHARTS["risks"](findings),
        "risk_tables": [tables.risks(findings, error, findings.subject.groups) for error in ERRORS],
        "groups_note": _some_groups(findings, figures.MOST_GROUPS),
    }


def _split(findings: Findings, split: tables.Split) -> dict[str, Any]:
    groups = findings.subject.groups
    return {
        "in_short": explaining.in_short(findings, split),
        "example": explaining.largest_pieces(findings, split),
        "panels": figures.CHARTS[split](findings),
        "tables": [tables.pieces(findings, error, groups, split) for error in ERRORS],
        "note": _some_groups(findings, figures.MOST_SPLIT_GROUPS),
    }


def _some_groups(findings: Findings, most: int) -> str:
    total = len(findings.subject.groups)
    return words.left_out(most, total, "the tables have them all") * (total > most)
