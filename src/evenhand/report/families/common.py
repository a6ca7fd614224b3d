"""What the three families' sections have in common."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from evenhand.graph.drawing import INK, fitted
from evenhand.report import words
from evenhand.report.charts import Curve
from evenhand.report.focus import URGENCY, errors_shown, groups_that_matter, leading_gap
from evenhand.report.numbers import Numbers
from evenhand.report.section import Frame
from evenhand.report.text import Cell, printable, series
from evenhand.schema.audit import Error, Findings, Verdict
from evenhand.schema.families import GapRow, JudgedGap

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_GROUPS = 5
"""Those whose charts and tables are on the page, the reference among them."""
_MOST_TICKS, _TICKS_WIDTH, _TICK_SIZE = 8, 280, 12

GAP_COLUMNS: dict[str, type] = {
    **dict.fromkeys(["group", "reference", "error"], str),
    **dict.fromkeys(["estimate", "low", "high", "standard_error", "p_value"], float),
    "shown": bool,
}
JUDGED_COLUMNS: dict[str, type] = {
    **GAP_COLUMNS,
    "verdict": str,
    **dict.fromkeys(["risk", "reference_risk", "ratio"], float),
}


class _OfGap(Protocol):
    @property
    def group(self) -> str: ...
    @property
    def error(self) -> Error: ...


Row = TypeVar("Row", bound=_OfGap)


class Line(NamedTuple):
    """One group's gap in one error."""

    group: str
    error: Error

    def rows(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if (row.group, row.error) == self]

    def against(self, findings: Findings) -> str:
        subject = findings.subject
        return (
            f"{words.named(subject, self.group)} against {words.named(subject, subject.reference)}"
        )

    def name(self, findings: Findings) -> str:
        """`false-positive gap of Black against White`."""
        return f"{words.gap_name(findings, self.error)} of {self.against(findings)}"


def lines(findings: Findings, most: int | None = MOST_GROUPS) -> list[Line]:
    """The one that leads the report, and then the others that matter most."""
    lead, groups = leading_gap(findings), groups_that_matter(findings, most)[1:]
    rest = (Line(group, error) for group in groups for error in errors_shown(findings))
    return list(dict.fromkeys([Line(lead.group, lead.error), *rest]))


def groups_left_out(findings: Findings, table: str) -> str:
    total = len(findings.subject.groups)
    return words.left_out(min(MOST_GROUPS, total), total, f"the table `{table}` has them all")


def on_verdicts(findings: Findings) -> str:
    return (
        f"The tolerance is {words.tolerance(findings.standard)}. A violation must be sure even "
        "among so many gaps. A pass is judged for each gap alone, on a narrower interval."
    )


def tally(verdicts: Sequence[Verdict], preposition: str) -> str:
    """`violated at 2 and satisfied at 5`, or `satisfied at each`."""
    if len(set(verdicts)) == 1:
        return verdicts[0] + f" {preposition} each" * (len(verdicts) > 1)
    return series(f"{it} {preposition} {verdicts.count(it)}" for it in URGENCY if it in verdicts)


def frame(columns: Mapping[str, type], rows: Iterable[object]) -> Frame:
    return Frame(columns, [[getattr(row, name) for name in columns] for row in rows])


def gap_cell(findings: Findings, row: GapRow) -> Cell:
    return Numbers.of(findings).gap_cell(row.estimate, row.low, row.high)


def in_points(findings: Findings, row: GapRow) -> str:
    """`+4.1 points (1.0 to 7.2)`."""
    text, span = gap_cell(findings, row)
    if row.estimate is None:
        return f"{text} {span} points" if span else text
    return f"{text} points" + f" ({span})" * bool(span)


def risk_cells(findings: Findings, row: JudgedGap) -> list[str | Cell]:
    """The two risks, the gap and its verdict."""
    percent = Numbers.of(findings).percent
    risks = ["" if it is None else percent(it) for it in (row.risk, row.reference_risk)]
    return [*risks, gap_cell(findings, row), row.verdict or ""]


def risk_heads(findings: Findings, line: Line) -> list[str | Cell]:
    subject, risk = findings.subject, words.risk_name(findings, line.error)
    groups = [Cell(words.named(subject, it), risk) for it in (line.group, subject.reference)]
    return [*groups, Cell("Gap", "points"), "Verdict"]


@dataclass(frozen=True)
class GapCurve(Curve):
    """A band with the estimates inside it. Places may have names, and then `x` counts from 0."""

    estimates: Sequence[float] = ()
    names: Sequence[str] = ()

    @staticmethod
    def of(
        findings: Findings,
        title: str,
        axis: str,
        places: Sequence[float | str],
        rows: Sequence[GapRow],
        marked: tuple[int, str] | None = None,
    ) -> "GapCurve":
        def points(name: str) -> list[float]:
            # A gap of which nothing is known would only squeeze the rest.
            known = (
                it.low is not None and it.high is not None and it.high - it.low < 2 for it in rows
            )
            values = (
                getattr(row, name) if it else None for row, it in zip(rows, known, strict=True)
            )
            return [float("nan") if it is None else 100 * it for it in values]

        names = [it for it in places if isinstance(it, str)]
        x = [float(place if names else it) for place, it in enumerate(places)]
        ends, mark = (points("low"), points("high")), marked and (x[marked[0]], marked[1])
        band = words.tolerance_band(findings.standard)
        return GapCurve(
            title, axis, "Gap in points", x, *ends, band, mark, points("estimate"), names
        )

    def draw(self, axes: "Axes") -> None:
        super().draw(axes)
        axes.vlines(self.x, self.low, self.high, INK, lw=0.6, alpha=0.5)
        axes.plot(self.x, self.estimates, "o-", color=INK, lw=1.2, ms=3.5)
        axes.set_xlabel(printable(self.x_axis))
        if not self.names:
            axes.xaxis.set_major_formatter("{x:,g}")
            return
        longest = min(max(map(len, self.names)), 14)
        count = min(_MOST_TICKS, _TICKS_WIDTH // (7 * longest + 8), len(self.names))
        step, room = -(-len(self.names) // count), _TICKS_WIDTH / count
        labels = [fitted(printable(it), room, _TICK_SIZE) or [""] for it in self.names[::step]]
        axes.set_xticks(self.x[::step], [it[0] + "…" * (len(it) > 1) for it in labels])
