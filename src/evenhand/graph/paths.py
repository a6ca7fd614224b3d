"""Paths in a directed acyclic graph: ancestors, descendants and d-separation.

Every audit comes through here, and importing networkx takes longer than a counted audit. So it
only reads graphs, and is what the tests check these searches against.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from typing import Any, TypeVar

Arrow = tuple[str, str]
Vertex = TypeVar("Vertex")


class Dag:
    """Adjacency lists, in the order in which the nodes and edges were given."""

    def __init__(self, nodes: Iterable[str], edges: Iterable[Arrow]) -> None:
        self.edges: Collection[Arrow] = dict.fromkeys(edges)  # An ordered set.
        self.parents: dict[str, list[str]] = {node: [] for node in nodes}
        self.children: dict[str, list[str]] = {node: [] for node in self.parents}
        for tail, head in self.edges:
            self.parents[head].append(tail)
            self.children[tail].append(head)

    @property
    def nodes(self) -> Iterable[str]:
        return self.parents.keys()

    def has_edge(self, tail: str, head: str) -> bool:
        return (tail, head) in self.edges

    def neighbours(self, node: str) -> list[str]:
        return self.parents[node] + self.children[node]

    def without(self, edge: Arrow) -> "Dag":
        return Dag(self.nodes, (other for other in self.edges if other != edge))

    def topological_order(self, key: Callable[[str], Any] = str) -> list[str]:
        """Parents first, and otherwise the least `key` first. Raises `graphlib.CycleError`."""
        sorter, order = TopologicalSorter(self.parents), []
        ready: list[tuple[Any, str]] = []
        sorter.prepare()
        while sorter.is_active():
            for node in sorter.get_ready():
                heappush(ready, (key(node), node))
            order.append(heappop(ready)[1])
            sorter.done(order[-1])
        return order


def ancestry(dag: Dag, nodes: Iterable[str]) -> set[str]:
    """The nodes and all their ancestors."""
    return reached(nodes, dag.parents.__getitem__)


def offspring(dag: Dag, nodes: Iterable[str]) -> set[str]:
    """The nodes and all their descendants."""
    return reached(nodes, dag.children.__getitem__)


def arrows_between(dag: Dag, start: str, end: str) -> set[Arrow]:
    """Every arrow that lies on some directed path from `start` to `end`."""
    between = offspring(dag, [start]) & ancestry(dag, [end])
    return set(filter(between.issuperset, dag.edges))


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
            yield from ((parent, False) for parent in dag.parents[node])
        if node not in held:
            yield from ((child, True) for child in dag.children[node])

    return {node for node, _ in reached(((node, False) for node in some), onward)}


def reached(starts: Iterable[Vertex], onward: Callable[[Vertex], Iterable[Vertex]]) -> set[Vertex]:
    """The starts, and every vertex that some steps `onward` lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        for vertex in onward(pending.pop()):
            if vertex not in found:
                found.add(vertex)
                pending.append(vertex)
    return found


def shortest_paths(
    starts: Iterable[str], onward: Callable[[str], Iterable[str]]
) -> dict[str, tuple[str, ...]]:
    """For each node that is `reached`, a shortest path to it, by breadth-first search."""
    paths: dict[str, tuple[str, ...]] = {start: (start,) for start in starts}
    pending = deque(paths)
    while pending:
        tail = pending.popleft()
        for head in onward(tail):
            if head not in paths:
                paths[head] = (*paths[tail], head)
                pending.append(head)
    return paths
