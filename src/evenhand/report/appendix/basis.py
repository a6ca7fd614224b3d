"""What the finding rests on: the graph, the assumptions, the method and the records."""

from collections.abc import Iterator, Sequence

from evenhand.graph.drawing import part_that_matters
from evenhand.graph.graph import Graph
from evenhand.report import figures, focus, words
from evenhand.report.appendix.columns import readings
from evenhand.report.section import Bullets, Code, Entries, Heading, Item, Picture, Section
from evenhand.report.text import series
from evenhand.schema.audit import Findings

MOST_COLUMNS = 60


def assumptions(findings: Findings) -> Section | None:
    if findings.basis == "observed" and not (findings.assumptions or findings.facts):
        return None
    excused, counted = focus.roles(findings)
    attribute, how = words.attribute(findings.subject), findings.identification
    roles = {
        "Excused": (excused, f"confounders, which {attribute} is taken not to influence"),
        "Not excused": (counted, f"predictors, which {attribute} may influence"),
    }
    body = [
        findings.subject.story,
        Entries(
            [
                (term, f"{series(columns, MOST_COLUMNS)} ({meaning}).")
                for term, (columns, meaning) in roles.items()
                if columns
            ]
        ),
        *(_graph(findings, findings.graph) if findings.graph else ()),
        *_listed("Assumptions", findings.assumptions),
        *_listed("What follows from the graph alone", findings.facts),
        Heading("Method"),
        _method(findings),
        how.formula and Code(how.formula),
        how.obstacle,
        how.remedy,
    ]
    return Section(title="What the finding rests on", anchor="assumptions", body=body)


def _listed(heading: str, sentences: Sequence[str]) -> list[Item]:
    return [Heading(heading), Bullets(list(map(words.arrowed, sentences)))] if sentences else []


def _graph(findings: Findings, whole: Graph) -> Iterator[Item]:
    """The drawing, and the same arrows as text for those who cannot see it."""
    graph, labels = figures.boxed(findings, whole)
    nodes, drawing = findings.subject.nodes, figures.causal_graph(findings)
    drawn = part_that_matters(graph, nodes)
    caption = (
        "The causal graph" + " that the roles of the columns stand for" * findings.from_roles + ". "
        "An arrow says that one thing may influence another, and a missing arrow that it does not. "
        f"Only a path from {nodes.group} to {nodes.decision} that bypasses the outcome (an "
        "unmediated path) can cause a gap."
    )
    if len(drawn) < len(graph.nodes):
        caption += (
            f" Only part of the graph is drawn and listed: {len(drawn)} of its "
            f"{len(graph.nodes):,} nodes. The JSON has them all."
        )
    yield drawing and Picture(drawing, caption)
    names = {node: labels.get(node, node) for node in drawn}
    arrows = [
        f"{names[tail]} → {'; '.join(heads)}"
        for tail in drawn
        if (
            heads := [
                names[head] + " (in doubt)" * ((tail, head) in graph.doubtful)
                for head in drawn
                if (tail, head) in graph.dag.edges
            ]
        )
    ]
    hidden = [
        f"{names[one]} ↔ {names[other]} (a hidden common cause)"
        for one, other in graph.hidden
        if one in names and other in names
    ]
    yield from _listed("The arrows: what may influence what", arrows + hidden)


def _method(findings: Findings) -> str:
    how = findings.identification
    columns = series(how.columns, MOST_COLUMNS)
    route = {
        "adjustment": f"The estimate uses {columns}." if columns else "No covariate is used.",
        "formula": "The graph gives the risks by a formula"
        + f" in {columns}" * bool(columns)
        + ".",
        "bounds": "The data do not determine the risks under this graph, so bounds are given.",
        "model": "The risks come from setting the group and the outcome in the model.",
        "none": "No causal risk is computed.",
    }[how.method]
    estimator = {
        None: "",
        "counted": " People are counted in each combination of values, and no model is fitted.",
        "learned": " Where there are too many combinations of values to count people in each, "
        "models are fitted, and combined into a doubly robust estimate.",
    }[how.estimator]
    return route + estimator


def records(findings: Findings) -> Section:
    """What was read, and every caution about it, for which the first page may lack room."""
    subject = findings.subject
    facts = {
        "Source": f"{subject.source}. {words.BASES[findings.basis]}.",
        "Rows": words.rows_used(findings) or "",
        "Adverse side": words.adverse(subject),
        "Groups": f"{series(subject.groups, 12)}. The reference is {subject.reference}.",
    }
    body = [
        Entries(list(facts.items())),
        *_listed("Cautions", findings.notes),
        *readings(findings.columns),
    ]
    return Section(title="What was audited", anchor="records", body=body)
