"""How a question can be answered from a table: by adjustment, by a formula, or not at all."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evenhand.errors import GraphError, nearest
from evenhand.graph.adjustment import Adjustment, find_adjustment
from evenhand.graph.facts import Facts, read_facts
from evenhand.graph.formula import Formula
from evenhand.graph.graph import Graph, Question
from evenhand.graph.identify import Hedge, identify

Route = Adjustment | Formula

_LIKE_A_TYPO = 0.85
"""The similarity, by `difflib`, of names of seven letters that differ in one."""


@dataclass(frozen=True)
class Plan:
    graph: Graph
    facts: Facts
    route: Route | Hedge
    available: frozenset[str]
    """The nodes that have a column."""
    sceptical: "Plan | None" = None
    """Where the graph alone makes the gap 0, the plan with an arrow from group to decision added.

    Nothing passes by assumption, so the verdict comes from that plan.
    """

    @property
    def question(self) -> Question:
        return self.facts.question

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns that the audit needs, besides the group, the outcome and the decision."""
        needed = set() if isinstance(self.route, Hedge) else set(self.route.variables)
        needed.update(self.sceptical.covariates if self.sceptical else ())
        own = (*self.question.causes, self.question.decision)
        return tuple(node for node in self.graph.nodes if node in needed and node not in own)


def make_plan(graph: Graph, question: Question, columns: Collection[str] | None = None) -> Plan:
    """Without `columns`, every node that is not latent or selected is taken to have one."""
    facts = read_facts(graph, question)
    _check_question(graph, question, {question.group, question.decision, *facts.acting})
    available = (
        graph.measured
        if columns is None
        else graph.measured & {*columns, question.group, question.decision}
    )
    spare = sorted(set(columns or ()) - set(graph.nodes))
    absent = [node for node in graph.order if node in graph.measured - available]
    for node in absent:
        match = nearest(node, spare, _LIKE_A_TYPO)
        if match and (re.findall(r"\d+", match) == re.findall(r"\d+", node)):
            raise _no_column(node, spare, "It looks like a slip")
    adjustment = find_adjustment(graph, facts.acting, question.decision, available)
    route = adjustment or find_route(graph, facts.acting, question.decision, graph.measured)
    direct = graph.with_arrows_into(question.decision, [question.group])
    sceptical = None if facts.unmediated_path else make_plan(direct, question, columns)
    needed = {*facts.acting, *(() if isinstance(route, Hedge) else route.variables)}
    for node in absent:
        if node in needed:
            raise _no_column(node, spare or sorted(columns or ()), "The estimate needs it")
    return Plan(graph, facts, route, available, sceptical)


def find_route(
    graph: Graph, causes: Sequence[str], target: str, available: Collection[str]
) -> Route | Hedge:
    """Identify P(target | do(causes)) from the nodes that are `available`."""
    adjustment = find_adjustment(graph, causes, target, available)
    hiding = graph.measured - {*available, *causes, target}
    return adjustment or identify(graph.projected(hiding) if hiding else graph, [target], causes)


def _check_question(graph: Graph, question: Question, own: set[str]) -> None:
    for node in sorted(own - graph.measured):
        raise GraphError(f"{node!r} is a column of the audit, so it cannot be latent or selected.")
    if path := graph.path(question.decision, question.group):
        raise GraphError(
            f"In the graph the decision causes the group ({' -> '.join(path)}). "
            "Check the direction of these arrows."
        )


def _no_column(node: str, columns: Sequence[str], why: str) -> GraphError:
    return GraphError(
        f"The graph's node {node!r} has no column; the nearest is {nearest(node, columns)!r}. "
        f"{why}: correct the name, or write '{node} [latent]' if it was not measured."
    )
