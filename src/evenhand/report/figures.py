"""The figures of an audit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path

from evenhand.errors import OptionError, unknown
from evenhand.files import PathLike, write_text
from evenhand.graph.drawing import Drawing, draw
from evenhand.graph.graph import Graph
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
    errors_shown,
    gaps_of,
    groups_that_matter,
    leading_gap,
    observed_of,
    risks_of,
)
from evenhand.report.numbers import Numbers, decimal
from evenhand.report.providers import sections
from evenhand.report.text import ISOLATES, isolated, series
from evenhand.schema.audit import ERRORS, Findings, Gap, Risk, Sensitivity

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
    if findings.graph is None:
        return None
    graph, labels = boxed(findings, findings.graph)
    drawing = draw(graph, findings.subject.nodes, labels)
    return drawing._replace(svg=isolated(drawing.svg, *ISOLATES))


def boxed(findings: Findings, graph: Graph) -> tuple[Graph, dict[str, str]]:
    """The graph with the covariates of each role in one box, and the labels of those boxes."""
    question, labels = findings.subject.nodes, {}
    if findings.from_roles:
        own = {*question.causes, question.decision}
        roles = graph.dag.parents[question.group], graph.dag.children[question.group]
        for role in roles:
            names = [node for node in graph.nodes if node in role and node not in own]
            if len(names) > 1:
                graph, labels[names[0]] = graph.merged(names, names[0]), series(names, most=4)
    return graph, labels


def _risks(findings: Findings) -> Sequence[Panel]:
    groups = groups_that_matter(findings, MOST_GROUPS)
    panels = []
    for error in errors_shown(findings):
        risk_of = risks_of(findings, error)
        name = f"seen {words.hyphenated(error)} rate"
        name = name if findings.basis == "observed" else words.risk_name(findings, error)
        blocks = [_risk_block(findings, risk_of[group]) for group in groups]
        panels.append(Dots(f"Each group's {name}", "Per cent", [it for it in blocks if it.marks]))
    return [panel for panel in panels if panel.blocks]


def _risk_block(findings: Findings, risk: Risk) -> Block:
    subject, percent = findings.subject, Numbers.of(findings).percent
    own, seen = "Risk", {"Seen": (risk.observed, risk.observed_low, risk.observed_high)}
    if errors_shown(findings) != ERRORS:
        line = observed_of(findings).get(risk.group)
        own, seen = (
            "Adjusted",
            {"Raw": astuple(line.adverse_rate)} if line and line.adverse_rate else {},
        )
    causal = {own: (risk.estimate, risk.low, risk.high)}
    if subject.population == "comparable":
        gap = gaps_of(findings, risk.error).get(risk.group)
        rates = {own: gap.risk, "Reference": gap.reference_risk} if gap else {}
        causal = {label: (rate, None, None) for label, rate in rates.items()}
    marks = [
        Mark.of_shares(label, look, shares, "" if shares[0] is None else percent(shares[0]))
        for look, rows in ((CAUSAL, causal), (SEEN, seen))
        for label, shares in rows.items()
        if any(share is not None for share in shares)
    ]
    return Block(risk.group + " (reference)" * (risk.group == subject.reference), marks)


def _gaps(findings: Findings) -> Sequence[Panel]:
    if findings.basis == "observed":
        return []
    groups, numbers = groups_that_matter(findings, MOST_GROUPS), Numbers.of(findings)
    panels = []
    for error in errors_shown(findings):
        gap_of, pair_of, blocks = gaps_of(findings, error), against_reference(findings, error), []
        for gap in (gap_of[group] for group in groups if group in gap_of):
            verdict = pair_of[gap.group].verdict if gap.group in pair_of else "inconclusive"
            text = "" if gap.estimate is None else numbers.points(gap.estimate)
            values = gap.estimate, gap.low, gap.high
            blocks.append(
                Block(gap.group, [Mark.of_shares(verdict, VERDICTS[verdict], values, text)])
            )
        title = f"The {words.gap_name(findings, error)} against {findings.subject.reference}"
        panels.append(Dots(title, "Gap in points", blocks, words.tolerance_band(findings.standard)))
    return on_one_scale(panels)


def _split(findings: Findings, split: tables.Split) -> Sequence[Panel]:
    groups = groups_that_matter(findings, MOST_SPLIT_GROUPS)
    panels = [
        Dots(
            tables.split_title(findings, error, split),
            "Points",
            [_split_block(findings, gap, split) for gap in gaps],
        )
        for error in tables.split_errors(findings, split)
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
    label, whole = tables.WHOLES[split], gap.observed if split == "parts" else gap.estimate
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
    strength, gap = sensitivity.strength, words.gap_name(findings, shown.error)
    return Curve.of_gap_bounds(
        f"A hidden cause of {cause_of}: the {gap} of {shown.group}",
        "Its strength, as a factor on the odds",
        [(point.strength, point.low, point.high) for point in points],
        words.tolerance_band(findings.standard),
        (strength, decimal(strength)) if strength else None,
    )


CHARTS: dict[str, Callable[[Findings], Sequence[Panel]]] = {
    "risks": _risks,
    "gaps": _gaps,
    "parts": lambda findings: _split(findings, "parts"),
    "channels": lambda findings: _split(findings, "channels"),
    "sensitivity": _sensitivity,
}
