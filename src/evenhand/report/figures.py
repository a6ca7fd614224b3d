"""The figures of an audit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evenhand.errors import OptionError, unknown
from evenhand.files import PathLike, write_text
from evenhand.graph.drawing import Drawing, draw
from evenhand.report import tables, words
from evenhand.report.charts import (
    CAUSAL,
    PALE_BAR,
    SEEN,
    STRONG_BAR,
    TOTAL_BAR,
    VERDICTS,
    Block,
    Curve,
    Dots,
    Mark,
    Panel,
    on_one_scale,
    render,
)
from evenhand.report.focus import (
    against_reference,
    gaps_of,
    groups_that_matter,
    leading_gap,
    risks_of,
)
from evenhand.report.numbers import Numbers, decimal
from evenhand.report.providers import sections
from evenhand.report.text import series
from evenhand.schema.audit import ERRORS, Error, Findings, Gap, Risk, Sensitivity

MOST_GROUPS = 30
MOST_SPLIT_GROUPS = 7
MOST_CHANNELS = 8


@dataclass(frozen=True)
class Figure:
    """One figure. It shows itself in a notebook."""

    name: str
    svg: str = field(repr=False)
    inputs: tuple[Path, ...] = field(default=(), repr=False, compare=False)

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: PathLike) -> None:
        if Path(path).suffix.lower() != ".svg":
            raise OptionError(f"A figure is saved as SVG, so {path} must end in .svg.")
        write_text(path, self.svg + "\n", self.inputs)


def figure(findings: Findings, name: str, inputs: Iterable[Path] = ()) -> Figure | None:
    """A figure by name, or None where the audit has nothing for it."""
    if name == "graph":
        drawing = causal_graph(findings)
        return drawing and Figure(name, drawing.svg, tuple(inputs))
    added = {key: value for each in sections(findings) for key, value in each.figures.items()}
    if name not in CHARTS and name not in added:
        raise OptionError(unknown("figure", str(name), [*CHARTS, *added, "graph"]))
    panels = added[name] if name in added else CHARTS[name](findings)
    return Figure(name, render(panels), tuple(inputs)) if panels else None


def causal_graph(findings: Findings) -> Drawing | None:
    """The graph, with the covariates of each role in one box."""
    graph, question = findings.graph, findings.subject.nodes
    if graph is None:
        return None
    labels = {}
    if findings.from_roles:
        own = {*question.causes, question.decision}
        roles = graph.dag.pred[question.group], graph.dag[question.group]
        for role in roles:
            names = [node for node in graph.nodes if node in role and node not in own]
            if len(names) > 1:
                graph, labels[names[0]] = graph.merged(names, names[0]), series(names, most=4)
    return draw(graph, question, labels)


def _risks(findings: Findings) -> Sequence[Panel]:
    groups, numbers = groups_that_matter(findings, MOST_GROUPS), Numbers.of(findings)

    def block(risk: Risk) -> Block:
        causal = risk.estimate, risk.low, risk.high
        seen = risk.observed, risk.observed_low, risk.observed_high
        text = "" if risk.estimate is None else numbers.percent(risk.estimate)
        marks = [Mark.of_shares("Risk", CAUSAL, causal, text)] * (findings.basis != "observed")
        if risk.observed is not None:
            marks.append(Mark.of_shares("Seen", SEEN, seen, numbers.percent(risk.observed)))
        is_reference = risk.group == findings.subject.reference
        return Block(risk.group + " (reference)" * is_reference, marks)

    panels = []
    for error in ERRORS:
        risk_of = risks_of(findings, error)
        panels.append(Dots(_title(error), "Per cent", [block(risk_of[group]) for group in groups]))
    return [panel for panel in panels if any(block.marks for block in panel.blocks)]


def _gaps(findings: Findings) -> Sequence[Panel]:
    if findings.basis == "observed":
        return []
    groups, numbers = groups_that_matter(findings, MOST_GROUPS), Numbers.of(findings)
    panels = []
    for error in ERRORS:
        gap_of, pair_of, blocks = gaps_of(findings, error), against_reference(findings, error), []
        for gap in (gap_of[group] for group in groups if group in gap_of):
            verdict = pair_of[gap.group].verdict if gap.group in pair_of else "inconclusive"
            text = "" if gap.estimate is None else numbers.points(gap.estimate)
            values = gap.estimate, gap.low, gap.high
            blocks.append(
                Block(gap.group, [Mark.of_shares(verdict, VERDICTS[verdict], values, text)])
            )
        panels.append(Dots(_title(error), "Gap in points", blocks, _band(findings)))
    return on_one_scale(panels)


def _split(findings: Findings, split: tables.Split) -> Sequence[Panel]:
    groups = groups_that_matter(findings, MOST_SPLIT_GROUPS)
    panels = [
        Dots(_title(error), "Points", [_split_block(findings, gap, split) for gap in gaps])
        for error in ERRORS
        if (gaps := tables.split_gaps(findings, error, groups, split))
    ]
    return on_one_scale(panels)


def _split_block(findings: Findings, gap: Gap, split: tables.Split) -> Block:
    points, pieces = Numbers.of(findings).points, tables.pieces_of(gap, split)
    largest = sorted(pieces, key=lambda name: -abs(pieces[name][0] or 0))[:MOST_CHANNELS]
    marks = [
        Mark.of_shares(
            tables.piece_name(findings, name, split),
            STRONG_BAR if split == "channels" or name == "unmediated" else PALE_BAR,
            piece,
            points(piece[0]),
        )
        for name, piece in pieces.items()
        if name in largest
    ]
    label, whole = ("Seen gap", gap.observed) if split == "parts" else ("Causal gap", gap.estimate)
    some = f": the {len(largest)} largest of {len(pieces)}" * (len(largest) < len(pieces))
    return Block(
        gap.group + some,
        [*marks, Mark.of_shares(label, TOTAL_BAR, (whole, None, None), points(whole))],
    )


def _sensitivity(findings: Findings) -> Sequence[Panel]:
    return [_curve(findings, each) for each in findings.sensitivity if each.curve]


def _curve(findings: Findings, sensitivity: Sensitivity) -> Curve:
    """The bounds on the gap that leads the report, or else on the first that has a curve."""
    lead, nodes = leading_gap(findings), findings.subject.nodes
    shown = max(sensitivity.curve, key=lambda p: (p.group == lead.group, p.error == lead.error))
    points = [p for p in sensitivity.curve if (p.group, p.error) == (shown.group, shown.error)]
    cause_of = nodes.group if sensitivity.cause_of == "group" else nodes.outcome
    strength = sensitivity.strength
    return Curve(
        f"A hidden cause of {cause_of}: the {words.hyphenated(shown.error)} gap of {shown.group}",
        "Its strength, as a factor on the odds",
        "Gap in points",
        [point.strength for point in points],
        [100 * point.low for point in points],
        [100 * point.high for point in points],
        _band(findings),
        (strength, f"Verdict changes at {decimal(strength)}") if strength else None,
    )


def _title(error: Error) -> str:
    return f"{words.spoken(error)}s"


def _band(findings: Findings) -> float:
    return 100 * findings.standard.tolerance * words.tolerates_a_gap(findings.standard)


CHARTS: dict[str, Callable[[Findings], Sequence[Panel]]] = {
    "risks": _risks,
    "gaps": _gaps,
    "parts": lambda findings: _split(findings, "parts"),
    "channels": lambda findings: _split(findings, "channels"),
    "sensitivity": _sensitivity,
}
