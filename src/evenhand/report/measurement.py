"""What is assumed of a group or an outcome that may be recorded wrongly."""

from evenhand.report.section import Section
from evenhand.schema.audit import Findings


def section(findings: Findings) -> Section | None:
    return None
