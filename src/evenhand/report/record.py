"""An analysis as the record that is saved: its numbers, with each fact put into words."""

from dataclasses import replace

from evenhand.audits.analysis import Analysis
from evenhand.estimate.sensitivity import LARGEST_GAMMA
from evenhand.inference import findings as f
from evenhand.inference.verdict import PairVerdict
from evenhand.report import measurement
from evenhand.report import statements as say
from evenhand.report.words import gap_name, risk_name
from evenhand.schema.audit import ERRORS, Findings, Gap, Pair, Rivals, Sensitivity

_LEAST_FACTOR = 1.05
"""A smaller one is named in words, since it would round to no change at all."""


def worded(analysis: Analysis) -> Findings:
    record, judgement = analysis.record, analysis.judgement
    rivals = record.rivals and replace(record.rivals, statement=_on_rivals(record, record.rivals))
    noun = say.FORECAST if risk_name(record, ERRORS[0]) == say.FORECAST else "risk"
    reasons = {
        name: rivals.statement
        if rivals and isinstance(why, f.RivalsDisagree)
        else say.on_verdict(why, noun)
        for name, (_, why) in analysis.rulings.items()
    }
    if analysis.obstacle:
        obstacle, remedy = say.on_obstacle(analysis.obstacle)
        how = replace(record.identification, obstacle=obstacle, remedy=remedy)
        record = replace(record, identification=how)
    if analysis.graph_tests:
        from evenhand.report.check import worded_tests

        record = replace(record, graph_check=worded_tests(analysis.graph_tests))
    return replace(
        record,
        reason=reasons["causal_equal_protection"] if judgement else say.NO_ASSUMPTION,
        pairs=tuple(map(worded_pair, judgement.pairs)) if judgement else (),
        principle_reasons=reasons,
        paper_case=say.on_verdict(analysis.case) if analysis.case else None,
        facts=tuple(map(say.on_consequence, analysis.consequences)),
        assumptions=(
            *(it for each in analysis.assumptions for it in say.on_assumption(each)),
            *measurement.assumptions(record),
        ),
        notes=tuple(map(say.on_caution, analysis.notes)),
        sensitivity=_worded_sensitivity(record),
        rivals=rivals,
    )


def worded_pair(pair: PairVerdict) -> Pair:
    ground, reason = say.on_pair(pair.reason)
    names = pair.group, pair.other, pair.error
    return Pair(*names, pair.verdict, reason, pair.low, pair.high, ground, pair.shown)


def _worded_sensitivity(record: Findings) -> tuple[Sensitivity, ...]:
    if record.basis in ("estimated", "bounded") and not record.sensitivity:
        said = "Further hidden causes are weighed only where the risk is found by adjustment."
        if record.identification.method == "adjustment":
            said = "Hidden causes are not weighed on top of what is assumed of the records."
        return (Sensitivity("group", None, said),)
    return tuple(replace(it, statement=_on_sensitivity(record, it)) for it in record.sensitivity)


def _on_sensitivity(record: Findings, entry: Sensitivity) -> str:
    nodes, gamma = record.subject.nodes, entry.strength
    name = nodes.group if entry.cause_of == "group" else nodes.outcome or "the outcome"
    subject = f"A hidden cause of both {name} and {nodes.decision}"
    if entry.cause_of == "outcome" and record.subject.forecast:
        return f"{subject} cannot change the verdict on a forecast."
    if entry.cause_of == "group" and record.subject.randomized:
        return f"{subject} is ruled out, since {name} was assigned by lot."
    odds, erasing = f"the odds of {name}", entry.erasing_strength
    if gamma is not None:
        also = f", and {_by(erasing)} to erase the gap" if erasing and erasing > gamma else ""
        said = f"would have to change {odds} {_by(gamma)} to undo the verdict{also}"
    elif record.verdict != "inconclusive":
        said = f"would not undo the verdict even if it changed {odds} {_by(LARGEST_GAMMA)}"
    elif erasing is not None:
        said = f"would have to change {odds} {_by(erasing)} to erase the gap"
    else:
        said = "could only add to the doubt"
    gap = next(
        (it for it in record.gaps if (it.group, it.error) == (entry.group, entry.error)), None
    )
    if gamma is not None or erasing is not None:
        subject = f"At the very worst, a{subject[1:]}"
    return f"{subject} {said}.{_yardstick(entry, gap) if gap and entry.shifts else ''}"


def _by(gamma: float) -> str:
    if gamma < _LEAST_FACTOR:
        return f"by under {_LEAST_FACTOR - 1:.0%}"
    return f"by a factor of {gamma:.3g}"


def _yardstick(entry: Sensitivity, gap: Gap) -> str:
    """What the measured columns do to the gap, which is fairer than a worst case."""
    name = max(entry.shifts, key=lambda it: abs(entry.shifts[it]))
    shift, size = 100 * abs(entry.shifts[name]), 100 * abs(gap.estimate or 0)
    most = ", the most of any column tried" * (len(entry.shifts) > 1)
    moved = f"{shift:.1f} points" if shift >= 0.05 else "under 0.1 points"
    said = f" For comparison, leaving out {name} moves the gap by {moved}{most}"
    return f"{said}; the whole gap is {size:.1f}." if gap.shown and size else f"{said}."


def _on_rivals(record: Findings, rivals: Rivals) -> str:
    audits, deciding, error = rivals.audits, rivals.deciding, record.standard.errors[0]
    if not deciding:
        tried, count = len(audits) - 1, len(record.subject.confounders)
        which = "confounder" if tried == count else f"of the {tried} most influential confounders"
        swapped = f"with any one {which} read as a predictor"
        where = swapped if record.from_roles else f"in all {len(audits)} graphs"
        said = f"The verdict is {audits[0].verdict} {where}."
    elif record.from_roles:
        said = f"The verdict changes if the group in fact influences {' or '.join(deciding)}."
    else:
        said = f"The verdict differs between the graphs, and turns on {', '.join(deciding)}."
    gaps = max(
        zip(*([gap for gap in audit.gaps if gap.error == error] for audit in audits), strict=True),
        key=lambda gaps: max(_distance_from_zero(gap) for gap in gaps),
    )
    if any(gap.low is None for gap in gaps):
        return said
    ends = [
        end
        for gap in gaps
        for end in ((gap.low, gap.high) if gap.estimate is None else (gap.estimate,))
    ]
    low, high = (100 * pick(end for end in ends if end is not None) for pick in (min, max))
    return (
        f"{said} The {gap_name(record, error)} of {gaps[0].group} against {gaps[0].reference} "
        f"ranges from {low:+.1f} to {high:+.1f} points."
    )


def _distance_from_zero(gap: Gap) -> float:
    """Of the interval. A gap that is withheld comes last."""
    return -2.0 if gap.low is None or gap.high is None else max(gap.low, -gap.high)
