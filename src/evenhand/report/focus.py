"""What to show first, where there is no room to show everything."""

from evenhand.inference.verdict import deciding_pair
from evenhand.schema.audit import ERRORS, Error, Findings, Gap, Pair, Risk, Verdict

URGENCY: dict[Verdict, int] = {"violated": 0, "inconclusive": 1, "satisfied": 2}


def risks_of(findings: Findings, error: Error) -> dict[str, Risk]:
    return {risk.group: risk for risk in findings.risks if risk.error == error}


def gaps_of(findings: Findings, error: Error) -> dict[str, Gap]:
    return {gap.group: gap for gap in findings.gaps if gap.error == error}


def against_reference(findings: Findings, error: Error) -> dict[str, Pair]:
    """The pair that each group forms with the reference."""
    reference = findings.subject.reference
    return {
        pair.other if pair.group == reference else pair.group: pair
        for pair in findings.pairs
        if pair.error == error and reference in (pair.group, pair.other)
    }


def leading_pair(findings: Findings) -> Pair | None:
    """The pair that shows the verdict best. A violation with the reference comes first."""
    verdict, standard = findings.verdict, findings.standard
    pairs = [p for p in findings.pairs if p.verdict == verdict and p.error in standard.errors]
    return deciding_pair(pairs, verdict, standard, findings.subject.reference) if pairs else None


def leading_gap(findings: Findings) -> Gap:
    """The gap against the reference that is most surely large, for the error that leads."""
    pair = leading_pair(findings) if findings.verdict == "violated" else None
    gaps = gaps_of(findings, pair.error if pair else findings.standard.errors[0])
    named = [gaps[group] for group in (pair.group, pair.other) if group in gaps] if pair else []
    return max(named or gaps.values(), key=lambda gap: max(gap.low or 0, -(gap.high or 0)))


def groups_that_matter(findings: Findings, most: int) -> list[str]:
    """At most so many groups, in their usual order: the reference and the surest gaps."""
    subject = findings.subject
    if len(subject.groups) <= most:
        return list(subject.groups)
    lead = leading_pair(findings)
    pairs = [pair for error in ERRORS for pair in against_reference(findings, error).items()]
    pairs.sort(
        key=lambda item: (
            item[1].error not in findings.standard.errors,
            URGENCY[item[1].verdict],
            -item[1].low,
        )
    )
    seen = sorted(findings.gaps, key=lambda gap: -abs(gap.observed or 0))
    ranked = [
        subject.reference,
        *((lead.group, lead.other) if lead else ()),
        *(group for group, _ in pairs if findings.basis != "observed"),
        *(gap.group for gap in seen),
    ]
    chosen = set(list(dict.fromkeys(ranked))[:most])
    return [group for group in subject.groups if group in chosen]
