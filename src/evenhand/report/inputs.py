"""Each input's share of a gap."""

from evenhand.report.section import Section
from evenhand.schema.audit import Findings


def section(findings: Findings) -> Section | None:
    return None
