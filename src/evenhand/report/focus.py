"""What to show first. Every sentence, table and chart takes its pair and its order from here."""

from collections.abc import Iterable
from typing import NamedTuple

from evenhand.graph.paths import offspring
from evenhand.inference.ranking import compared_group, ranked_pairs
from evenhand.inference.verdict import LEAST_EFFECTIVE_SIZE
from evenhand.schema.audit import ERRORS, Error, Findings, Gap, Observed, Pair, Risk, Verdict

URGENCY: dict[Verdict, int] = {"violated": 0, "inconclusive": 1, "satisfied": 2}


def is_open_at_lowest_odds(findings: Findings) -> bool:
    """Whether the verdict is open even with `unverified_odds` shrunk to its low end."""
    it = findings.measurement
    return findings.verdict == "inconclusive" and bool(
        it and it.unverified_odds and not it.odds_limit
    )


def is_forecast(findings: Findings) -> bool:
    """Whether the outcome has no influence on the decision, and so none on the risk."""
    graph, subject = findings.graph, findings.subject
    if subject.forecast is not None:
        return subject.forecast
    if subject.nodes.outcome is None or subject.outcome is None:
        return True
    nodes = subject.nodes
    return graph is not None and not graph.path(
        subject.nodes.outcome, nodes.decision, [nodes.group]
    )


class Covariates(NamedTuple):
    excused: tuple[str, ...]
    counted: tuple[str, ...]


def roles(findings: Findings) -> Covariates:
    """The covariates whose share is left out of the gap, and those whose share is in it."""
    graph, subject = findings.graph, findings.subject
    if subject.forecast is not None or graph is None:
        read = (name for name in subject.features if name not in subject.confounders)
        return Covariates(subject.confounders, tuple(dict.fromkeys([*subject.predictors, *read])))
    # An audit that was saved without its roles still has its graph.
    columns = findings.identification.columns
    influenced = offspring(graph.dag, [subject.nodes.group])
    counted = tuple(name for name in columns if name in influenced)
    return Covariates(tuple(name for name in columns if name not in counted), counted)


def errors_shown(findings: Findings) -> tuple[Error, ...]:
    """A forecast has one risk, filed under false positives: the other is only its complement."""
    return ERRORS[:1] if findings.basis != "observed" and is_forecast(findings) else ERRORS


def errors_judged(findings: Findings) -> tuple[Error, ...]:
    shown = errors_shown(findings)
    return tuple(error for error in shown if error in findings.standard.errors) or shown


def risks_of(findings: Findings, error: Error) -> dict[str, Risk]:
    return {risk.group: risk for risk in findings.risks if risk.error == error}


def gaps_of(findings: Findings, error: Error) -> dict[str, Gap]:
    return {gap.group: gap for gap in findings.gaps if gap.error == error}


def observed_of(findings: Findings) -> dict[str, Observed]:
    """The lines of the ordinary table for the groups that are compared."""
    attribute = findings.observed[0].attribute if findings.observed else None
    return {line.group: line for line in findings.observed if line.attribute == attribute}


def against_reference(findings: Findings, error: Error) -> dict[str, Pair]:
    """The pair that each group forms with the reference."""
    reference = findings.subject.reference
    return {
        compared_group(pair, reference): pair
        for pair in findings.pairs
        if pair.error == error and reference in (pair.group, pair.other)
    }


def counterpart(gap: Gap, others: Iterable[Gap]) -> Gap | None:
    """The gap of the same group and error under another reading."""
    return next((it for it in others if (it.group, it.error) == (gap.group, gap.error)), None)


def violations(findings: Findings) -> list[Pair]:
    """The pairs that make the verdict `violated`, the surest first."""
    errors = errors_judged(findings)
    found = (p for p in findings.pairs if p.verdict == "violated" and p.error in errors)
    return sorted(found, key=lambda pair: (ERRORS.index(pair.error), -pair.low))


def leading_gap(findings: Findings) -> Gap:
    """The gap against the reference that the finding is about."""
    return _ranked_gaps(findings)[0]


def is_assumed(findings: Findings) -> bool:
    """Whether the gaps are 0 because the graph allows no other."""
    is_table = findings.identification.method != "model"
    return is_table and all(gap.low == gap.high == 0 for gap in findings.gaps)


def is_open(findings: Findings, gap: Gap) -> bool:
    """Whether the records leave this gap open, rather than some doubt about the whole audit."""
    pair = against_reference(findings, gap.error).get(gap.group)
    is_doubted = is_assumed(findings) or any(
        it.ground in (None, "doubted") for it in findings.pairs
    )
    return bool(pair and pair.verdict == findings.verdict == "inconclusive") and not is_doubted


def comparable_leads(findings: Findings) -> bool:
    """Whether the leading gap is sure among comparable people alone, so that theirs comes first."""
    gap = leading_gap(findings)
    alike = counterpart(gap, findings.comparable)
    return bool(alike and alike.shown and not gap.shown) and is_open(findings, gap)


def is_conditional(findings: Findings) -> bool:
    """Whether it is a pass that another reading of the same records speaks against.

    One whose gap is within the tolerance, and only less sure, is told but does not lead.
    """
    return findings.verdict == "satisfied" and any(
        turn.verdict == "violated"
        or turn.estimate is None
        or abs(turn.estimate) > findings.standard.tolerance
        for turn in findings.turns_on
    )


def rests_on_few(findings: Findings, gap: Gap) -> bool:
    """Whether either risk has too small an effective size for any gap to pass."""
    risks = risks_of(findings, gap.error)
    sizes = (risks[group].effective_size for group in (gap.group, gap.reference))
    return any(size is not None and size < LEAST_EFFECTIVE_SIZE for size in sizes)


def groups_that_matter(findings: Findings, most: int | None = None) -> list[str]:
    """The reference, then the other groups with the violations first."""
    groups = (gap.group for gap in _ranked_gaps(findings))
    return list(dict.fromkeys([findings.subject.reference, *groups]))[:most]


def _ranked_gaps(findings: Findings) -> list[Gap]:
    errors = errors_judged(findings)
    gaps = [gap for gap in findings.gaps if gap.error in errors]
    if findings.basis == "observed":
        distance = _seen_distances(findings)
        return sorted(gaps, key=lambda gap: (gap.error != errors[0], -distance[gap.group]))
    ranked = ranked_pairs(findings.pairs, findings.subject.reference, errors, findings.comparable)
    places = {key: place for place, key in enumerate(ranked)}
    return sorted(gaps, key=lambda gap: places.get((gap.group, gap.error), len(places)))


def _seen_distances(findings: Findings) -> dict[str, float]:
    """How far each group's interval lies from the reference's, of the error or the raw rate."""
    spans = {
        group: (risk.observed_low, risk.observed_high)
        for group, risk in risks_of(findings, findings.standard.errors[0]).items()
        if risk.observed_low is not None and risk.observed_high is not None
    } or {
        group: (line.adverse_rate.low, line.adverse_rate.high)
        for group, line in observed_of(findings).items()
        if line.adverse_rate
    }
    low, high = spans.get(findings.subject.reference, (0.0, 1.0))
    apart = {group: max(start - high, low - end) for group, (start, end) in spans.items()}
    return dict.fromkeys(findings.subject.groups, -1.0) | apart
