"""What kind of evidence each node is (the paper's sections 4.1 and 6), from the graph alone."""

import math
from dataclasses import dataclass
from typing import Literal

from evenhand.graph.graph import Graph, Question
from evenhand.graph.paths import ancestry, offspring, shortest_paths

Kind = Literal["predictive", "diagnostic", "both", "associated", "unrelated"]

MOST_UNADMITTED = 12


@dataclass(frozen=True)
class EvidenceNode:
    """A node that the decision reads, which makes it `admitted`, or could read."""

    name: str
    kind: Kind
    admitted: bool
    unmediated_path: tuple[str, ...] | None


def review_evidence(graph: Graph, question: Question) -> tuple[EvidenceNode, ...]:
    """All that the decision reads, and then what it could read, nearest to the outcome first.

    A cause of the outcome is predictive and an effect diagnostic. An effect is both if a cause
    of the outcome also reaches it by a path that avoids the outcome and the group. Without an
    outcome in the graph there are no kinds, and so no review.
    """
    dag, group, outcome, decision = graph.dag, question.group, question.outcome, question.decision
    if outcome is None or outcome not in graph.nodes:
        return ()
    causes, effects = ancestry(dag, [outcome]), offspring(dag, [outcome])
    past_outcome = graph.cut(into=[outcome], out_of=[outcome])
    profile = ancestry(graph.cut(out_of=[group]), [outcome]) - {group, outcome}
    profiled = offspring(graph.cut(into=[outcome, group]), profile)
    associated = offspring(dag, causes)
    paths = shortest_paths([group], past_outcome.children.__getitem__)

    def kind(node: str) -> Kind:
        if node in effects:
            return "both" if node in profiled else "diagnostic"
        if node in causes:
            return "predictive"
        return "associated" if node in associated else "unrelated"

    barred = offspring(dag, [decision]) | {group, outcome, *graph.selected}
    nodes = [node for node in graph.order if node not in barred]
    admitted = [node for node in nodes if dag.has_edge(node, decision)]
    distance = {it: len(path) for it, path in shortest_paths([outcome], dag.neighbours).items()}
    others = [node for node in nodes if node not in admitted and node in graph.measured]
    others.sort(key=lambda node: distance.get(node, math.inf))
    return tuple(
        EvidenceNode(node, kind(node), node in admitted, paths.get(node))
        for node in admitted + others[:MOST_UNADMITTED]
    )
