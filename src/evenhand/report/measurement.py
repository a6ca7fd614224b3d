"""What is assumed of a group or an outcome that may be recorded wrongly."""

import math
from collections.abc import Iterator
from dataclasses import astuple

from evenhand.report import focus, words
from evenhand.report.charts import Curve
from evenhand.report.numbers import Numbers
from evenhand.report.section import Bullets, Chart, Frame, Heading, Item, Section
from evenhand.report.text import Cell, Table, series
from evenhand.schema.audit import Findings, Interval
from evenhand.schema.measurement import (
    MOST_GROUPS,
    MOST_ODDS,
    GroupProbabilities,
    Measured,
    Misrecording,
)

_NOTABLE_REMAINDER = 0.005
_MOST_NAMED = 4
_NOT_WEIGHED = (
    f"It might. That is weighed only where the risk is found by adjustment, for {MOST_GROUPS} "
    "groups at most, and where the verdict is not withheld on other grounds."
)
_ODDS = {"odds": float, "group": str, "error": str, "low": float, "high": float}


def section(findings: Findings) -> Section:
    measured = findings.measurement or Measured()
    hit_rates, curves = _hit_rates(findings, measured), _curves(findings, measured)
    unverified = [*_unverified(findings, measured), *_odds_limit(findings, measured)]
    misrecording = list(_misrecording(findings, measured))
    decisive = any(
        it.verdict and it.overall != findings.verdict for it in measured.misrecording or ()
    )
    body: list[Item] = []
    if assumed := list(assumptions(findings)):
        body += ["The finding rests on these assumptions, which the records cannot prove."]
        body += [Bullets(assumed), _accuracy_table(measured)]
    if unverified or curves:
        caption = (
            "The range in which the gap lies, chance included, if the odds among the unverified "
            "are at most this many times those among the verified. The horizontal band is the "
            "tolerated difference. The verdict also covers the ratio and any other groups."
        )
        body += [Heading("Those who were never verified"), *unverified, hit_rates]
        body += [Chart(curves, caption)]
    if measured.misrecording is not None:
        body += [Heading("Could unequal recording explain it?")]
        body += [Bullets(misrecording) if misrecording else _NOT_WEIGHED]
    return Section(
        title="What is assumed of the records",
        anchor="measurement",
        preface=list(_in_brief(findings, measured)),
        finding=[*unverified, *misrecording[:1] * decisive],
        body=body,
        frames={"unverified_odds": Frame(_ODDS, list(map(astuple, measured.odds_curve)))},
        figures={"unverified_odds": curves},
    )


def assumptions(findings: Findings) -> Iterator[str]:
    """In full, for the record and the appendix."""
    measured, outcome = findings.measurement or Measured(), words.outcome(findings.subject)
    if measured.given:
        yield f"{_given(measured)}, whatever their group and outcome. Fact-finders know it."
    if measured.group_probabilities:
        yield from _on_probabilities(measured.group_probabilities)
    if measured.accuracy:
        yield f"{words.capital(_accuracy(findings, measured, len(measured.accuracy)))}."
        yield f"Within a group, errors in {outcome} depend on nothing else, not even the decision."
    if measured.unverified_odds:
        alike = series(measured.comparable_in, 20)
        yield f"{words.capital(_odds(findings, measured))}. Comparable means alike in {alike}."


def _in_brief(findings: Findings, measured: Measured) -> Iterator[str]:
    if measured.given:
        yield f"{_given(measured)}."
    if group := measured.group_probabilities:
        yield (
            "Groups are estimated from probabilities. It is assumed that these are accurate, and "
            "that a name matters only through the group."
        )
        if group.informative and not group.area:
            yield "No area was given, so the figures span two readings of the probabilities."
    if measured.accuracy:
        yield f"It is assumed that {_accuracy(findings, measured, _MOST_NAMED)}."
        if narrowed := series(it.group for it in measured.accuracy if it.narrowed):
            yield f"The records rule out the lower values that were given for {narrowed}."
    if measured.unverified_odds:
        yield f"It is assumed that {_odds(findings, measured)}."


def _given(measured: Measured) -> str:
    return f"It is given that {series(measured.given, 20)} for everyone"


def _on_probabilities(group: GroupProbabilities) -> Iterator[str]:
    columns = series((f"{column} for {name}" for name, column in group.columns.items()), 20)
    place = f"each {group.area}" if group.area else "each area"
    yield f"The probabilities of the groups ({columns}) are accurate in {place}."
    yield f"Within {place}, they bear on the other columns only through a person's group."
    if group.area:
        yield "The groups differ by about as much in small areas as in others of a like make-up."
    else:
        yield (
            "Living where a group is common works in the same direction as belonging to it, or not "
            "at all. Give `area` to do without this assumption."
        )
    if group.remainder > _NOTABLE_REMAINDER:
        share = Numbers().percent(group.remainder)
        yield f"The {share} of people whom the probabilities leave over count as one further group."


def _accuracy(findings: Findings, measured: Measured, most: int) -> str:
    clauses = []
    for side, name in (("guilty", "sensitivity"), ("innocent", "specificity")):
        ranges = {it.group: getattr(it, name) for it in measured.accuracy}
        distinct = set(ranges.values())
        each = [
            f"{_share(it)} for {words.named(findings.subject, group)}"
            for group, it in ranges.items()
        ]
        how = f"{_share(min(distinct))} in each group" if len(distinct) == 1 else series(each, most)
        if distinct != {(1, 1)}:
            clauses.append(f"of those who {_truly(findings, side)}, the share recorded so is {how}")
    return "; and ".join(clauses) or f"the recorded {words.outcome(findings.subject)} is the truth"


def _accuracy_table(measured: Measured) -> Table | None:
    rows = [[it.group, _share(it.sensitivity), _share(it.specificity)] for it in measured.accuracy]
    head = (
        "Group",
        Cell("Sensitivity", "guilty recorded so"),
        Cell("Specificity", "innocent recorded so"),
    )
    return Table(head, rows, "How often the record is right", numeric=(1, 2)) if rows else None


def _odds(findings: Findings, measured: Measured) -> str:
    low, high = (math.inf if it is None else it for it in measured.unverified_odds or (0, 0))
    guilty = _truly(findings, "guilty")
    if (low, high) == (0, 1):
        return (
            f"people who were never checked {guilty} no more often than comparable people who were"
        )
    span = f"at least {low:g}" if math.isinf(high) else f"{low:g} to {high:g}"
    span = f"{low:g}" if low == high else span
    return (
        f"the odds that people who were never checked {guilty} are {span} times those of "
        "comparable people who were"
    )


def _unverified(findings: Findings, measured: Measured) -> Iterator[str]:
    """The hit rates of the leading pair, and the option that would narrow the bounds."""
    if not measured.verified_after:
        return
    subject, lead, rates = findings.subject, focus.leading_gap(findings), _hits(findings, measured)
    after = (words.getting if measured.verified_after == "adverse" else words.escaping)(subject)
    each = [
        f"{Numbers().percent(rates[group][0])} for {words.named(subject, group)}"
        for group in (lead.group, lead.reference)
        if group in rates
    ]
    if each:
        guilty = subject.labels.get("guilty", f"have {subject.outcome}")
        yield f"The hit rate, or the share who {guilty} after {after}, is {series(each)}."
    if findings.basis == "bounded" and not (subject.forecast or measured.unverified_odds):
        yield (
            "To narrow the bounds, say what you would assume of the rest: --unverified-odds 0,1 "
            f"means that {subject.outcome} is no more likely among them."
        )


def _hits(findings: Findings, measured: Measured) -> dict[str, tuple[float, float, float]]:
    """Each group's share of guilty people among the verified, with its interval."""
    rates = {}
    for group, line in focus.observed_of(findings).items():
        if measured.verified_after == "adverse" and (it := line.positive_predictive_value):
            rates[group] = it.estimate, it.low, it.high
        elif measured.verified_after == "favourable" and (it := line.negative_predictive_value):
            rates[group] = 1 - it.estimate, 1 - it.high, 1 - it.low
    return rates


def _hit_rates(findings: Findings, measured: Measured) -> Table | None:
    rates = _hits(findings, measured)
    rows: list[list[str | Cell]] = [
        [group, Numbers().rate_cell(*rates[group])]
        for group in focus.groups_that_matter(findings)
        if group in rates
    ]
    return Table(["Group", "Hit rate"], rows, "Among the verified", numeric=(1,)) if rows else None


def _odds_limit(findings: Findings, measured: Measured) -> Iterator[str]:
    limit = measured.odds_limit
    if limit is None:
        if focus.is_open_at_lowest_odds(findings):
            yield "The verdict stays open even at the lowest of those odds."
        return
    verb = "stays" if limit.verdict == findings.verdict else "would be"
    most = f"even {MOST_ODDS:g}" if limit.most is None else f"up to about {_round(limit.most)}"
    least = "" if limit.least is None else f", and down to about {_round(limit.least)}"
    yield (
        f"The verdict {verb} {limit.verdict} with odds among the unverified of {most} times those "
        f"of the verified{least}."
    )


def _curves(findings: Findings, measured: Measured) -> list[Curve]:
    lead, limit = focus.leading_gap(findings), measured.odds_limit
    tipping = (limit.most, _round(limit.most)) if limit and limit.most else None
    axis, band = "Their odds at most, as a multiple", words.tolerance_band(findings.standard)
    curves = []
    for error in focus.errors_judged(findings):
        points = [it for it in measured.odds_curve if (it.group, it.error) == (lead.group, error)]
        if len(points) > 1:
            title = f"The unverified: the {words.gap_name(findings, error)} of {lead.group}"
            bounds = [(point.odds, point.low, point.high) for point in points]
            curves.append(Curve.of_gap_bounds(title, axis, bounds, band, tipping))
    return curves


def _misrecording(findings: Findings, measured: Measured) -> Iterator[str]:
    """First what would change the whole verdict, and then the least error."""
    weighed, outcome = measured.misrecording or (), words.outcome(findings.subject)
    changing = [it for it in weighed if it.verdict]
    for each in sorted(
        changing, key=lambda it: (it.overall == findings.verdict, -(it.accuracy or 0))
    ):
        yield _change(findings, measured, each)
    if firm := [f"{words.spoken(it.error).lower()}s" for it in weighed if not it.verdict]:
        yield (
            f"Errors in the recorded {outcome} of one group alone would not change the verdict on "
            f"{series(firm, 2, 'or')}, even if they were as common as the records allow."
        )


def _change(findings: Findings, measured: Measured, change: Misrecording) -> str:
    side = "guilty" if change.error == "false_positive" else "innocent"
    others = "as assumed" if measured.accuracy else "right"
    share = f"{math.ceil(round(1000 * (1 - (change.accuracy or 0)), 6)) / 10:g}%"
    said = f"would be {change.overall}"
    if change.overall == findings.verdict:
        said = f"on {words.spoken(change.error).lower()}s would be {change.verdict}"
    return (
        f"The verdict {said} if the records were wrong about {share} of those who "
        f"{_truly(findings, side)} where {words.belonging(findings.subject, str(change.group))}, "
        f"and {others} elsewhere."
    )


def _truly(findings: Findings, side: str) -> str:
    """As in "those who would have repaid"."""
    subject = findings.subject
    verb = "in truth have" if side == "guilty" else "in truth do not have"
    return subject.labels.get(side) or f"{verb} {subject.outcome}"


def _share(ends: Interval) -> str:
    return " to ".join(f"{100 * end:.4g}%" for end in dict.fromkeys(round(it, 3) for it in ends))


def _round(odds: float) -> str:
    return f"{float(f'{odds:.2g}'):g}"
