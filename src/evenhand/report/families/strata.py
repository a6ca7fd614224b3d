"""The gap within each level of a column."""

from collections.abc import Iterator, Sequence

from evenhand.report import words
from evenhand.report.charts import VERDICTS, Block, Dots, Mark, Panel, on_one_scale
from evenhand.report.families import common
from evenhand.report.families.common import GapCurve, Line
from evenhand.report.focus import errors_judged
from evenhand.report.numbers import Numbers, count, p_value
from evenhand.report.section import Chart, Heading, Section
from evenhand.report.text import Cell, Table, series
from evenhand.schema.audit import Findings
from evenhand.schema.families import Heterogeneity, LevelGap, Stratification

MOST_DRAWN, MOST_LISTED = 100, 200
_IN_A_BLOCK = 25
_READ_AS = {
    "labels": "Each value of {} is a level of its own.",
    "numbers": "Each value of {} is a level of its own, and they are taken to be in order.",
    "bands": "{} is read as an amount, and cut into bands of about equal size. If its values are "
    "codes, name it in `categorical`.",
    "periods": "The dates in {} are put into calendar periods.",
}
_TEST_COLUMNS: dict[str, type] = {
    **dict.fromkeys(["group", "reference", "error"], str),
    "p_value": float,
    "levels": int,
    "shown": bool,
    "opposite": bool,
    **dict.fromkeys(["trend", "trend_p_value"], float),
    "trend_shown": bool,
}


def section(findings: Findings) -> Section:
    frames = {
        "strata": common.frame(
            {"level": str, "people": float, **common.JUDGED_COLUMNS}, findings.strata
        ),
        "heterogeneity": common.frame(_TEST_COLUMNS, findings.heterogeneity),
    }
    if (by := findings.by) is None:
        return Section(title="", anchor="strata", frames=frames, figures={"strata": []})
    judged = [it for it in common.lines(findings, None) if it.error in errors_judged(findings)]
    lead = min(judged, key=lambda line: _interest(findings, line))
    lines = list(dict.fromkeys([lead, *common.lines(findings)]))
    panels = [panel for line in lines if (panel := _panel(findings, by, line))]
    if dots := [panel for panel in panels if isinstance(panel, Dots)]:
        panels = [*on_one_scale(dots)]
    hidden = list(_hidden(findings, by, lead))
    surest = sorted(lead.rows(findings.strata), key=_urgency)
    return Section(
        title=f"The gap by {by.name}",
        anchor="strata",
        preface=hidden,
        finding=[*_differ(findings, by, lead), _tally(findings, by)],
        body=[
            f"{_READ_AS[by.read_as].format(by.name)} It is assumed that "
            f"{words.attribute(findings.subject)} does not influence {by.name}.",
            _tally(findings, by),
            *(" ".join(_differ(findings, by, line)) for line in lines),
            Chart(panels, _caption(findings)),
            Heading("Each level"),
            common.on_verdicts(findings),
            "A risk is not given where a level has too few people of that group.",
            *(_table(findings, by, line, _listed(findings, line)) for line in lines),
            f"Only the {MOST_LISTED} levels with the surest gaps are listed."
            * (len(by.levels) > MOST_LISTED),
            common.groups_left_out(findings, "strata"),
        ],
        terminal=[
            _table(findings, by, lead, _listed(findings, lead) if len(surest) < 4 else surest)
        ],
        frames=frames,
        figures={"strata": panels},
    )


def _interest(findings: Findings, line: Line) -> tuple[bool, ...]:
    (test,), rows = line.rows(findings.heterogeneity), line.rows(findings.strata)
    return not test.opposite, not test.shown, not any(row.verdict == "violated" for row in rows)


def _urgency(row: LevelGap) -> tuple[bool, bool, float]:
    """Violations first, then by how far the interval lies from 0."""
    ends = (-1.0, 1.0) if row.low is None or row.high is None else (row.low, row.high)
    return row.verdict != "violated", not row.shown, -max(ends[0], -ends[1])


def _listed(findings: Findings, line: Line, most: int = MOST_LISTED) -> list[LevelGap]:
    rows = line.rows(findings.strata)
    kept = {row.level for row in sorted(rows, key=_urgency)[:most]}
    return [row for row in rows if row.level in kept]


def _where(by: Stratification, level: str) -> str:
    return (
        f"where {level}"
        if level.startswith(by.name.split()[0] + " ")
        else f"where {by.name} is {level}"
    )


def _hidden(findings: Findings, by: Stratification, line: Line) -> Iterator[str]:
    """What the overall verdict would leave a reader not to suspect."""
    (test,), rows = line.rows(findings.heterogeneity), line.rows(findings.strata)
    whole = "pass" if findings.verdict == "satisfied" else "figure"
    violated = [
        it for it, verdict in zip(by.levels, by.verdicts, strict=True) if verdict == "violated"
    ]
    if test.opposite:
        shown = [row for row in rows if row.shown]
        ends = max(shown, key=lambda row: row.low or 0), min(shown, key=lambda row: row.high or 0)
        both = " but ".join(
            f"{common.in_points(findings, it)} {_where(by, it.level)}" for it in ends
        )
        yield f"The overall {whole} hides opposite gaps: the {line.name(findings)} is {both}."
    elif violated and findings.verdict != "violated":
        where = _where(by, series(violated, most=4))
        yield f"The overall {whole} hides a gap: the criterion is violated {where}."
    elif test.shown and findings.verdict == "satisfied":
        yield f"The overall pass is an average of gaps that differ by {by.name}."


def _tested(p: float) -> str:
    written = p_value(p)
    return f"p {written}" if written.startswith("<") else f"p = {written}"


def _differ(findings: Findings, by: Stratification, line: Line) -> Iterator[str]:
    (test,), name = line.rows(findings.heterogeneity), line.name(findings)
    if test.p_value is None:
        yield f"Fewer than two levels of {by.name} have enough people to compare the {name}."
        return
    among = f", over the {test.levels} levels with enough people" * (test.levels < len(by.levels))
    differs = "differs" if test.shown else "is not shown to differ"
    differs += ", allowing for the other tests," * (
        not test.shown and test.p_value < 1 - findings.standard.level
    )
    yield f"The {name} {differs} by {by.name} ({_tested(test.p_value)}{among})."
    if test.shown and not (test.opposite or test.trend_shown):
        yield from _extremes(findings, by, line)
    yield from _trend(findings, test)


def _extremes(findings: Findings, by: Stratification, line: Line) -> Iterator[str]:
    """By the ends of the intervals, so that a thin level cannot lead."""
    rows = [row for row in line.rows(findings.strata) if row.estimate is not None]
    ends = (
        [max(rows, key=lambda row: row.low or 0), min(rows, key=lambda row: row.high or 0)]
        if rows
        else []
    )
    if len({row.level for row in ends}) == 2:
        high, low = (f"{common.in_points(findings, it)} {_where(by, it.level)}" for it in ends)
        yield f"It is {high}, and {low}."


def _trend(findings: Findings, test: Heterogeneity) -> Iterator[str]:
    if test.trend is not None and test.trend_p_value is not None:
        points, p = Numbers.of(findings).points(abs(test.trend), "-"), _tested(test.trend_p_value)
        moves = f"It {'rises' if test.trend > 0 else 'falls'} by about {points} points"
        yield (
            f"{moves} from one level to the next ({p})."
            if test.trend_shown
            else f"No trend is shown ({p})."
        )


def _tally(findings: Findings, by: Stratification) -> str:
    tally = common.tally(by.verdicts, "in")
    shown = {
        row.level for row in findings.strata if row.shown and row.error in errors_judged(findings)
    }
    apart = {
        row.level
        for row in findings.strata
        if row.error in errors_judged(findings) and ((row.low or 0) > 0 or (row.high or 0) < 0)
    }
    allowing = ", once all the groups and errors tested are allowed for" * bool(apart - shown)
    gaps = f" A gap beyond chance is shown in {len(shown) or 'none'}{allowing}."
    return f"Of {words.counted(len(by.levels), 'level')}, the criterion is {tally}.{gaps}"


def _caption(findings: Findings) -> str:
    return (
        f"With {words.level(findings.standard)} confidence, a chart's intervals hold the true gaps "
        "in all the levels at once. The pale strip is the tolerated difference. Where each level "
        "has a line, a square marks a violation and a filled dot a pass. Levels of which "
        "little is known are left out."
    )


def _panel(findings: Findings, by: Stratification, line: Line) -> Panel | None:
    title, rows = f"The {line.name(findings)}, by {by.name}", _listed(findings, line, MOST_DRAWN)
    widths = ((row, (row.high or 0) - (row.low or 0)) for row in rows if row.low is not None)
    drawn = [row for row, width in widths if width < (1 if row.estimate is None else 2)]
    if not drawn:
        return None
    if by.ordered and by.read_as != "bands" and len(by.levels) == len(rows) > 2:
        return GapCurve.of(findings, title, by.name, by.levels, rows)
    if not by.ordered:
        drawn.sort(key=lambda row: -(row.low or 0) - (row.high or 0))
    marks = [
        Mark.of_shares(
            row.level,
            VERDICTS[row.verdict or "inconclusive"],
            (row.estimate, row.low, row.high),
            "" if row.estimate is None else Numbers.of(findings).points(row.estimate),
        )
        for row in drawn
    ]
    blocks = [Block("", marks[at : at + _IN_A_BLOCK]) for at in range(0, len(marks), _IN_A_BLOCK)]
    return Dots(title, "Gap in points", blocks, words.tolerance_band(findings.standard))


def _table(findings: Findings, by: Stratification, line: Line, rows: Sequence[LevelGap]) -> Table:
    return Table(
        [
            by.name,
            Cell(words.capital(words.people(findings.subject)), "in the two groups"),
            *common.risk_heads(findings, line),
        ],
        [
            [
                row.level,
                "withheld" if row.people is None else count(row.people),
                *common.risk_cells(findings, row),
            ]
            for row in rows
        ],
        f"The {line.name(findings)}, by {by.name}",
        numeric=[1, 2, 3, 4],
    )
