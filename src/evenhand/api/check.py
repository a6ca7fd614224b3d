"""What a graph implies, what an audit with it would need, and whether a table agrees with it."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from numbers import Integral
from typing import Any

from evenhand.condition import JOINER, parse_condition
from evenhand.errors import GraphError, OptionError, unknown
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Graph, Question
from evenhand.graph.identify import Hedge, remedy
from evenhand.graph.plan import Plan, make_plan
from evenhand.graph.reading import read_graph
from evenhand.graph_check.testing import check_graph, untested
from evenhand.inference.standard import choose_standard
from evenhand.report.check import CheckFindings, check_summary
from evenhand.schema.audit import Identification
from evenhand.schema.saving import field_names, plain
from evenhand.table import ReadOptions, open_table


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(CheckFindings):
    """What `check` found. Print it, show it in a notebook, or take it as JSON."""

    def __repr__(self) -> str:
        return check_summary(self)

    def _repr_html_(self) -> str:
        from evenhand.graph.drawing import draw

        return f"<div>{draw(self.graph).svg}<pre>{escape(repr(self))}</pre></div>"

    def to_dict(self) -> dict[str, Any]:
        """The findings in JSON's own types."""
        return dict(plain(self))

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)


def check(
    graph: object,
    table: object = None,
    *,
    group: str | Sequence[str] | None = None,
    outcome: str | None = None,
    decision: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    level: float = 0.95,
    seed: int = 0,
    **reading: Any,
) -> Check:
    """Say what a graph implies and, given a table, test that.

    With `group`, `outcome` and `decision`, also say whether the risk is identified and which
    columns an audit needs. Further keywords say how to read the table, as they do for an audit.
    """
    _check_options(level, seed, reading)
    causal = read_graph(graph)
    if table is None and (counts or weights or cluster or any(reading.values())):
        raise OptionError("Some of these options describe a table, but no table was given.")
    opened = None if table is None else open_table(table, ReadOptions(**reading))
    found = Check(graph=causal, graph_check=untested(causal), notes=opened.notes if opened else ())
    if group or outcome or decision:
        groups = [group] if isinstance(group, str) else list(group or ())
        found = _planned(found, groups, outcome, decision, opened.columns if opened else None)
    if opened is None:
        return found
    tests = check_graph(
        causal, opened, counts=counts, weights=weights, cluster=cluster, level=level, seed=seed
    )
    return replace(found, table=opened.name, graph_check=tests)


def _check_options(level: float, seed: int, reading: Mapping[str, Any]) -> None:
    choose_standard(error="both", tolerance=None, ratio_tolerance=None, level=level, exact=False)
    if not isinstance(seed, Integral) or seed < 0:
        raise OptionError(f"`seed` must be a whole number, zero or more, not {seed!r:.60}.")
    known = (*(check.__kwdefaults__ or ()), *field_names(ReadOptions))
    for name in reading:
        if name not in known:
            raise OptionError(unknown("option", name, known))


def _planned(
    found: Check,
    groups: Sequence[str],
    outcome: str | None,
    decision: str | None,
    columns: Collection[str] | None,
) -> Check:
    graph, question = _question(found.graph, groups, outcome, decision)
    plan, notes = make_plan(graph, question), list(found.notes)
    if columns is not None:
        try:
            plan = make_plan(graph, question, columns)
        except GraphError as lacking:
            notes.append(f"An audit of this table would stop. {lacking}")
    if question.outcome is None:
        notes.append(
            f"No outcome was named, so {question.decision} is taken to be a forecast. "
            "If the outcome influences it, name the outcome: what is needed may change."
        )
    used = plan.facts.acting if isinstance(plan.route, Hedge) else plan.route.variables
    outcomes = [node for node in question.causes[1:] if node in used]
    needed = (*groups, *outcomes, question.decision, *plan.covariates)
    return replace(
        found,
        question=question,
        facts=plan.facts.sentences(),
        identification=_identification(plan),
        columns=needed,
        missing_columns=() if columns is None else tuple(it for it in needed if it not in columns),
        notes=tuple(notes),
    )


def _question(
    graph: Graph, groups: Sequence[str], outcome: str | None, decision: str | None
) -> tuple[Graph, Question]:
    """The question, and the graph in which the groups' nodes are one."""
    if not (groups and decision):
        raise OptionError(
            "To learn what an audit needs, name both `group` and `decision`, "
            "and `outcome` unless the decision is a forecast."
        )
    question = Question(
        JOINER.join(map(str, groups)),
        parse_condition(outcome, graph.nodes, "node").name if outcome else None,
        parse_condition(decision, graph.nodes, "node").name,
    )
    named = [*groups, *question.causes[1:], question.decision]
    if len(set(named)) < len(named):
        raise OptionError("The group, the outcome and the decision must be different nodes.")
    return graph.merged(groups, question.group), question


def _identification(plan: Plan) -> Identification:
    if isinstance(plan.route, Hedge):
        cure = remedy(plan.graph, [plan.question.decision], plan.facts.acting)
        return Identification("bounds", obstacle=plan.route.obstacle, remedy=cure)
    adjusts = isinstance(plan.route, Adjustment)
    return Identification("adjustment" if adjusts else "formula", str(plan.route), plan.covariates)
