"""Paths in a directed acyclic graph: ancestors, descendants and d-separation."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

import networkx as nx

Arrow = tuple[str, str]
Dag: TypeAlias = "nx.DiGraph[str]"
Place = TypeVar("Place")


def ancestry(dag: Dag, nodes: Iterable[str]) -> set[str]:
    """The nodes and all their ancestors."""
    return reached(nodes, dag.predecessors)


def offspring(dag: Dag, nodes: Iterable[str]) -> set[str]:
    """The nodes and all their descendants."""
    return reached(nodes, dag.successors)


def arrows_between(dag: Dag, start: str, end: str) -> set[Arrow]:
    """Every arrow that lies on some directed path from `start` to `end`."""
    return set(dag.subgraph(offspring(dag, [start]) & ancestry(dag, [end])).edges)


def separated(
    dag: Dag, some: Iterable[str], others: Iterable[str], given: Iterable[str] = ()
) -> bool:
    """Whether `given` d-separates two sets. A node that is given is separated from everything."""
    held = set(given)
    return (set(others) - held).isdisjoint(connected(dag, some, held))


def connected(dag: Dag, some: Iterable[str], given: Iterable[str]) -> set[str]:
    """The nodes at the end of a path from `some` that is open given the other nodes of `given`.

    This is Bayes-ball (Shachter 1998). The test in networkx goes over the whole graph once for each
    node given, which is too slow for the thousands of tests that a large graph needs.
    """
    held = set(given)

    def onward(visit: tuple[str, bool]) -> Iterator[tuple[str, bool]]:
        node, from_parent = visit
        if from_parent == (node in held):
            yield from ((parent, False) for parent in dag.predecessors(node))
        if node not in held:
            yield from ((child, True) for child in dag.successors(node))

    return {node for node, _ in reached(((node, False) for node in some), onward)}


def reached(starts: Iterable[Place], onward: Callable[[Place], Iterable[Place]]) -> set[Place]:
    """The starts, and every place that some steps `onward` lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        for place in onward(pending.pop()):
            if place not in found:
                found.add(place)
                pending.append(place)
    return found
