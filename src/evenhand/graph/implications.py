"""The independences that a graph implies, one for each pair of nodes that it can separate.

A node is independent of each earlier one given its direct causes: the ordered local Markov property
(Richardson 2003, "Markov properties for acyclic directed mixed graphs"). Smaller sets may separate
a pair too, but they would hide an influence that works only together with another cause.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

from evenhand.graph.graph import Graph
from evenhand.graph.identify import Districts
from evenhand.graph.paths import Arrow, Dag, ancestry, connected, separated

MAX_CHECKED_NODES = 150
_MOST_CANDIDATES, _MOST_SCORED = 10, 50
"""Of the strongest rejections: so many propose a missing arrow, and so many score each proposal."""


@dataclass(frozen=True)
class Separation:
    """Two nodes that are independent given others, among the selected. `first` comes earlier."""

    first: str
    second: str
    given: tuple[str, ...]


def checkable(graph: Graph, columns: Collection[str] | None = None) -> tuple[str, ...]:
    """The nodes with a column, causes first, as far as the limit allows."""
    usable = graph.measured if columns is None else graph.measured.intersection(columns)
    return tuple(node for node in graph.order if node in usable)[:MAX_CHECKED_NODES]


def implications(graph: Graph, nodes: Sequence[str]) -> list[Separation]:
    """What the graph implies about some measured `nodes`."""
    visible = graph.projected(graph.measured.difference(nodes))
    causes = _direct_causes(visible)
    separable = _separability(visible)

    @cache
    def unseparated(node: str) -> set[str]:
        """The nodes that a node's direct causes do not separate it from, with those causes."""
        return connected(graph.dag, [node], causes[node] + graph.selected).union(causes[node])

    found = (
        _separate(graph, graph.dag, (first, second), causes[second], nodes)
        if first in unseparated(second)
        else Separation(first, second, causes[second])
        for first, second in combinations((node for node in visible.order if node in nodes), 2)
        if separable(first, second)
    )
    return [separation for separation in found if separation]


def without_each_arrow(graph: Graph, nodes: Sequence[str]) -> Iterator[Separation]:
    """For each arrow between `nodes`, what would follow for its ends if it were not there."""
    causes = _direct_causes(graph.projected(graph.measured.difference(nodes)))
    for arrow in graph.arrows:
        if set(arrow).issubset(nodes):
            dag = graph.dag.without(arrow)
            if separation := _separate(graph, dag, arrow, causes[arrow[1]], nodes):
                yield separation


def likeliest_arrow(graph: Graph, refuted: Sequence[Separation]) -> Arrow:
    """The new arrow that would account for most of the `refuted`, which come strongest first."""

    def accounts_for(arrow: Arrow) -> int:
        dag = replace(graph, arrows=(*graph.arrows, arrow)).dag
        return sum(
            not separated(dag, [it.first], [it.second], it.given + graph.selected)
            for it in refuted[:_MOST_SCORED]
        )

    pairs = [(it.first, it.second) for it in refuted[:_MOST_CANDIDATES]]
    arrows = (arrow for pair in pairs for arrow in (pair, pair[::-1]))
    return max((arrow for arrow in arrows if not graph.path(*arrow[::-1])), key=accounts_for)


def _direct_causes(visible: Graph) -> dict[str, tuple[str, ...]]:
    """With hidden causes, these include the earlier nodes that stand in for them."""
    districts = Districts(visible)
    return {
        node: tuple(it for it in districts.factor(node).given if it in visible.measured)
        for node in visible.measured
    }


def _separability(visible: Graph) -> Callable[[str, str], bool]:
    """A test of whether anything separates two nodes, without a search for what does.

    Nothing does if a path of colliders joins them within the ancestors of the two and of the
    selected nodes: an inducing path (Richardson and Spirtes 2002, theorem 4.2). The nodes so joined
    to one node are its Markov blanket there, which serves every pair with the same ancestors.
    """
    districts = Districts(visible)
    blanket = cache(districts.blanket)

    @cache
    def ancestors(node: str) -> frozenset[str]:
        return frozenset(districts.ancestors([node, *visible.selected], set(visible.nodes)))

    def separable(first: str, second: str) -> bool:
        within = ancestors(second)
        return first not in blanket(
            second, within if first in within else within | ancestors(first)
        )

    return separable


def _separate(
    graph: Graph, dag: Dag, pair: Arrow, preferred: Sequence[str], nodes: Sequence[str]
) -> Separation | None:
    first, second = pair
    selected = set(graph.selected)
    given = set(preferred) - {first}
    if not separated(dag, [first], [second], given | selected):
        # A minimal separator, if there is any (van der Zander and Liskiewicz 2020): start from the
        # pair's ancestors, and keep those that each of the two can reach given the others.
        given = ancestry(dag, [*pair, *selected]).intersection(nodes).difference(pair)
        for start, end in (pair, pair[::-1]):
            if end in (reach := connected(dag, [start], given | selected)):
                return None
            given &= reach
    return Separation(first, second, tuple(node for node in nodes if node in given))
