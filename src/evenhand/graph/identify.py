"""The ID algorithm: a formula for P(targets | do), or the reason why there can be none.

Shpitser and Pearl (2006), "Identification of joint interventional distributions in recursive
semi-Markovian causal models", AAAI; arranged by districts as in Tian and Pearl (2002), "A general
identification condition for causal effects", AAAI. A district is a set of nodes joined by hidden
causes, and its kernel is its distribution when all else is set by intervention.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations, islice

from evenhand.errors import GraphError, listed
from evenhand.graph.formula import (
    Factor,
    Formula,
    Product,
    factors_in,
    free_in,
    normalised,
    summed,
)
from evenhand.graph.graph import Graph, written
from evenhand.graph.paths import ancestry, reached, separated, shortest_paths

MAX_REMEDY_TRIALS = 150
"""Sets of unmeasured nodes that are tried. Each costs one run of the algorithm."""
MOST_REMEDIES = 3


@dataclass(frozen=True)
class Hedge:
    """Why the records cannot show an effect, however many they are."""

    obstacle: str


def identify(graph: Graph, targets: Sequence[str], do: Sequence[str]) -> Formula | Hedge:
    """A formula that needs no more columns than it must, or the obstacle to one."""
    query = _Query.of(graph, targets, do)
    if isinstance(whole := query.solve(query.optional), Hedge):
        return whole
    # Selection may distort a formula with every column, and spare one with fewer; or the reverse.
    works = query.is_identified if query.distorted_factor(whole) else query.is_recovered
    terms = query.solve(_fewest(query.optional, works))
    assert not isinstance(terms, Hedge)
    if factor := query.distorted_factor(terms):
        given = f" given {', '.join(factor.given)}" if factor.given else ""
        return Hedge(
            f"The table holds only those selected by {', '.join(graph.selected)}, and that "
            f"selection can distort the distribution of {factor.head}{given}. So the risk for "
            "everyone cannot be recovered from the selected records."
        )
    return Formula(query.targets, query.do, _averaged(terms, query))


def remedy(graph: Graph, targets: Sequence[str], do: Sequence[str]) -> str:
    """What would have to be measured for the effect to be identified."""
    everyone = replace(graph, latent=graph.latent + graph.selected, selected=())
    steps = []
    if choices := _measurements(graph, _Query.of(everyone, targets, do)):
        steps.append("measuring " + ", or ".join(map(_joined, choices)))
    if graph.selected and (steps or isinstance(identify(graph, targets, do), Hedge)):
        steps.append(f"records that include those whom {_joined(graph.selected)} left out")
    if not steps:
        return "Nothing more needs to be measured."
    return f"The risk would be identified by {', together with '.join(steps)}."


@dataclass(frozen=True)
class _Query:
    graph: Graph
    targets: tuple[str, ...]
    do: tuple[str, ...]

    @staticmethod
    def of(graph: Graph, targets: Sequence[str], do: Sequence[str]) -> "_Query":
        graph.require(*targets, *do)
        dag = graph.cut(into=do)
        reaching = ancestry(dag, targets)
        return _Query(graph, tuple(targets), tuple(node for node in do if node in reaching))

    @cached_property
    def relevant(self) -> set[str]:
        return ancestry(self.graph.dag, self.targets)

    @property
    def optional(self) -> list[str]:
        """The measured nodes that a formula may use, besides those that it is about."""
        usable = (self.relevant & self.graph.measured).difference(self.targets, self.do)
        return [node for node in self.graph.order if node in usable]

    def districts(self, using: Collection[str]) -> "Districts":
        if unseen := [node for node in self.targets + self.do if node not in self.graph.measured]:
            raise GraphError(
                f"{listed(unseen)} must have a column, so it cannot be latent or selected."
            )
        hiding = set(self.graph.nodes).difference(using, self.targets, self.do)
        return Districts(self.graph.projected(hiding))

    def solve(self, using: Collection[str]) -> Product | Hedge:
        districts = self.districts(using)
        return districts.obstacle(self.targets, self.do) or districts.effect(self.targets, self.do)

    def distorted_factor(self, terms: Product) -> Factor | None:
        """A factor that may differ between the selected records and everyone."""
        dag, selected = self.graph.dag, self.graph.selected
        factors = factors_in(terms) if selected else ()
        return next(
            (it for it in factors if not separated(dag, [it.head], selected, it.given)), None
        )

    def is_identified(self, using: Collection[str]) -> bool:
        return self.districts(using).obstacle(self.targets, self.do) is None

    def is_recovered(self, using: Collection[str]) -> bool:
        terms = self.solve(using)
        return not (isinstance(terms, Hedge) or self.distorted_factor(terms))


@dataclass(frozen=True)
class Districts:
    """The algorithm proper, on a graph without latent nodes."""

    graph: Graph

    @cached_property
    def parents(self) -> dict[str, set[str]]:
        return self._neighbours(self.graph.arrows)

    @cached_property
    def spouses(self) -> dict[str, set[str]]:
        """For each node, those that share a hidden cause with it."""
        return self._neighbours((*self.graph.hidden, *(pair[::-1] for pair in self.graph.hidden)))

    def _neighbours(self, edges: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {node: set() for node in self.graph.nodes}
        for tail, head in edges:
            found[head].add(tail)
        return found

    def obstacle(self, targets: Sequence[str], do: Sequence[str]) -> Hedge | None:
        """The hedge, if there is one. These are the steps of `kernel` without its algebra."""
        everything = set(self.graph.nodes)
        for part in self.districts(self.ancestors(targets, within=everything.difference(do))):
            district = self.district(part, within=everything)
            while (ancestors := self.ancestors(part, within=district)) != part:
                if ancestors == district:
                    return self.hedge(district, do)
                district = self.district(part, within=ancestors)
        return None

    def effect(self, targets: Sequence[str], do: Sequence[str]) -> Product:
        """The formula for an effect that has no `obstacle`."""
        everything = set(self.graph.nodes)
        remaining = self.ancestors(targets, within=everything.difference(do))
        terms: Product = ()
        for part in self.districts(remaining):
            district = self.district(part, within=everything)
            terms += self.kernel(part, district, tuple(map(self.factor, self.ordered(district))))
        return summed(remaining.difference(targets), terms)

    def kernel(self, part: set[str], district: set[str], current: Product) -> Product:
        """The kernel of `part` from the `current` one of a district round it."""
        ancestors = self.ancestors(part, within=district)
        current = summed(district - ancestors, current)
        if ancestors == part:
            return current
        smaller, order = self.district(part, within=ancestors), self.ordered(ancestors)
        conditionals = tuple(
            normalised(node, summed(order[place + 1 :], current))
            for place, node in enumerate(order)
            if node in smaller
        )
        return self.kernel(part, smaller, conditionals)

    def factor(self, node: str) -> Factor:
        """P(node | its predecessors), less the predecessors outside its Markov blanket."""
        earlier = self.graph.order[: self.graph.order.index(node)]
        given = self.blanket(node, within={*earlier, node})
        return Factor(node, tuple(other for other in earlier if other in given))

    def blanket(self, node: str, within: Set[str]) -> set[str]:
        """The node with its Markov blanket in an ancestral set: all that colliders join it to."""
        children = (child for child in self.graph.dag.children[node] if child in within)
        districts = self.district([node, *children], within)
        return districts.union(*map(self.parents.__getitem__, districts))

    def hedge(self, nodes: set[str], do: Sequence[str]) -> Hedge:
        cause = next(node for node in reversed(self.ordered(nodes)) if node in do)
        paths = shortest_paths([cause], lambda node: sorted(self.spouses[node] & nodes))
        effects = (child for child in self.ordered(nodes) if cause in self.parents[child])
        path = min((paths[child] for child in effects), key=len)
        return Hedge(
            f"{cause} influences {path[-1]}, and hidden causes link the two as well "
            f"({' <-> '.join(map(written, path))}). No adjustment or formula can tell the "
            "influence from the link."
        )

    def ancestors(self, nodes: Iterable[str], within: Set[str]) -> set[str]:
        return reached(nodes, lambda node: self.parents[node] & within)

    def district(self, nodes: Iterable[str], within: Set[str]) -> set[str]:
        return reached(nodes, lambda node: self.spouses[node] & within)

    def districts(self, nodes: set[str]) -> Iterator[set[str]]:
        left = set(nodes)
        for node in self.ordered(nodes):
            if node in left:
                yield (part := self.district([node], within=nodes))
                left -= part

    def ordered(self, nodes: set[str]) -> list[str]:
        return [node for node in self.graph.order if node in nodes]


def _averaged(terms: Product, query: _Query) -> Product:
    """Average over the variables whose value does not matter, such as the napkin's instrument.

    Any weights are right. These favour the values that occur beside the intervention's own.
    """
    free = free_in(terms)
    spare = sorted(free.difference(query.targets, query.do))
    fixed = [node for node in query.do if node in free]
    weights = tuple(Factor(node, (*fixed, *spare[:place])) for place, node in enumerate(spare))
    return summed(spare, weights + terms)


def _fewest(items: list[str], works: Callable[[list[str]], bool]) -> list[str]:
    """A minimal subset that `works`, by trying to drop halves, then quarters, and so on."""
    kept, blocks = items, [items]
    while blocks:
        block = blocks.pop()
        if works(rest := [item for item in kept if item not in block]):
            kept = rest
        elif len(block) > 1:
            blocks += [block[len(block) // 2 :], block[: len(block) // 2]]
    return kept


def _measurements(graph: Graph, query: _Query) -> list[tuple[str, ...]]:
    """A few of the smallest sets of unmeasured causes that would each identify the query."""
    if query.is_identified(query.optional):
        return []
    causes = {
        f"the hidden common cause of {a} and {b} ({written(a)} <-> {written(b)})": (a, b)
        for a, b in graph.hidden
    }
    arrows = tuple((cause, end) for cause, ends in causes.items() for end in ends)
    opened = replace(query, graph=Graph(graph.nodes, graph.arrows + arrows))
    unmeasured = [node for node in opened.optional if node not in graph.measured]

    def works(chosen: Sequence[str]) -> bool:
        return opened.is_identified([*query.optional, *chosen])

    enough = _fewest(unmeasured, works)
    trials = chain.from_iterable(combinations(unmeasured, n + 1) for n in range(len(enough)))
    found = list(islice(filter(works, islice(trials, MAX_REMEDY_TRIALS)), MOST_REMEDIES))
    return [chosen for chosen in found if len(chosen) == len(found[0])] or [tuple(enough)]


def _joined(names: Sequence[str]) -> str:
    return " and ".join(names)
