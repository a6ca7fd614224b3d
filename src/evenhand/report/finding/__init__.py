"""The finding in plain words. The first page of the report and the summary both show it."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.report import explaining, words
from evenhand.report.finding import advice, grounds, selection
from evenhand.report.finding.contrast import Contrast
from evenhand.report.focus import is_forecast
from evenhand.schema.audit import Findings

NO_RULING = "This is a statistical finding, not a legal ruling."


@dataclass(frozen=True, kw_only=True)
class FirstPage:
    """Sentences by what they answer. All are about one group and the reference, or say if not."""

    question: str
    status: str
    """The verdict as it stands alone, or that none was asked for."""
    criterion: str
    answer: str
    who: Sequence[str]
    """Who is at what risk, against whom."""
    how_sure: Sequence[str]
    on_forecasts: Sequence[str] = ()
    comparable: Sequence[str] = ()
    """The gap among comparable people, unless it leads, and who has no counterpart."""
    other_error: Sequence[str] = ()
    others: Sequence[str] = ()
    """The groups that the other sentences do not name."""
    raw: Sequence[str] = ()
    counted: Sequence[str] = ()
    """Whose risk is meant, and which columns are excused."""
    carried: Sequence[str] = ()
    turns: Sequence[str] = ()
    """The other readings that would change the verdict."""
    rests_on: Sequence[str] = ()
    cautions: Sequence[str]
    next_steps: Sequence[str]
    basis: Sequence[str]

    @staticmethod
    def of(findings: Findings) -> "FirstPage":
        if selection.leads(findings):
            return _on_selection(findings)
        lead = Contrast.leading(findings)
        who, how_sure = list(lead.who()), list(lead.how_sure())
        raw = list(grounds.raw_rates(findings, lead.gap))
        if not who:
            who, raw = raw, []
        return FirstPage(
            question=_question(findings),
            status=words.verdict(findings),
            criterion=words.question(findings),
            answer=lead.answer(),
            who=who,
            how_sure=how_sure,
            on_forecasts=list(grounds.on_forecasts(findings)),
            comparable=list(lead.among_comparable()),
            other_error=list(lead.other_error()),
            others=list(lead.other_groups()),
            raw=raw,
            counted=list(grounds.what_counts(findings)),
            carried=[explaining.carriers(findings)] if lead.is_worth_explaining else [],
            turns=list(grounds.turns(findings)),
            rests_on=list(grounds.rests_on(findings)),
            cautions=[
                said for said in grounds.cautions(findings) if said not in " ".join(how_sure)
            ],
            next_steps=list(advice.next_steps(lead)),
            basis=list(grounds.basis(findings)),
        )


def _on_selection(findings: Findings) -> FirstPage:
    subject, attribute = findings.subject, words.attribute(findings.subject)
    rates = f"rates of {words.escaping(subject)}" if "favourable" in subject.labels else ""
    adverse = [words.adverse(subject) * bool(subject.labels), words.not_adverse(findings)]
    return FirstPage(
        question=f"How do {rates or 'selection rates'} differ by {attribute}?",
        status="causal question not asked",
        criterion=f"impact ratios by {attribute}",
        answer=selection.answer(findings),
        who=list(selection.lowest_ratios(findings)),
        how_sure=list(selection.meaning(findings)),
        counted=[f"Group unknown: {selection.unknown(findings)}"]
        * bool(findings.rows.people_without_group),
        cautions=[*selection.why_withheld(findings), *grounds.cautions(findings)],
        next_steps=[
            f"To learn whether {attribute} itself changes the chance of {words.getting(subject)}, "
            "audit again with an account of how the decisions are made."
        ],
        basis=[*filter(None, adverse), selection.rows_used(findings)],
    )


def _question(findings: Findings) -> str:
    subject = findings.subject
    if is_forecast(findings):
        return f"Does {words.attribute(subject)} change the chance of {words.getting(subject)}?"
    return f"Does {words.attribute(subject)} change the risk of a wrong decision?"
