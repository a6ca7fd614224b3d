"""A second decision, and how its gap differs from the first's."""

from evenhand.report import words
from evenhand.report.charts import CAUSAL, VERDICTS, Block, Dots, Mark
from evenhand.report.families import common
from evenhand.report.families.common import Line
from evenhand.report.numbers import Numbers
from evenhand.report.section import Chart, Section
from evenhand.report.text import Cell, Table
from evenhand.schema.audit import Findings
from evenhand.schema.families import GapRow, JudgedGap, SecondDecision

_HEADS = ("First", "Second", "Change")


def section(findings: Findings) -> Section:
    second = findings.second_decision
    frames = {
        "versus": common.frame(common.GAP_COLUMNS, findings.versus),
        "second_decision": common.frame(common.JUDGED_COLUMNS, second.gaps if second else ()),
    }
    if second is None:
        return Section(title="", anchor="versus", frames=frames, figures={"versus": []})
    lines, numbers = common.lines(findings), Numbers.of(findings)
    rows = {line: _three(findings, second, line) for line in lines}
    blocks = [
        Block(words.capital(line.name(findings)), [*map(_mark, [numbers] * 3, _HEADS, three)])
        for line, three in rows.items()
    ]
    panel = Dots("The gap under each decision", "Points", blocks)
    table = Table(
        ["Gap", *(Cell(head, "points") for head in _HEADS)],
        [
            [words.capital(line.name(findings)), *(common.gap_cell(findings, it) for it in three)]
            for line, three in rows.items()
        ],
        f'First "{findings.subject.decision}", and second "{second.decision}"',
        numeric=[1, 2, 3],
    )
    finding = [_change(findings, second, lines[0])]
    if second.blank_share:
        finding.append(
            f"This leaves out the {numbers.percent(second.blank_share)} without that decision."
        )
    return Section(
        title="A second decision",
        anchor="versus",
        finding=finding,
        body=[
            " ".join(finding),
            "Both decisions are judged on the same people, so the change is often known more "
            "closely than either gap. The overall verdict is about the first decision only.",
            Chart(
                [panel],
                f"Lines are {words.level(findings.standard)} intervals. "
                "The change is the second gap less the first.",
            ),
            table,
            common.groups_left_out(findings, "versus"),
        ],
        terminal=[table] * (len(lines) > 1),
        frames=frames,
        figures={"versus": [panel]},
    )


def _three(findings: Findings, second: SecondDecision, line: Line) -> list[GapRow]:
    return [*line.rows(second.first_gaps), *line.rows(second.gaps), *line.rows(findings.versus)]


def _mark(numbers: Numbers, label: str, row: GapRow) -> Mark:
    look = VERDICTS[row.verdict] if isinstance(row, JudgedGap) and row.verdict else CAUSAL
    text = "" if row.estimate is None else numbers.points(row.estimate)
    return Mark.of_shares(label, look, (row.estimate, row.low, row.high), text)


def _change(findings: Findings, second: SecondDecision, line: Line) -> str:
    _, gap, change = _three(findings, second, line)
    sure = "beyond chance" if change.shown else "which is not shown to differ from 0"
    changed = f"is {common.in_points(findings, change)}, {sure}"
    if change.shown is None and gap.shown is not None:
        changed = "is withheld: it would reveal what happened to a few people (min_group_size)"
    return (
        f'Under "{second.decision}" the criterion is {second.verdict}, and the '
        f"{line.name(findings)} is {common.in_points(findings, gap)}. "
        f"The change {changed}."
    )
