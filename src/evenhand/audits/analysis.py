"""All that an audit found, before it is put into words. Tables and models are assembled alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from evenhand.graph.facts import Facts
from evenhand.inference import findings as f
from evenhand.inference.contrasts import Risks
from evenhand.inference.findings import Finding
from evenhand.inference.principles import PRINCIPLES, Ruling, consequences, paper_case
from evenhand.inference.tabulate import Decomposition, decomposed, gap_rows, risk_rows
from evenhand.inference.verdict import Judgement
from evenhand.schema.audit import ERRORS, Findings, Subject
from evenhand.spec.audit import AuditSpec

if TYPE_CHECKING:
    from evenhand.graph_check.testing import GraphTests


@dataclass(frozen=True, kw_only=True)
class Analysis:
    record: Findings
    """Every number. Its sentences are empty until `report/record.py` words the facts below."""
    judgement: Judgement | None
    """None where no causal assumption was given."""
    seen: Risks
    """The seen error rates."""
    rulings: Mapping[str, Ruling]
    """On the four other principles."""
    case: Finding | None = None
    obstacle: Finding | None = None
    consequences: tuple[Finding, ...] = ()
    assumptions: tuple[Finding, ...] = ()
    notes: tuple[Finding, ...] = ()
    graph_tests: "GraphTests | None" = None

    def with_numbers(self, **fields: Any) -> "Analysis":
        """The same, with some fields of the record replaced."""
        return replace(self, record=replace(self.record, **fields))

    def with_notes(self, notes: Iterable[Finding]) -> "Analysis":
        return replace(self, notes=(*self.notes, *notes))

    def decomposed(self, field: str, decomposition: Decomposition) -> "Analysis":
        """With the gaps' `parts`, `channels` or `inputs`."""
        record = self.record
        return self.with_numbers(
            gaps=decomposed(record.gaps, record.subject.groups, field, decomposition)
        )


def assemble(
    spec: AuditSpec,
    subject: Subject,
    seen: Risks,
    rulings: Mapping[str, Ruling],
    *,
    risks: Risks | None = None,
    judgement: Judgement | None = None,
    facts: Facts | None = None,
    obstacle: Finding | None = None,
    readings: Sequence[Risks] = (),
    **fields: Any,
) -> Analysis:
    """`risks`, `judgement` and `facts` need a causal assumption. `fields` go into the record."""
    standard, identified = judgement.standard if judgement else spec.standard(), obstacle is None
    verdict = judgement.verdict if judgement else "inconclusive"
    own = Ruling(verdict, judgement.reason if judgement else f.Undecidable("no assumption"))
    rulings = {name: rulings.get(name, own) for name in PRINCIPLES}
    equal = facts is not None and not facts.unmediated_path
    record = Findings(
        verdict=verdict,
        reason="",
        subject=replace(
            subject,
            population=spec.population,
            forecast=None if facts is None else not facts.diagnostic_path,
            labels=dict(spec.labels or {}),
        ),
        standard=standard,
        risks=risk_rows(risks, seen, standard.level, identified=identified, readings=readings),
        gaps=gap_rows(risks, judgement, standard.level, seen=seen, equal=equal, readings=readings),
        verdicts=judgement.verdicts if judgement else dict.fromkeys(ERRORS, "inconclusive"),
        pairs=(),
        principles={name: ruling.verdict for name, ruling in rulings.items()},
        principle_reasons={},
        from_roles=spec.roles is not None,
        **fields,
    )
    return Analysis(
        record=record,
        judgement=judgement,
        seen=seen,
        rulings=rulings,
        # Roles list possible arrows, so they cannot tell which paths there are.
        case=paper_case(facts, verdict) if facts and not spec.roles else None,
        obstacle=obstacle,
        consequences=tuple(consequences(facts)) if facts else (),
    )
