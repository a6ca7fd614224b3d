"""A score: its gap at every cut-off, and in its mean."""

from collections.abc import Iterator

from evenhand.report import words
from evenhand.report.families import common
from evenhand.report.families.common import GapCurve, Line
from evenhand.report.focus import URGENCY, is_forecast
from evenhand.report.numbers import UNKNOWN, is_nothing
from evenhand.report.section import Chart, Frame, Heading, Item, Section
from evenhand.report.text import Cell, Table
from evenhand.schema.audit import Findings
from evenhand.schema.families import CutOffGap, GapRow, Score


def section(findings: Findings) -> Section:
    score = findings.score
    cut_off = str if score and score.tiers else float
    frames: dict[str, Frame] = {
        "curve": common.frame({"cut_off": cut_off, **common.JUDGED_COLUMNS}, findings.curve),
        "means": common.frame(common.GAP_COLUMNS, findings.means),
    }
    if score is None:
        return Section(title="", anchor="score", frames=frames, figures={"curve": []})
    lines = common.lines(findings)
    panels = [_panel(findings, score, line) for line in lines]
    surest = sorted(lines[0].rows(findings.curve), key=_urgency)
    return Section(
        title=f"The gap at every cut-off of {score.name}",
        anchor="score",
        preface=[_overview(findings, score)],
        finding=[_mean(findings, score, row) for row in lines[0].rows(findings.means)],
        body=[
            _method(findings, score),
            Chart(panels, _caption(findings)),
            *_means(findings, score),
            Heading("Each cut-off"),
            common.on_verdicts(findings) * (findings.basis != "exact"),
            *(_table(findings, score, line, line.rows(findings.curve)) for line in lines),
            common.groups_left_out(findings, "curve"),
        ],
        terminal=[_table(findings, score, lines[0], surest)],
        frames=frames,
        figures={"curve": panels},
    )


def _urgency(row: CutOffGap) -> tuple[int, float]:
    return URGENCY[row.verdict or "inconclusive"], -max(row.low or 0, -(row.high or 0))


def _value(cut_off: float | str) -> str:
    return cut_off if isinstance(cut_off, str) else f"{cut_off:,.15g}"


def _side(score: Score, cut_off: float | str) -> str:
    """`7 or more`."""
    beyond = "worse" if score.tiers else "more" if score.adverse == "high" else "less"
    return f"{_value(cut_off)} or {beyond}"


def _overview(findings: Findings, score: Score) -> str:
    count, verdicts = len(score.cut_offs), score.verdicts
    tally = common.tally(verdicts, "at")
    which = (
        " of those left open"
        if findings.verdict == "inconclusive" and len(set(verdicts)) > 1
        else ""
    )
    cut_offs, leading = words.counted(count, "cut-off"), _side(score, score.leading)
    said = f"{score.name} is judged at {cut_offs}, and the criterion is {tally}."
    figures = f" The figures are for {leading}, which has the surest gap{which}."
    return said + figures * (count > 1)


def _method(findings: Findings, score: Score) -> str:
    order = f"A {score.adverse} {score.name} is taken to be adverse."
    if score.tiers:
        order = f"The tiers run from {score.tiers[0]}, the least adverse, to {score.tiers[-1]}."
    allowed = ", and its gaps' intervals allow for that choice" * (findings.basis != "exact")
    return (
        f"{order} Each cut-off makes a decision: adverse there and beyond. The criterion is "
        "violated if it is at any cut-off, and satisfied only if it is at all of them. The rest of "
        "this report, with its other criteria and hidden causes, is about "
        f"{_side(score, score.leading)}{allowed}."
    )


def _caption(findings: Findings) -> str:
    band = (
        f" With {words.level(findings.standard)} confidence, the band holds the true gap at all "
        "the cut-offs at once."
    )
    shade = " The pale strip is the tolerated difference." * bool(
        words.tolerance_band(findings.standard)
    )
    return "Each dot is the gap at one cut-off." + band * (findings.basis != "exact") + shade


def _panel(findings: Findings, score: Score, line: Line) -> GapCurve:
    marked = score.cut_offs.index(score.leading), _side(score, score.leading)
    title, axis = f"The {line.name(findings)} at each cut-off", f"Cut-off of {score.name}"
    return GapCurve.of(findings, title, axis, score.cut_offs, line.rows(findings.curve), marked)


def _table(findings: Findings, score: Score, line: Line, rows: list[CutOffGap]) -> Table:
    return Table(
        [score.name, *common.risk_heads(findings, line)],
        [[_side(score, row.cut_off), *common.risk_cells(findings, row)] for row in rows],
        f"The {line.name(findings)}, by cut-off",
        numeric=[1, 2, 3],
    )


def _amount(row: GapRow) -> Cell:
    """To the second digit of the interval's width, whatever the score's unit."""
    if row.low is None or row.high is None:
        return Cell(UNKNOWN)
    size = row.high - row.low or abs(row.high) / 10
    if is_nothing(size):
        return Cell("0")
    places = max(1 - int(f"{size:e}".partition("e")[2]), 0)
    span = f"{row.low:,.{places}f} to {row.high:,.{places}f}" * (row.low < row.high)
    return Cell("within" if row.estimate is None else f"{row.estimate:+,.{places}f}", span)


def _among(findings: Findings, row: GapRow) -> str:
    subject = findings.subject
    return (
        f"all {words.people(subject)}"
        if is_forecast(findings)
        else words.exposed(subject, row.error)
    )


def _mean(findings: Findings, score: Score, row: GapRow) -> str:
    text, span = _amount(row)
    unit = " tiers" * bool(score.tiers and text != UNKNOWN)
    amount = f"{text} {span}{unit}" if text == "within" else text + unit + f" ({span})" * bool(span)
    among = "" if is_forecast(findings) else f", among {_among(findings, row)},"
    against = Line(row.group, row.error).against(findings)
    return f"The gap in mean {score.name} of {against}{among} is {amount}."


def _means(findings: Findings, score: Score) -> Iterator[Item]:
    yield Heading("The mean")
    if not findings.means:
        yield "The gap in the mean is given only where the risks are found by adjustment."
        return
    reference = words.named(findings.subject, findings.subject.reference)
    unit = "tiers" if score.tiers else f"units of {score.name}"
    rows = (row for line in common.lines(findings, 30) for row in line.rows(findings.means))
    yield Table(
        ["Group", "Among", Cell("Gap", unit)],
        [
            [words.named(findings.subject, it.group), _among(findings, it), _amount(it)]
            for it in rows
        ],
        f"Mean {score.name}, less that of {reference}",
        numeric=[2],
    )
    yield "The mean has no verdict: equal means can hide unequal chances of a very bad score."
