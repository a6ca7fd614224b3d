"""What kind of evidence each node is (the paper's sections 4.1 and 6), from the graph alone."""

from dataclasses import dataclass
from typing import Literal

import networkx as nx

from evenhand.graph.graph import Graph, Question
from evenhand.graph.paths import ancestry, offspring

Kind = Literal["predictive", "diagnostic", "both", "associated", "unrelated"]

MOST_UNADMITTED = 12


@dataclass(frozen=True)
class Exhibit:
    name: str
    kind: Kind
    admitted: bool
    unmediated_path: tuple[str, ...] | None


def review_evidence(graph: Graph, question: Question) -> tuple[Exhibit, ...]:
    """All that the decision reads, and then what it could read, nearest to the outcome first.

    A cause of the outcome is predictive and an effect diagnostic. An effect that also hears of
    the outcome's causes directly, other than through the group, is both. Without an outcome in the
    graph there are no kinds, and so no review.
    """
    dag, group, outcome, decision = graph.dag, question.group, question.outcome, question.decision
    if outcome is None or outcome not in dag:
        return ()
    causes, effects = ancestry(dag, [outcome]), offspring(dag, [outcome])
    past_outcome = graph.cut(into=[outcome], out_of=[outcome])
    profile = ancestry(graph.cut(out_of=[group]), [outcome]) - {group, outcome}
    profiled = offspring(graph.cut(into=[outcome, group]), profile)
    associated = offspring(dag, causes)
    paths = nx.single_source_shortest_path(past_outcome, group)

    def kind(node: str) -> Kind:
        if node in effects:
            return "both" if node in profiled else "diagnostic"
        if node in causes:
            return "predictive"
        return "associated" if node in associated else "unrelated"

    barred = offspring(dag, [decision]) | {group, outcome, *graph.selected}
    nodes = [node for node in graph.order if node not in barred]
    admitted = [node for node in nodes if dag.has_edge(node, decision)]
    steps = nx.single_source_shortest_path_length(dag.to_undirected(as_view=True), outcome)
    others = [node for node in nodes if node not in admitted and node in graph.measured]
    others.sort(key=lambda node: steps.get(node, len(dag)))
    return tuple(
        Exhibit(node, kind(node), node in admitted, tuple(paths[node]) if node in paths else None)
        for node in admitted + others[:MOST_UNADMITTED]
    )
