"""Families of gaps: a score's cut-offs, the levels of a column, and a second decision."""

from evenhand.report.section import Section
from evenhand.schema.audit import Findings


def section(findings: Findings) -> Section | None:
    return None
