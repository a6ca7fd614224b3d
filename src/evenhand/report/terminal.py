"""The summary of an audit as plain text, for one screen."""

from collections.abc import Iterable, Sequence

from evenhand.report import tables, words
from evenhand.report.focus import URGENCY, groups_that_matter
from evenhand.report.numbers import Numbers
from evenhand.report.providers import sections
from evenhand.report.section import Section
from evenhand.report.text import Table, screen_width, series, text_table, wrap
from evenhand.schema.audit import ERRORS, Findings

MOST_GROUPS = 6
KEY = "Risk: if everyone were in that group. Seen: as recorded. Gap: points above the reference."


def summary(findings: Findings, width: int | None = None) -> str:
    """The verdict and the finding, each group's risks, and what they rest on."""
    width = screen_width(width)
    groups = groups_that_matter(findings, MOST_GROUPS)
    added = sections(findings)
    blocks = [
        wrap(" ".join(said for each in added for said in each.preface), width),
        wrap(f"{findings.verdict.upper()}: {words.question(findings)}", width)
        + wrap(" ".join([*words.finding(findings), words.proviso(findings)]), width),
        *(text_table(table, width) for table in _tables(findings, groups) if table),
        *(_section(each, width) for each in added),
        _labelled(_remarks(findings, len(groups)), width),
        _principles(findings, width),
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _section(section: Section, width: int) -> list[str]:
    return [
        line
        for item in (" ".join(section.finding), *section.terminal)
        for line in (wrap(item, width) if isinstance(item, str) else text_table(item, width))
    ]


def _tables(findings: Findings, groups: Sequence[str]) -> Iterable[Table | None]:
    risks = [tables.risks(findings, error, groups) for error in ERRORS]
    yield from risks
    attribute = findings.subject.nodes.group
    seen = [row for row in findings.observed if row.attribute == attribute and row.group in groups]
    if seen and not any(risks):
        yield tables.decisions(seen, Numbers())
    # Channels come only when an explanation was asked for.
    if any(gap.channels is not None for gap in findings.gaps):
        for error in findings.standard.errors:
            yield tables.pieces(findings, error, groups, "parts")
            yield tables.pieces(findings, error, groups, "channels")


def _remarks(findings: Findings, shown: int) -> dict[str, Sequence[str | None]]:
    total = len(findings.subject.groups)
    others = f"{total - shown:,} more in the report and the JSON"
    checks = *findings.sensitivity, findings.graph_check, findings.rivals
    return {
        "Groups": [words.left_out(shown, total, others) if shown < total else None],
        "Key": [KEY] * (findings.basis != "observed"),
        "Adverse": [words.adverse(findings.subject)],
        "Rows": [
            words.rows_used(findings),
            words.complete_rows(findings),
        ],
        "Tolerance": [
            words.sentence(f"{words.tolerance(findings.standard)}, for every pair of groups")
        ],
        "Obstacle": words.obstacles(findings),
        "Follows": findings.facts,
        "Assumes": findings.assumptions,
        "Caution": findings.notes,
        "Checks": [check.statement for check in checks if check],
    }


def _labelled(remarks: dict[str, Sequence[str | None]], width: int) -> list[str]:
    return [
        line
        for label, sentences in remarks.items()
        for line in wrap(
            " ".join(dict.fromkeys(filter(None, sentences))), width, first=f"{label:<11}"
        )
    ]


def _principles(findings: Findings, width: int) -> list[str]:
    if findings.identification.method == "model":
        return [
            line
            for name, verdict in findings.principles.items()
            for line in wrap(
                f"{words.spoken(name)}. {findings.principle_reasons.get(name, '')}",
                width,
                first=f"{verdict:<14}",
            )
        ] + wrap(findings.paper_case or "", width, first="Case".ljust(14))
    rulings = []
    for verdict in URGENCY:
        names = [name for name, ruling in findings.principles.items() if ruling == verdict]
        if names:
            rulings.append(
                f"{verdict.capitalize()}: {series(words.spoken(name).lower() for name in names)}."
            )
    return _labelled({"Principles": rulings}, width)
