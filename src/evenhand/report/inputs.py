"""Each input's share of a gap."""

from collections.abc import Sequence
from typing import NamedTuple

from evenhand.report import focus, words
from evenhand.report.charts import (
    PALE_BAR,
    STRONG_BAR,
    TOTAL_BAR,
    Block,
    Dots,
    Mark,
    on_one_scale,
)
from evenhand.report.numbers import Numbers, is_nothing
from evenhand.report.section import Chart, Frame, Item, Section
from evenhand.report.text import Cell, Table, series
from evenhand.schema.audit import Findings, Gap

MOST_DRAWN, MOST_LISTED, MOST_NAMED = 10, 30, 3
MOST_GROUPS = 4

_COLUMNS = dict.fromkeys(["group", "reference", "error", "input"], str) | dict.fromkeys(
    ["estimate", "low", "high"], float
)


class InputShare(NamedTuple):
    name: str
    estimate: float
    low: float | None = None
    high: float | None = None

    @property
    def is_sure(self) -> bool:
        return self.low is not None and self.high is not None and self.low * self.high > 0


def section(findings: Findings) -> Section:
    rows = [
        (gap.group, gap.reference, gap.error, *it)
        for gap in findings.gaps
        if gap.error in focus.errors_shown(findings)
        for it in _shares(gap)
    ]
    groups = focus.groups_that_matter(findings, MOST_GROUPS + 1)
    gaps = [
        gap
        for error in focus.errors_shown(findings)
        for gap in map(focus.gaps_of(findings, error).get, groups)
        if gap and _says_more_than_routes(findings, gap)
    ]
    panels = on_one_scale([_panel(findings, gap) for gap in gaps])
    body: list[Item] = []
    if gaps:
        total = len(findings.subject.groups) - 1
        caption = (
            f"Lines are {words.level(findings.standard)} intervals, each for its own input. Where "
            "one crosses 0 the bar is pale, and the share may be chance. "
            + words.left_out(len(groups) - 1, total, "the JSON has them all")
        )
        body = [*_method(findings), Chart(panels, caption), *(_table(findings, it) for it in gaps)]
    return Section(
        title="Which inputs carry the gap",
        anchor="inputs",
        body=body,
        frames={"inputs": Frame(_COLUMNS, rows)},
        figures={"inputs": panels},
    )


def carriers(findings: Findings) -> str | None:
    """The largest shares that add to the leading gap beyond chance."""
    gap, points = focus.leading_gap(findings), Numbers.of(findings).points
    if not _says_more_than_routes(findings, gap):
        return None
    subject, whole = findings.subject, f"the gap of {points(gap.estimate)} points"
    shares = {it.name: it for it in _shares(gap)}
    own = None if subject.features else shares.pop(subject.nodes.group, None)
    adding = (it for it in shares.values() if it.estimate * (gap.estimate or 0) > 0)
    largest = [f"{it.name} ({points(it.estimate)})" for it in adding if it.is_sure]
    named = series(largest[:MOST_NAMED])
    if own is None:
        none = f"No single input is shown to carry {whole}."
        return f"Of {whole}, the most runs through {named}." if named else none
    carried = points(sum(it.estimate for it in shares.values()))
    most = f"most of all {named}" if named else "though no single one stands out"
    through = f"runs through {len(shares)} inputs, {most}."
    if carried == points(gap.estimate):
        return f"All of {whole} {through}"
    return (
        f"Of {whole}, {carried} {through} The other {points(own.estimate)} comes directly from "
        f"{words.attribute(subject)} or from something that the audit was not given."
    )


def _says_more_than_routes(findings: Findings, gap: Gap) -> bool:
    """One predictor and the group are the two routes again."""
    return len(_shares(gap)) > (0 if findings.subject.features else 2)


def _method(findings: Findings) -> list[str]:
    subject, attribute = findings.subject, words.attribute(findings.subject)
    how = (
        f"Take two {words.people(subject)} from the two groups, alike in what is excused, and "
        "change the inputs of one into those of the other, one at a time. An input's share is how "
        "far it moves the decision, on average. The shares add up to the gap. "
    )
    if subject.features:
        how += "The system itself made each of these decisions."
    else:
        how += (
            "A model fitted to the records stands in for the decision, so an input also gets the "
            "share of anything unrecorded that goes with it, and inputs that nearly always go "
            f"together are hard to tell apart. The share of {attribute} itself includes all else "
            "that the audit was not given."
        )
    limit = (
        "A large share does not show that an input is improper, nor that the gap would shrink by "
        "that much without it: other inputs may take its place."
    )
    return [how, limit]


def _shares(gap: Gap) -> list[InputShare]:
    """Largest first."""
    intervals = gap.inputs_intervals or {}
    shares = [
        InputShare(name, value, *(intervals.get(name) or ()))
        for name, value in (gap.inputs or {}).items()
        if value is not None
    ]
    return sorted(shares, key=lambda it: -abs(it.estimate))


def _shown(findings: Findings, gap: Gap, most: int) -> Sequence[InputShare]:
    """The smallest count as one."""
    subject, shares = findings.subject, _shares(gap)
    own = f"{words.attribute(subject)} itself"
    shares = [it._replace(name=own) if it.name == subject.nodes.group else it for it in shares]
    if len(shares) <= most:
        return shares
    rest = shares[most - 1 :]
    pooled = InputShare(f"The {len(rest):,} smallest", sum(it.estimate for it in rest))
    return [*shares[: most - 1], pooled]


def _title(findings: Findings, gap: Gap) -> str:
    group, reference = (words.named(findings.subject, it) for it in (gap.group, gap.reference))
    return f"Inputs of the {words.gap_name(findings, gap.error)} of {group} against {reference}"


def _panel(findings: Findings, gap: Gap) -> Dots:
    points = Numbers.of(findings).points
    marks = [
        Mark.of_shares(it.name, STRONG_BAR if it.is_sure else PALE_BAR, it[1:], points(it.estimate))
        for it in _shown(findings, gap, MOST_DRAWN)
    ]
    whole = Mark.of_shares("The gap", TOTAL_BAR, (gap.estimate, None, None), points(gap.estimate))
    return Dots(_title(findings, gap), "Points", [Block("", [*marks, whole])])


def _table(findings: Findings, gap: Gap) -> Table:
    numbers, whole = Numbers.of(findings), gap.estimate or 0.0
    # Per cent of a gap that may be 0 would be noise.
    relative = bool(gap.shown) and not is_nothing(whole)
    shares = [*_shown(findings, gap, MOST_LISTED), InputShare("The gap", whole, gap.low, gap.high)]
    rows: list[list[str | Cell]] = [[it.name, numbers.gap_cell(*it[1:])] for it in shares]
    for row, it in zip(rows, shares, strict=True) if relative else ():
        row.append(f"{round(100 * it.estimate / whole)}%")
    head = ["Input", "Points", "Of the gap"][: 2 + relative]
    return Table(head, rows, _title(findings, gap), numeric=(1, 2))
