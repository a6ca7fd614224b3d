"""The sections that follow the finding, in their order."""

from collections.abc import Sequence

from evenhand.report.appendix import basis, explanation, firmness, ordinary, risks
from evenhand.report.finding import selection
from evenhand.report.section import Section
from evenhand.schema.audit import Findings


def appendix(findings: Findings, added: Sequence[Section]) -> list[Section]:
    """Every section that has something to show. `added` are those of the providers."""
    sections = [
        risks.risks(findings),
        risks.gaps(findings),
        *added,
        explanation.routes(findings),
        explanation.parts(findings),
        explanation.evidence(findings),
        ordinary.section(findings),
        basis.assumptions(findings),
        firmness.section(findings),
        basis.records(findings),
        None if selection.leads(findings) else explanation.principles(findings),
        risks.pairs(findings),
    ]
    return [section for section in sections if section and any(section.body)]
