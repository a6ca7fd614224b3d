"""What a reader can do next."""

from collections.abc import Iterator

from evenhand.report import focus, words
from evenhand.report.finding.contrast import Contrast
from evenhand.report.finding.grounds import excuses_that_matter
from evenhand.report.text import series
from evenhand.schema.audit import Findings


def next_steps(lead: Contrast) -> Iterator[str]:
    findings = lead.findings
    subject = findings.subject
    if findings.basis == "observed":
        yield findings.reason
    elif findings.verdict == "violated":
        yield _look_into(lead)
        yield "Look for a rule with a smaller gap (evenhand repair), and take legal advice."
    elif findings.verdict == "satisfied":
        if focus.is_conditional(findings) and (excusing := _excusing(findings)):
            yield f"Do not rely on this pass until you can justify {excusing}."
        elif focus.is_conditional(findings):
            yield "Do not rely on this pass until you have ruled out the other reading."
        else:
            yield "Have someone who knows how the decisions are made check the assumptions."
        yield f"Audit again when {words.system(subject)} or the {words.people(subject)} change."
    else:
        if lead.is_shown or lead.is_shown_among_comparable:
            yield f"Treat {_sure_gap(lead)} as real. {_look_into(lead)}"
        yield _to_settle(lead)
        if excusing := _excusing(findings):
            yield f"Ask whether you can justify {excusing}."


def _sure_gap(lead: Contrast) -> str:
    """Names it, since the page may quote several."""
    gap, among = lead.gap, ""
    if lead.is_shown_among_comparable and lead.comparable:
        gap, among = lead.comparable, f" among comparable {words.people(lead.findings.subject)}"
    size = f" (about {lead.numbers.points(gap.estimate)} points)" * (gap.estimate is not None)
    return f"the gap{among}{size}"


def _excusing(findings: Findings) -> str:
    columns = series(excuses_that_matter(findings), 4)
    attribute = words.attribute(findings.subject)
    return columns and f"excusing {columns}, which may stand in for {attribute}"


def _look_into(lead: Contrast) -> str:
    """Ask about the column that carries most of the gap, where one is known."""
    findings, gap = lead.findings, lead.gap
    system, sign = words.system(findings.subject), -1 if (gap.estimate or 0) < 0 else 1
    if findings.subject.randomized:
        return f"Find out how {words.attribute(findings.subject)} enters {system}."
    shares = {name: sign * (size or 0) for name, size in (gap.inputs or gap.channels or {}).items()}
    largest = max(shares, key=shares.__getitem__, default=None)
    nodes = findings.subject.nodes
    direct = (nodes.decision,) if findings.subject.features else (nodes.decision, nodes.group)
    if largest is None or largest in direct or shares[largest] <= 0:
        attribute = words.attribute(findings.subject)
        return f"Find out what {system} relies on that differs by {attribute}."
    return f"Ask whether the part played by {words.channel(findings, largest)} can be justified."


def _more_records(findings: Findings) -> str:
    """More people in the same clusters would leave most of the sampling error."""
    if cluster := next((it.name for it in findings.columns if it.role == "cluster"), None):
        return f"audit more records, above all from further values of {cluster}"
    return "audit more records, such as those of a longer period"


def _to_settle_bounds(findings: Findings, remedy: str, by_chance: bool) -> str:
    """`remedy` narrows the bounds. `by_chance`: enough people would settle it as they stand."""
    more, is_futile = _more_records(findings), focus.is_open_at_lowest_odds(findings)
    if by_chance and is_futile:
        return f"Chance keeps it open, more than the assumed range does. To settle it, {more}."
    if by_chance:
        return f"To settle it, {more}. Narrower bounds would help too. {remedy}"
    return remedy + f" That alone may not settle it, so also {more}." * is_futile


def _to_settle(lead: Contrast) -> str:
    findings, ground = lead.findings, lead.pair.ground if lead.pair and lead.is_open else None
    people = words.people(findings.subject)
    if remedy := findings.identification.remedy:
        return _to_settle_bounds(findings, remedy, by_chance=ground == "few people")
    if lead.is_assumed:
        nodes = findings.subject.nodes
        return f"Add the arrow {nodes.group} -> {nodes.decision} to the graph, and audit again."
    if blank := dict.fromkeys(it.column for it in findings.turns_on if it.assumption == "blanks"):
        return (
            f"If {words.system(findings.subject)} saw the blanks in {series(map(str, blank), 4)} "
            "too, say so with --blank-as-level. Otherwise recover the values."
        )
    if findings.basis == "simulated":
        return "To settle it, simulate more people."
    if lead.comparable and lead.comparable.verdict != "inconclusive" and lead.is_open:
        return f"For a verdict on comparable {people} alone, audit with --population comparable."
    if ground in ("few people", "nobody at risk"):
        return f"To settle it, {_more_records(findings)}."
    if ground == "no overlap":
        return f"To settle it, find records of the kinds of {people} who have no counterpart."
    if ground == "withheld":
        return "Merge the smallest groups, or leave them out with --groups."
    if ground == "doubted" and findings.rows.blank_decision:
        return "Recover the decisions that are blank, or leave out those who were never up for one."
    if ground == "near the edge":
        return "More records are unlikely to settle it: decide whether a gap of this size matters."
    return "Resolve the doubt that is named above, and run the audit again."
