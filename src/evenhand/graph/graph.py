"""The causal graph, and the question put to it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import networkx as nx

from evenhand.errors import GraphError, LimitError, unknown
from evenhand.graph.paths import Arrow, Dag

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
        if not nx.is_directed_acyclic_graph(self.dag):
            tangle = next(
                part for part in nx.strongly_connected_components(self.dag) if self._loops(part)
            )
            cycle = [edge[0] for edge in nx.find_cycle(self.dag.subgraph(tangle), min(tangle))]
            raise GraphError(
                f"The graph has a cycle: {' -> '.join([*cycle, cycle[0]])}. "
                "Nothing can cause itself: remove or reverse one of these arrows."
            )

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

    def _loops(self, part: set[str]) -> bool:
        return len(part) > 1 or any(self.dag.has_edge(node, node) for node in part)

    @cached_property
    def dag(self) -> Dag:
        """The graph for networkx, with a node for each hidden common cause. Do not change it."""
        dag: Dag = nx.DiGraph()
        dag.add_nodes_from(self.nodes)
        dag.add_edges_from(self.arrows)
        dag.add_edges_from((f"{a} <-> {b}", end) for a, b in self.hidden for end in (a, b))
        return dag

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The nodes, causes first, in an order that does not depend on how they were written."""
        own = set(self.nodes)
        return tuple(node for node in nx.lexicographical_topological_sort(self.dag) if node in own)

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
        dag: Dag = nx.DiGraph()
        dag.add_nodes_from(self.dag)
        dag.add_edges_from((a, b) for a, b in self.dag.edges if b not in into and a not in out_of)
        return dag

    def path(self, start: str, end: str, avoiding: Collection[str] = ()) -> list[str] | None:
        """A shortest directed path, if there is one."""
        dag = nx.restricted_view(self.dag, avoiding, ()) if avoiding else self.dag
        try:
            return list(nx.shortest_path(dag, start, end))
        except nx.NetworkXNoPath:
            return None

    def projected(self, hiding: Collection[str] = ()) -> "Graph":
        """The latent projection: what remains visible once latent nodes and `hiding` are gone."""
        visible = set(self.nodes).difference(self.latent, hiding)
        reach: dict[str, set[str]] = {}
        for node in reversed(list(nx.topological_sort(self.dag))):
            steps = ({child} if child in visible else reach[child] for child in self.dag[node])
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
