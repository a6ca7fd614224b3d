"""The modules that add a section to an audit's report. A new question adds one line here."""

from collections.abc import Callable

from evenhand.report import families, inputs, measurement
from evenhand.report.section import Section
from evenhand.schema.audit import Findings

PROVIDERS: list[Callable[[Findings], Section | None]] = [
    measurement.section,
    *families.SECTIONS,
    inputs.section,
]


def sections(findings: Findings) -> list[Section]:
    return [section for provide in PROVIDERS if (section := provide(findings))]
