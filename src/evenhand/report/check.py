"""The findings of a graph check, and their summary for one screen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evenhand.audits.check import GraphAnalysis
from evenhand.errors import listed
from evenhand.graph.graph import Graph, Question, written
from evenhand.graph.implications import MAX_CHECKED_NODES
from evenhand.graph.paths import Arrow
from evenhand.graph_check.testing import GraphTests
from evenhand.inference.principles import consequences
from evenhand.report.numbers import decimal, p_value
from evenhand.report.statements import on_consequence
from evenhand.report.text import Table, screen_width, series, text_table, wrap
from evenhand.report.words import counted
from evenhand.schema.audit import GraphCheck, Identification, Independence

MOST_INDEPENDENCES = 8
LONGEST_FORMULA = 400


@dataclass(frozen=True, kw_only=True)
class CheckFindings:
    """The JSON, field for field. Without a table, no independence has an effect or a p-value."""

    format: int = 1
    graph: Graph
    table: str | None = None
    graph_check: GraphCheck
    question: Question | None = None
    facts: tuple[str, ...] = ()
    identification: Identification | None = None
    columns: tuple[str, ...] = ()
    """All that an audit must collect."""
    missing_columns: tuple[str, ...] = ()
    """Those of them that the table lacks."""
    notes: tuple[str, ...] = ()


def worded_check(found: GraphAnalysis) -> CheckFindings:
    table, plan = found.table, found.plan
    notes = list(table.notes if table else ())
    if found.refusal:
        notes.append(f"An audit of this table would stop. {found.refusal}")
    if plan and plan.question.outcome is None:
        notes.append(
            f"No outcome was named, so {plan.question.decision} is taken to be a forecast. "
            "If the outcome influences it, name the outcome: what is needed may change."
        )
    return CheckFindings(
        graph=found.graph,
        table=table.name if table else None,
        graph_check=worded_tests(found.tests),
        question=plan.question if plan else None,
        facts=tuple(map(on_consequence, consequences(plan.facts))) if plan else (),
        identification=found.identification,
        columns=found.columns,
        missing_columns=tuple(it for it in found.columns if table and it not in table.columns),
        notes=tuple(notes),
    )


def worded_tests(tests: GraphTests) -> GraphCheck:
    statement = " ".join(_on_tests(tests))
    return GraphCheck(statement, tests.independences, tests.missing_arrow, tests.unneeded_arrows)


def _on_tests(tests: GraphTests) -> Iterator[str]:
    if tests.failure:
        yield f"The graph could not be checked against the data. {tests.failure}"
    elif tests.against_table:
        yield from _on_agreement(tests.independences, tests.missing_arrow)
    else:
        implied = _counted(len(tests.independences)) + " among the selected" * tests.among_selected
        yield f"The graph implies {implied} that a table can test."
    if tests.without_column:
        yield f"Skipped for want of a column: {listed(tests.without_column)}."
    if tests.past_limit:
        yield f"Skipped past the limit of {MAX_CHECKED_NODES} nodes: {listed(tests.past_limit)}."
    if tests.sample:
        yield f"The tests used a random {tests.sample:,.0f} of the people."


def _on_agreement(independences: Sequence[Independence], missing: Arrow | None) -> Iterator[str]:
    tested = sum(it.p_value is not None for it in independences)
    if not independences:
        yield "The graph implies no independence among these columns, so they cannot test it."
    elif missing:
        rejected = sum(it.rejected for it in independences)
        yield (
            f"The data contradict the graph: they reject {rejected:,} "
            f"of {_counted(tested)} tested. The likeliest missing arrow is "
            f"{' -> '.join(map(written, missing))}, though a hidden common cause can look the same."
        )
    elif tested:
        yield (
            f"The data do not contradict the graph, on {_counted(tested)} tested. "
            "That does not prove it: other graphs may fit too."
        )
    if left := len(independences) - tested:
        yield f"Too few rows, or a column that the given ones fix, left {_counted(left)} untested."


def _counted(count: int) -> str:
    return f"{count:,} independences" if count > 1 else f"{count or 'no'} independence"


def check_summary(found: CheckFindings) -> str:
    width = screen_width()
    independences = found.graph_check.independences
    shown = independences[:MOST_INDEPENDENCES]
    listing = text_table(_table(shown, tested=found.table is not None), width) if shown else []
    if rest := len(independences) - len(shown):
        listing.append(f"and {rest:,} more in the JSON")
    remarks = [
        line for label, text in _remarks(found) for line in wrap(text, width, first=f"{label:<11}")
    ]
    blocks = wrap(found.graph_check.statement, width), listing, remarks
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _table(independences: Sequence[Independence], tested: bool) -> Table:
    rows = [
        (
            f"{it.first} and {it.second}" + (f", given {series(it.given, 4)}" if it.given else ""),
            decimal(it.effect),
            p_value(it.p_value),
            "rejected" if it.rejected else "",
        )
        for it in independences
    ]
    head, count = ("Should be independent", "correlation", "corrected p", ""), 4 if tested else 1
    return Table(head[:count], [row[:count] for row in rows], numeric=(1, 2))


def _remarks(found: CheckFindings) -> Iterator[tuple[str, str]]:
    if arrows := found.graph_check.unneeded_arrows:
        names = series(" -> ".join(map(written, arrow)) for arrow in arrows)
        yield "Unneeded", f"The data show no sign of {names}. Keep an arrow that you believe in."
    yield "Graph", _size(found.graph)
    if found.question and found.identification:
        yield from _identified(found.question, found.identification)
        lacking = f" The table lacks {series(found.missing_columns)}." * bool(found.missing_columns)
        purpose = "" if found.identification.formula else ", for bounds on the risk"
        yield "Collect", f"{series(found.columns, 12)}{purpose}.{lacking}"
        yield "Follows", " ".join(found.facts)
    else:
        ask = "Name the group, the outcome and the decision (--group, --outcome, --decision)"
        yield "Next", f"{ask} to learn whether the risk is identified, and from which columns."
    yield "Caution", " ".join(found.notes)


def _size(graph: Graph) -> str:
    counts = {"node": graph.nodes, "arrow": graph.arrows, "hidden common cause": graph.hidden}
    sizes = (counted(len(it), noun) for noun, it in counts.items() if it)
    marked = {"Latent": graph.latent, "Selected": graph.selected}
    lists = (f" {mark}: {series(nodes)}." for mark, nodes in marked.items() if nodes)
    return f"{series(sizes)}.{''.join(lists)}"


def _identified(question: Question, how: Identification) -> Iterator[tuple[str, str]]:
    risk = f"P({question.decision} | {', '.join(f'do({node})' for node in question.causes)})"
    if how.formula is None:
        yield "Risk", f"{risk} is not identified. {how.obstacle}"
        yield "Remedy", how.remedy or ""
        return
    way = "by a formula, for discrete columns"
    if how.method == "adjustment":
        way = "by adjustment" if how.columns else "with no covariate"
    formula = how.formula if len(how.formula) <= LONGEST_FORMULA else "see the JSON."
    yield "Risk", f"{risk} is identified {way}: {formula}"
