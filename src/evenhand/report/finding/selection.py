"""Selection rates and impact ratios in words."""

from evenhand.report import words
from evenhand.report.numbers import count
from evenhand.report.text import series
from evenhand.schema.audit import Findings, Observed


def by_attribute(findings: Findings) -> dict[str, list[Observed]]:
    """The ordinary table's lines: each attribute's, and then those of their intersection."""
    found: dict[str, list[Observed]] = {}
    for line in findings.observed:
        found.setdefault(line.attribute, []).append(line)
    names = list(found)
    return {name: found[name] for name in names[1:] + names[:1]}


def unknown(findings: Findings) -> str:
    """How many people have no value of each attribute."""
    either = findings.rows.people_without_group
    if either is None:
        return ""
    each = [
        f"{count(sum(blank.people or 0 for blank in column.blanks))} of unknown {column.name}"
        for column in findings.columns
        if column.role == "group"
    ]
    if len(each) < 2 or not either:
        return f"{count(either)}{', in no rate' * bool(either)}."
    return f"{series(each)}. The intersection leaves out all {count(either)}."


def rows_used(findings: Findings) -> str:
    """An attribute's own lines may count more people than the audit does."""
    used = words.rows_used(findings) or ""
    sizes = [sum(line.people for line in lines) for lines in by_attribute(findings).values()]
    if max(sizes) - sizes[-1] < 0.5:
        return used
    return (
        "Each attribute's rates count everyone whose value of it is known. "
        f"For the intersection, {used}"
    )
