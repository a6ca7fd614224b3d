"""The causal graph, and the question put to it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from evenhand.errors import GraphError, LimitError, unknown
from evenhand.graph.paths import Arrow, Dag, shortest_paths

MAX_NODES = 5_000
MAX_ARROWS = 100_000


@dataclass(frozen=True)
class Graph:
    """An acyclic graph of causes. Nodes that only the arrows name are added to `nodes`."""

    nodes: tuple[str, ...] = ()
    arrows: tuple[Arrow, ...] = ()
    hidden: tuple[Arrow, ...] = ()
    """Pairs with a hidden common cause, written `a <-> b`."""
    latent: tuple[str, ...] = ()
    selected: tuple[str, ...] = ()
    """Nodes that decide who is in the table."""
    doubtful: tuple[Arrow, ...] = ()
    """Those of `arrows` and `hidden` that may not be there."""

    def __post_init__(self) -> None:
        ends = (node for edge in self.arrows + self.hidden for node in edge)
        nodes = dict.fromkeys((*self.nodes, *ends, *self.latent, *self.selected))
        object.__setattr__(self, "nodes", tuple(nodes))
        object.__setattr__(self, "arrows", tuple(dict.fromkeys(self.arrows)))
        if len(nodes) > MAX_NODES or len(self.arrows) + len(self.hidden) > MAX_ARROWS:
            raise LimitError(f"A graph may have {MAX_NODES:,} nodes and {MAX_ARROWS:,} arrows.")
        try:
            TopologicalSorter(self.dag.parents).prepare()
        except CycleError as error:
            cycle = error.args[1][1:]
            first = cycle.index(min(cycle))
            raise GraphError(
                f"The graph has a cycle: {' -> '.join(cycle[first:] + cycle[: first + 1])}. "
                "Nothing can cause itself: remove or reverse one of these arrows."
            ) from None

    def __str__(self) -> str:
        """Arrow text, which reads back as an equal graph."""
        links = [(edge, "->") for edge in self.arrows] + [(edge, "<->") for edge in self.hidden]
        marks = dict.fromkeys(self.latent, " [latent]") | dict.fromkeys(
            self.selected, " [selected]"
        )
        implied = tuple(dict.fromkeys([*(node for edge, _ in links for node in edge), *marks]))
        doubts = dict.fromkeys(self.doubtful, " [doubtful]")
        statements = [
            *(written(node) for node in self.nodes if implied != self.nodes),
            *(
                f"{written(a)} {link} {written(b)}{doubts.get((a, b), '')}"
                for (a, b), link in links
            ),
            *(written(node) + mark for node, mark in marks.items()),
        ]
        return "; ".join(statements) + ("" if links else ";")

    @cached_property
    def dag(self) -> Dag:
        """The graph with a node of its own for each hidden common cause."""
        causes = {f"{a} <-> {b}": (a, b) for a, b in self.hidden}
        from_causes = ((cause, end) for cause, ends in causes.items() for end in ends)
        return Dag((*self.nodes, *causes), (*self.arrows, *from_causes))

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The nodes, causes first, in an order that does not depend on how they were written."""
        own = set(self.nodes)
        return tuple(node for node in self.dag.topological_order() if node in own)

    @cached_property
    def measured(self) -> frozenset[str]:
        """The nodes that can have a column."""
        return frozenset(self.nodes).difference(self.latent, self.selected)

    def _repr_svg_(self) -> str:
        from evenhand.graph.drawing import draw

        return draw(self).svg

    def require(self, *nodes: str) -> None:
        for node in nodes:
            if node not in self.nodes:
                raise GraphError("In the graph: " + unknown("node", node, self.nodes))

    def cut(self, into: Collection[str] = (), out_of: Collection[str] = ()) -> Dag:
        """A copy of `dag` without the arrows into some nodes and out of others."""
        kept = ((a, b) for a, b in self.dag.edges if b not in into and a not in out_of)
        return Dag(self.dag.nodes, kept)

    def path(self, start: str, end: str, avoiding: Collection[str] = ()) -> list[str] | None:
        """A shortest directed path, if there is one."""
        children = self.dag.children
        paths = shortest_paths([start], lambda node: () if node in avoiding else children[node])
        return list(paths[end]) if end in paths else None

    def projected(self, hiding: Collection[str] = ()) -> "Graph":
        """The latent projection: what remains visible once latent nodes and `hiding` are gone."""
        visible = set(self.nodes).difference(self.latent, hiding)
        reach: dict[str, set[str]] = {}
        for node in reversed(self.dag.topological_order()):
            steps = (
                {child} if child in visible else reach[child] for child in self.dag.children[node]
            )
            reach[node] = set().union(*steps)
        pairs = {
            pair for node in reach.keys() - visible for pair in combinations(sorted(reach[node]), 2)
        }
        nodes = tuple(node for node in self.nodes if node in visible)
        arrows = tuple((tail, head) for tail in nodes for head in sorted(reach[tail]))
        selected = tuple(node for node in self.selected if node in visible)
        return Graph(nodes, arrows, tuple(sorted(pairs)), selected=selected)

    def with_arrows_into(self, head: str, tails: Iterable[str]) -> "Graph":
        """The graph with more causes of `head`, which may be a new node."""
        added = tuple((tail, head) for tail in tails)
        return replace(self, nodes=(*self.nodes, head), arrows=self.arrows + added)

    def merged(self, parts: Collection[str], name: str) -> "Graph":
        """The graph in which several nodes are one, as an intersection of groups needs."""

        def rename(node: str) -> str:
            return name if node in parts else node

        def joined(edges: tuple[Arrow, ...]) -> tuple[Arrow, ...]:
            return tuple((rename(a), rename(b)) for a, b in edges if rename(a) != rename(b))

        self.require(*parts)
        return replace(
            self,
            nodes=tuple(map(rename, self.nodes)),
            arrows=joined(self.arrows),
            hidden=joined(self.hidden),
            doubtful=joined(self.doubtful),
        )


@dataclass(frozen=True)
class Question:
    """The nodes that an audit is about. Only a forecast may go without an outcome."""

    group: str
    outcome: str | None
    decision: str

    @property
    def causes(self) -> tuple[str, ...]:
        """The nodes that are intervened on."""
        return (self.group,) if self.outcome is None else (self.group, self.outcome)


def written(name: str) -> str:
    """A node's name as arrow text has it: in quotes unless it is a plain word."""
    if name.replace("_", "").isalnum():
        return name
    return '"' + name.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'
